//! `gatewright calyx`

use super::input::Input;
use super::session::{Session, Status};
use gatewright_ir::Result;
use std::path::PathBuf;

/// Writes Calyx text
#[derive(clap::Args)]
pub(super) struct Calyx {
    #[command(flatten)]
    input: Input,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Calyx {
    pub(super) fn run(self, session: &Session) -> Result<Status> {
        let text = gatewright_emit::calyx::write(&*self.input.read(session)?)?;
        session.write(self.output.as_deref(), &[text]).map(|()| Status::Done)
    }
}
