//! The flags that `equiv` and `prove` have for their engines.

use super::session::Session;
use gatewright_equiv::EngineStats;

#[derive(clap::Args)]
pub(super) struct EngineFlags {
    /// Print what each engine has done
    #[arg(long)]
    stats: bool,
    /// Leave these engines out
    #[arg(long, value_name = "ENGINE,…", value_delimiter = ',')]
    pub(super) without: Vec<String>,
}

impl EngineFlags {
    pub(super) fn show(&self, session: &Session, engines: &[EngineStats]) {
        if !self.stats {
            return;
        }
        let mut table = format!("{:<14} {:>14} {:>9} {:>9}\n", "engine", "work", "accepted", "rejected");
        for EngineStats { name, work, accepted, rejected, .. } in engines {
            table += &format!("{name:<14} {work:>14} {accepted:>9} {rejected:>9}\n");
        }
        session.log(&table);
    }
}
