//! See `apps/multiply.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_multiply()
}
