//! See `apps/svd.rs`.

fn main() -> std::process::ExitCode {
    dlaf_miniapps::apps::miniapp_svd()
}
