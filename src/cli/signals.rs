//! Removes temporary files when a signal ends the process.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
use signal_hook::iterator::Signals;
use std::ffi::c_int;

/// Starts a thread that waits for a signal, cleans up, and lets the signal take its usual course.
/// Without the thread, the signals still end the process.
pub(super) fn clean_up_on_signals() {
    let (sender, receiver) = std::sync::mpsc::channel::<Signals>();
    let wait = move || {
        if let Some(signal) = receiver.recv().ok().and_then(|mut signals| signals.forever().next()) {
            gatewright_ir::file::abandon_staged(|| {
                _ = signal_hook::low_level::emulate_default_handler(signal)
            });
        }
    };
    if std::thread::Builder::new().spawn(wait).is_ok()
        && let Ok(signals) = Signals::new(fatal_signals())
    {
        _ = sender.send(signals);
    }
}

/// A signal that the parent has set to be ignored, as `nohup` does, must stay so. Where the system
/// does not say which those are, the one that `nohup` ignores is left alone.
fn fatal_signals() -> impl Iterator<Item = c_int> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let ignored = mask.unwrap_or(1 << (SIGHUP - 1));
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU]
        .into_iter()
        .filter(move |signal| ignored >> (signal - 1) & 1 == 0)
}
