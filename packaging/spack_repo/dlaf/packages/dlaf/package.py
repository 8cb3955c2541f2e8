"""Spack's recipe, which builds the main branch of the clone that it lies in."""

from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    Executable,
    Package,
    Prefix,
    Spec,
    depends_on,
    license,
    variant,
    version,
)


class Dlaf(Package):  # type: ignore[misc]
    """Distributed dense linear algebra, with eigensolvers and a drop-in for ScaLAPACK."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    variant("cuda", default=False, description="Run on NVIDIA's GPUs")
    variant("hdf5", default=True, description="Read and write HDF5 files")

    depends_on("c", type="build")
    depends_on("rust@1.95:", type="build")
    depends_on("llvm+clang", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi")
    depends_on("openblas~ilp64")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hdf5@1.12.1:", when="+hdf5")
    depends_on("python@3.10:", type="run")
    depends_on("py-matplotlib@3.7:", type="run")
    depends_on("py-pandas@2:", type="run")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        spec = self.spec
        env.set("CARGO_HOME", str(Path(self.stage.path, "cargo")))
        env.set("LIBCLANG_PATH", spec["llvm"].prefix.lib)
        env.set("MPICC", spec["mpi"].mpicc)
        if spec.satisfies("+hdf5"):
            env.set("HDF5_DIR", spec["hdf5"].prefix)
        if spec.satisfies("+cuda"):
            env.set("CUDA_LIBRARY_PATH", spec["cuda"].prefix)

    def install(self, spec: Spec, prefix: Prefix) -> None:
        features = [f"--features={name}" for name in ("cuda", "hdf5") if spec.satisfies(f"+{name}")]
        Executable("packaging/install.sh")(prefix, *features)
