//! See `apps/polar.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_polar()
}
