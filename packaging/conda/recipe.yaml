# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir /some/channel

package:
  name: dlaf
  version: 0.1.0

source:
  path: ../..

build:
  string: mpi_${{ mpi }}_h${{ hash }}_0
  script:
    - export LIBCLANG_PATH=$BUILD_PREFIX/lib MPICC=$PREFIX/bin/mpicc MPIRUN=$PREFIX/bin/mpirun
    - export BINDGEN_EXTRA_CLANG_ARGS="--sysroot=$CONDA_BUILD_SYSROOT -I$($CC -print-file-name=include)"
    - packaging/install.sh "$PREFIX" --features hdf5

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - ${{ compiler('rust') }}
    - rust >=1.95
    - libclang
    - pkg-config
  host:
    - ${{ mpi }}
    - openblas
    - hdf5
  run:
    - libopenblas
    # For dlaf-sweep and dlaf-report.
    - python >=3.10
    - matplotlib-base >=3.7
    - pandas >=2

tests:
  - script:
      - miniapp_gen_eigensolver --local --matrix-size 300 --check-result last
      - dlaf-sweep runs --miniapps eigensolver --sizes 300 --grids 2 --minutes 2
      - dlaf-report runs

about:
  summary: Distributed dense linear algebra, with eigensolvers and a drop-in for ScaLAPACK
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-APACHE
    - LICENSE-MIT
