//! Reading a design from a file of any format.

use super::foreign;
use super::session::Session;
use gatewright_dialects::calyx::{self, passes::Lowering};
use gatewright_import::verilog;
use gatewright_ir::pass::{PassManager, Pipeline};
use gatewright_ir::{Design, Diagnostic, Loc, Result, file};
use std::io;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

#[derive(clap::Args, Clone)]
pub(super) struct Input {
    /// The design, or `-` for standard input
    #[arg(value_name = "IN")]
    path: PathBuf,
    /// A folder in which to look for Calyx imports and Verilog includes
    #[arg(short = 'l', long = "lib-path", value_name = "DIR")]
    libraries: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=TEXT]")]
    pub(super) defines: Vec<String>,
    /// What the command knows that a reader of Verilog can use.
    #[arg(skip)]
    pub(super) verilog: verilog::Options,
}

impl Input {
    pub(super) fn new(path: &Path, defines: &[String]) -> Self {
        Self {
            path: path.to_owned(),
            libraries: Vec::new(),
            defines: defines.to_vec(),
            verilog: Default::default(),
        }
    }

    /// The same, for a command that needs only `top` and what that uses.
    pub(super) fn under(&self, top: &Option<String>) -> Self {
        let mut input = self.clone();
        input.verilog.top.clone_from(top);
        input
    }

    pub(super) fn is_named_as_verilog(&self) -> bool {
        foreign::is_verilog(&self.path.to_string_lossy(), "")
    }

    /// The design as hardware: any Calyx in it is lowered.
    pub(super) fn load(&self, session: &Session) -> Result<ManuallyDrop<Design>> {
        self.load_lowered(session, Lowering::default())
    }

    pub(super) fn load_lowered(&self, session: &Session, lowering: Lowering) -> Result<ManuallyDrop<Design>> {
        let mut design = self.read(session)?;
        lower(session, &mut design, lowering)?;
        Ok(design)
    }

    /// The design as it is written. It is never dropped: the process ends sooner without freeing it.
    pub(super) fn read(&self, session: &Session) -> Result<ManuallyDrop<Design>> {
        let (name, text) = read_text(&self.path)?;
        foreign::refuse_firrtl(&name, &text)?;
        let registry = session.registry.clone();
        let design =
            if foreign::has_extension(&name, &["futil"]) || gatewright_import::calyx::recognises(&text) {
                gatewright_import::calyx::read(registry, &name, text, &self.libraries)
            } else if gatewright_import::yosys::recognises(&text) {
                gatewright_import::yosys::read(registry, &name, text)
            } else if foreign::has_extension(&name, &["btor", "btor2"])
                || gatewright_import::btor2::recognises(&text)
            {
                gatewright_import::btor2::read(registry, &name, text)
            } else if foreign::is_verilog(&name, &text) {
                let mut options = self.verilog.clone();
                (options.defines, options.include_folders) = (self.defines.clone(), self.libraries.clone());
                let design = verilog::read(registry, [(name.clone(), text)], &options);
                design.map_err(|error| {
                    if error.position().is_some() { error.help(foreign::through_yosys(&name)) } else { error }
                })
            } else {
                Design::parse(registry, &name, text)
            }?;
        if design.ops().next().is_none() {
            session.report(&Loc::UNKNOWN.warning(format!("{name} defines nothing")));
        }
        Ok(ManuallyDrop::new(design))
    }
}

/// What messages call a file, and its text.
pub(super) fn read_text(path: &Path) -> Result<(String, String)> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
    let bytes = if is_stdin { file::read_from(io::stdin(), 0) } else { file::read(path) };
    let bytes = bytes.map_err(|why| Diagnostic::new(format!("cannot read {name}: {why}")))?;
    foreign::refuse_binary(&name, &bytes)?;
    let text = String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let (line, column) =
            before.split(|&byte| byte == b'\n').fold((0, 0), |(line, _), text| (line + 1, text.len() + 1));
        Diagnostic::new(format!("{name}:{line}:{column}: expected UTF-8 text"))
    })?;
    Ok((name, text))
}

/// Makes modules of the state machines, tests and Calyx components of a design.
pub(super) fn lower(session: &Session, design: &mut Design, lowering: Lowering) -> Result<()> {
    if design.ops().any(gatewright_dialects::becomes_module) {
        let pipeline = Pipeline::parse(design.registry(), "lower-to-modules")?;
        session.run_passes(&mut PassManager::from(pipeline), design)?;
    }
    if !design.ops().any(calyx::is_component) {
        return Ok(());
    }
    session.run_passes(&mut crate::calyx::lowering(design, lowering)?, design)
}
