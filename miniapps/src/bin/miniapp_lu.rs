//! See `apps/lu.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_lu()
}
