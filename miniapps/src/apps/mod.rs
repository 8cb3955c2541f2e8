//! The miniapps. Each binary calls the function of its name.

mod band_to_tridiag;
mod bt_band_to_tridiag;
mod bt_reduction_to_band;
mod cholesky;
mod communication;
mod demo;
mod eigenpairs;
mod eigensolver;
mod gen_eigensolver;
mod gen_to_std;
mod inverse_from_cholesky_factor;
mod least_squares;
mod lu;
mod multiply;
mod polar;
mod qr;
mod redistribution;
mod reduction_to_band;
mod solve;
mod svd;
mod triangular;
mod triangular_inverse;
mod tridiag_solver;

macro_rules! programs {
    ($($name:ident: $app:ty,)+) => {$(
        #[inline(never)]
        pub fn $name() -> std::process::ExitCode {
            crate::main::<$app>(stringify!($name))
        }
    )+};
}

programs! {
    dlaf_demo: demo::App,
    miniapp_band_to_tridiag: band_to_tridiag::App,
    miniapp_bt_band_to_tridiag: bt_band_to_tridiag::App,
    miniapp_bt_reduction_to_band: bt_reduction_to_band::App,
    miniapp_cholesky: cholesky::App,
    miniapp_communication: communication::App,
    miniapp_eigensolver: eigensolver::App,
    miniapp_gen_eigensolver: gen_eigensolver::App,
    miniapp_gen_to_std: gen_to_std::App,
    miniapp_inverse_from_cholesky_factor: inverse_from_cholesky_factor::App,
    miniapp_least_squares: least_squares::App,
    miniapp_lu: lu::App,
    miniapp_multiply: multiply::App,
    miniapp_polar: polar::App,
    miniapp_qr: qr::App,
    miniapp_redistribution: redistribution::App,
    miniapp_reduction_to_band: reduction_to_band::App,
    miniapp_solve: solve::App,
    miniapp_svd: svd::App,
    miniapp_triangular_inverse: triangular_inverse::App,
    miniapp_triangular_multiplication: triangular::App<false>,
    miniapp_triangular_solver: triangular::App<true>,
    miniapp_tridiag_solver: tridiag_solver::App,
}
