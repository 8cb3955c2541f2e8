//! See `apps/least_squares.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_least_squares()
}
