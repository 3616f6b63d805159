//! `gatewright calyx`

use super::input::Input;
use super::session::{Session, Status};
use gatewright_ir::Result;
use std::path::PathBuf;

/// Write a design as Calyx text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gatewright calyx kernel.mlir -o kernel.futil")]
pub(super) struct Calyx {
    #[command(flatten)]
    input: Input,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Calyx {
    pub(super) fn run(self, session: &Session) -> Result<Status> {
        let text = gatewright_emit::calyx::write(&*self.input.read(session)?)?;
        session.write(self.output.as_deref(), &[text]).map(|()| Status::Done)
    }
}
