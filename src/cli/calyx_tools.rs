//! `gatewright yxi` and `gatewright dat`

use super::input::{Input, read_text};
use super::session::{Session, Status};
use super::verilog::write_files;
use crate::calyx::{folder, interface};
use gatewright_ir::Result;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub(super) enum CalyxTool {
    /// Describe the external memories of a Calyx program, as JSON
    #[command(after_help = "Example:\n  gatewright yxi kernel.futil > kernel.yxi")]
    Yxi {
        #[command(flatten)]
        input: Input,
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Convert between a Calyx data file and the folder that its Verilog loads and dumps
    #[command(after_help = "Example:\n  gatewright dat data --from kernel.json\n  gatewright dat data")]
    Dat {
        /// The folder. Without `--from`, its memories are printed as JSON
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Fill the folder from this data file
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

impl CalyxTool {
    pub(super) fn run(self, session: &Session) -> Result<Status> {
        match self {
            Self::Yxi { input, output } => {
                session.write(output.as_deref(), &[interface::yxi(&*input.read(session)?)?])
            }
            Self::Dat { folder, from: None } => session.write(None, &[folder::to_json(&folder)?]),
            Self::Dat { folder, from: Some(data) } => {
                let (name, text) = read_text(&data)?;
                let files = folder::from_data(&name, &text)?
                    .into_iter()
                    .map(|(name, text)| (name.into(), vec![text]));
                write_files(&folder, &Vec::from_iter(files))
            }
        }
        .map(|()| Status::Done)
    }
}
