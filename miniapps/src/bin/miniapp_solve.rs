//! See `apps/solve.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_solve()
}
