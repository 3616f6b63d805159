//! `gatewright verilog`

use super::calyx_goal::GoalFlags;
use super::check::CheckFlags;
use super::check::text::{Compiled, File};
use super::input::Input;
use super::session::{Session, Status, cannot_write};
use crate::pipelines::{Level, VerilogFlow};
use clap::ValueEnum;
use gatewright_dialects::calyx::is_component;
use gatewright_dialects::calyx::passes::Target;
use gatewright_emit::verilog::{self, Locations, Options};
use gatewright_equiv::Compile;
use gatewright_ir::file::Staged;
use gatewright_ir::pass::PassManager;
use gatewright_ir::{Design, Diagnostic, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Compile a design to SystemVerilog
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gatewright verilog design.mlir --top Core --split rtl")]
pub(super) struct Verilog {
    #[command(flatten)]
    input: Input,
    /// Write to this file instead of standard output
    #[arg(short, value_name = "FILE", group = "destination")]
    output: Option<PathBuf>,
    /// Write a file for each module, and filelist.f, into this folder
    #[arg(long, value_name = "DIR", group = "destination")]
    split: Option<PathBuf>,
    /// Keep only this module and those that it uses
    #[arg(long, value_name = "MODULE")]
    top: Option<String>,
    /// 0 only lowers; 1 also optimises
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=1))]
    level: u8,
    /// What state starts with where the design does not say
    #[arg(long, value_name = "VALUE", default_value = "none")]
    init: Init,
    /// How to write structs, enums and arrays
    #[arg(long, value_name = "FORM", default_value = "flat")]
    types: Types,
    /// Where memories go
    #[arg(long, value_name = "PLACE", default_value = "inline")]
    memories: Place,
    /// Where clock gates go
    #[arg(long, value_name = "PLACE", default_value = "inline")]
    clock_gates: Place,
    /// Make the `@external` memories of a Calyx program ports, instead of loading them from files
    #[arg(long)]
    synthesis: bool,
    #[command(flatten)]
    goal: GoalFlags,
    /// Comment each statement with its source location
    #[arg(long)]
    locations: bool,
    /// CIRCT's lowering options, in place of the design's `circt.loweringOptions`
    #[arg(long, value_name = "OPTIONS")]
    lowering_options: Option<String>,
    #[command(flatten)]
    check: CheckFlags,
    /// Write a rule for Make or Ninja that names every file that was read
    #[arg(long, value_name = "FILE", requires = "destination")]
    depfile: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Init {
    /// X
    None,
    /// Zero
    Zero,
    /// Random values, under firtool's macros RANDOMIZE_REG_INIT and RANDOMIZE_MEM_INIT
    Random,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Types {
    /// As flat vectors, which every tool reads
    Flat,
    /// As they are, with their typedefs and packages
    Keep,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Place {
    /// In the module that uses them
    Inline,
    /// In modules of their own, with firtool's names and pins, which library cells can replace
    Modules,
}

impl Verilog {
    pub(super) fn run(mut self, session: &Session) -> Result<Status> {
        let target = if self.synthesis { Target::Synthesis } else { Target::Testbench };
        let mut design = self.input.under(&self.top).read(session)?;
        let lowering = self.goal.lowering(target, self.level == 0)?;
        if let Some(status) = self.check.test_lowering(session, &design, lowering.goal)? {
            return Ok(status);
        }
        if design.ops().any(is_component) {
            self.goal.lower(session, &mut design, lowering)?;
        } else if self.goal.goal.is_some() {
            return Err(Diagnostic::new("`--goal` is for a Calyx program"));
        }
        super::input::lower(session, &mut design, lowering)?;
        let pipeline = self.flow().pipeline(&session.registry)?;
        let input = self.check.check.then(|| design.clone());
        let mut manager = PassManager::from(pipeline.clone());
        // The built-in passes are verified one by one in debug builds, and so in every test.
        manager.set_verify(cfg!(debug_assertions));
        session.run_passes(&mut manager, &mut design)?;

        let files = self.write(&design)?;
        verilog::warnings(&design, &self.options())?.iter().for_each(|warning| session.report(warning));
        if let Some(input) = &input {
            let compiled = Compiled {
                input,
                pipeline: &pipeline,
                lowered: &design,
                files: &files,
                write: &|design| self.write(design),
            };
            if let Some(status) = self.check.prove_verilog(session, compiled, self.what_to_prove())? {
                return Ok(status);
            }
        }
        match &self.split {
            Some(folder) => write_files(folder, &files)?,
            None => session.write(self.output.as_deref(), &files[0].1)?,
        }
        if let Some((depfile, target)) =
            self.depfile.zip(self.output.or(self.split.map(|folder| folder.join("filelist.f"))))
        {
            session.write(Some(&depfile), &[super::depfile::rule(session, &target, design.sources())])?;
        }
        Ok(Status::Done)
    }

    fn flow(&self) -> VerilogFlow {
        VerilogFlow {
            top: self.top.clone(),
            level: if self.level == 0 { Level::Plain } else { Level::Optimised },
            memory_modules: self.memories == Place::Modules,
            clock_gate_modules: self.clock_gates == Place::Modules,
        }
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.init_zero = self.init == Init::Zero;
        options.init_random = self.init == Init::Random;
        options.keep_types = self.types == Types::Keep;
        options.locations = if self.locations { Locations::Plain } else { Locations::None };
        options.lowering.clone_from(&self.lowering_options);
        options
    }

    /// Without `--split` there is one file, whose name is for messages.
    fn write(&self, design: &Design) -> Result<Vec<File>> {
        let options = self.options();
        Ok(match self.split {
            Some(_) => {
                verilog::split(design, &options)?.into_iter().map(|file| (file.path, file.text)).collect()
            }
            None => vec![("<output>.sv".into(), verilog::single(design, &options)?)],
        })
    }

    fn what_to_prove(&self) -> Compile {
        let mut compile = Compile::default();
        compile.options.tops[0].clone_from(&self.top);
        compile.options.defines.clone_from(&self.input.defines);
        compile.starts_at_zero = self.init == Init::Zero;
        compile
    }
}

/// The Verilog of a design without Calyx, as this command writes it given no flags.
pub(super) fn with_defaults(session: &Session, design: &mut Design) -> Result<Vec<String>> {
    let mut manager = PassManager::from(VerilogFlow::default().pipeline(&session.registry)?);
    manager.set_verify(cfg!(debug_assertions));
    session.run_passes(&mut manager, design)?;
    verilog::single(design, &Options::default())
}

/// No file is replaced until all have been written, so that the folder never holds a mixture.
pub(super) fn write_files(folder: &Path, files: &[File]) -> Result<()> {
    for (path, _) in files {
        // A link within the folder could lead out of it, so none is followed.
        let mut within =
            path.ancestors().filter(|part| !part.as_os_str().is_empty()).map(|part| folder.join(part));
        if let Some(link) = within.find(|path| path.is_symlink()) {
            return Err(Diagnostic::new(format!("cannot write through the link {}", link.display())));
        }
    }
    let paths: Vec<PathBuf> = files.iter().map(|(path, _)| folder.join(path)).collect();
    for parent in paths.iter().filter_map(|path| path.parent()) {
        fs::create_dir_all(parent)
            .map_err(|why| Diagnostic::new(format!("cannot make the folder {}: {why}", parent.display())))?;
    }
    let staged =
        paths.iter().zip(files).map(|(path, (_, text))| Staged::new(path, text).map_err(cannot_write(path)));
    let staged = staged.collect::<Result<Vec<_>>>()?;
    paths.iter().zip(staged).try_for_each(|(path, file)| file.commit().map_err(cannot_write(path)))
}
