//! A service under an installed `Lifecycle`, with the faults that its command line names. The
//! `lifecycle` tests run it, and send it real signals once it has printed `ready`.

#[cfg(target_os = "linux")]
mod clients;
#[cfg(target_os = "linux")]
mod others;
#[cfg(target_os = "linux")]
mod service;
#[cfg(target_os = "linux")]
mod settings;
#[cfg(target_os = "linux")]
mod start;
#[cfg(target_os = "linux")]
mod words;

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<std::process::ExitCode> {
    if words::has("main") {
        start::main()
    }
    service::main()
}

#[cfg(not(target_os = "linux"))]
fn main() {}
