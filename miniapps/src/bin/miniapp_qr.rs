//! See `apps/qr.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_qr()
}
