//! Finding bodies for the modules that a design only declares.

use super::hand_written::{Verilog, modules_in, words};
use crate::cli::session::Session;
use gatewright_dialects::{hw, sv};
use gatewright_import::link::{self, BlackBox, InlineFile};
use gatewright_import::verilog;
use gatewright_ir::pass::{PassManager, Pipeline};
use gatewright_ir::{Attr, Design, Diagnostic, Ident, Loc, OpRef, Result, ident};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The simulator has a body of its own for this one, which reads the command line.
const BUILT_IN: &str = "plusarg_reader";

/// One design of several, in which a module that one declares is the public module that another defines.
pub(super) fn join(designs: Vec<Design>) -> Result<Design> {
    let mut designs = designs.into_iter();
    let mut whole = designs
        .next()
        .ok_or_else(|| Diagnostic::new("expected the file of a design, but found only plusargs"))?;
    if designs.len() == 0 {
        return Ok(whole);
    }
    let public = |design: &Design| {
        design.units().filter(|unit| !unit.op.is_private()).map(|unit| unit.name()).collect_vec()
    };
    let mut bodies: FxHashMap<Ident, Ident> = public(&whole).into_iter().map(|name| (name, name)).collect();
    for design in designs {
        let renamed = append(&mut whole, &design).map_err(|error| error.locate(design.sources()))?;
        for name in public(&design) {
            let symbol = renamed.get(&name).copied().unwrap_or(name);
            if bodies.insert(name, symbol).is_some() {
                let loc = whole.lookup(symbol).map_or(Loc::UNKNOWN, |module| module.loc());
                return Err(loc
                    .error(format!("`{name}` is defined in two of the files"))
                    .locate(whole.sources()));
            }
        }
    }
    for black_box in link::black_boxes(&whole).iter().filter(|it| it.request.parameters.is_empty()) {
        if let Some(&body) = bodies.get(&black_box.request.module) {
            bind(&mut whole, black_box, body)?;
        }
    }
    Ok(whole)
}

/// Adds a design to another, and gives the symbols that it has had to rename.
/// A black box among those keeps its name in Verilog, by which its body is found.
fn append(whole: &mut Design, part: &Design) -> Result<FxHashMap<Ident, Ident>> {
    let renamed = whole.append(part)?;
    for (&name, &symbol) in &renamed {
        let is_black_box = |op: &OpRef| hw::is_module(*op) && whole.unit(op.id()).is_none();
        let unnamed =
            whole.lookup(symbol).filter(is_black_box).filter(|op| op.attr(ident!("verilogName")).is_none());
        if let Some(black_box) = unnamed.map(OpRef::id) {
            whole.top_mut().set_attr(black_box, ident!("verilogName"), Attr::string(name));
        }
    }
    Ok(renamed)
}

/// Binds the black boxes that some Verilog defines, each for the values of its instance's parameters.
pub(super) fn define(design: &mut Design, verilog: &Verilog) -> Result<()> {
    if verilog.files.is_empty() {
        return Ok(());
    }
    // Only then are the values constants.
    sv::Written::attach_to_all(design);
    let pipeline = Pipeline::parse(design.registry(), "hw-specialize,hw.module(sv-unroll-generate)")?;
    verilog.session.run_passes(&mut PassManager::from(pipeline), design)?;

    let defined = verilog.module_names();
    let mut boxes = link::black_boxes(design);
    boxes.retain(|it| defined.contains(it.request.module.as_str()) && *it.request.module != *BUILT_IN);
    let requests: IndexSet<_> = boxes.iter().map(|it| it.request.clone()).collect();
    if requests.is_empty() {
        return Ok(());
    }
    let (library, modules) = verilog.read(&requests.iter().cloned().collect_vec())?;
    let renamed = append(design, &library)?;
    for black_box in &boxes {
        if let Some(module) =
            requests.get_index_of(&black_box.request).and_then(|position| modules.get(position))
        {
            bind(design, black_box, *renamed.get(module).unwrap_or(module))?;
        }
    }
    Ok(())
}

fn bind(design: &mut Design, black_box: &BlackBox, module: Ident) -> Result<()> {
    black_box.bind(design, module).map_err(|error| error.locate(design.sources()))
}

/// A copy in which the black boxes are bound that the design carries as text. If that cannot be read, they stay black boxes.
pub(super) fn define_inline(design: &Design, session: &Session, options: verilog::Options) -> Option<Design> {
    let files = needed_files(design);
    let first = files.first()?.op;
    let texts = files.iter().map(|file| (file.name.clone(), file.text.clone())).collect();
    let mut copy = design.clone();
    // What is read here is no longer text that the simulator has to skip.
    let is_statement = |file: &&InlineFile| design.top().op(file.op).is::<sv::Verbatim>();
    let erased = files.iter().filter(is_statement).try_for_each(|file| copy.erase(file.op));
    match erased.and_then(|()| define(&mut copy, &Verilog { session, files: texts, options })) {
        Ok(()) => Some(copy),
        Err(error) => {
            let warning = design.top().op(first).loc().warning("the inline black boxes get no bodies");
            let at = error.position().map(|position| format!("{position}: ")).unwrap_or_default();
            let warning = warning.help(format!("{at}{}", error.message()));
            session.report(
                &error
                    .notes()
                    .iter()
                    .fold(warning, |all, note| all.help(note.message()))
                    .locate(design.sources()),
            );
            None
        }
    }
}

/// The inline files that define a black box, or that such a file names.
fn needed_files(design: &Design) -> Vec<InlineFile> {
    let all = link::inline_files(design);
    if all.is_empty() {
        return all;
    }
    let names = |file: &'_ InlineFile| {
        modules_in(&file.text).chain(words(&file.name).take(1)).map(Ident::new).collect_vec()
    };
    let mut homes = all
        .iter()
        .enumerate()
        .flat_map(|(index, file)| names(file).into_iter().map(move |name| (name, index)))
        .into_group_map();
    homes.remove(&Ident::new(BUILT_IN));
    let mut pending = link::black_boxes(design).into_iter().map(|it| it.request.module).collect_vec();
    let mut needed = FxHashSet::default();
    while let Some(name) = pending.pop() {
        for index in homes.remove(&name).unwrap_or_default().into_iter().filter(|&index| needed.insert(index))
        {
            pending.extend(words(&all[index].text).map(Ident::new));
        }
    }
    all.into_iter().enumerate().filter(|(index, _)| needed.contains(index)).map(|(_, file)| file).collect()
}
