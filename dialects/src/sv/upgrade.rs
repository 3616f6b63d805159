//! Older `sv`: macros named by strings, messages without `.procedural`, and wrapped attribute lists.

use super::*;
use gatewright_ir::{
    Attr, AttrField, Body, Builder, Design, Ident, Op, OpKind, OpRef, Point, Result, SymbolName, ident,
};
use indexmap::IndexMap;

pub(super) fn upgrade(design: &mut Design) -> Result<()> {
    let mut names = upgrade_ops(design.top_mut());
    names.extend(design.map_bodies(|body, _| Ok(upgrade_ops(body)))?.concat());
    if names.is_empty() {
        return Ok(());
    }
    let mut symbols = IndexMap::new();
    let mut point = Point::Start(design.block());
    for name in names {
        symbols.entry(name).or_insert_with(|| declare_macro(design, name, &mut point));
    }
    name_macros(design.top_mut(), &symbols);
    design.map_bodies(|body, _| Ok(name_macros(body, &symbols)))?;
    Ok(())
}

/// Upgrades what needs no declaration, and returns the macros that strings name.
fn upgrade_ops(body: &mut Body) -> Vec<Ident> {
    let renamed = [
        (ElaborationFatal::def(), Fatal::def()),
        (ElaborationError::def(), Error::def()),
        (ElaborationWarning::def(), Warning::def()),
        (ElaborationInfo::def(), Info::def()),
    ];
    let (mut kinds, mut lists, mut names) = (Vec::new(), Vec::new(), Vec::new());
    let may_be_old = |op: &OpRef| op.name().starts_with("sv.") || op.attr(ident!("sv.attributes")).is_some();
    for op in body.select(may_be_old).into_iter().map(|op| body.op(op)) {
        kinds.extend(
            renamed.iter().find(|pair| pair.0 == op.def() && is_procedural(op)).map(|pair| (op.id(), pair.1)),
        );
        kinds.extend((op.is::<MacroRef>() && op.results().len() == 1).then(|| (op.id(), MacroExpr::def())));
        lists.extend(
            op.attr(ident!("sv.attributes"))
                .and_then(|list| list.params(&attrs::ATTRIBUTES))
                .map(|list| (op.id(), list)),
        );
        names.extend(macro_string(op).map(|(_, name)| name));
    }
    kinds.into_iter().for_each(|(op, def)| body.set_def(op, def));
    lists
        .into_iter()
        .for_each(|(op, list)| body.set_attr(op, ident!("sv.attributes"), Attr::array(list.iter().copied())));
    names
}

/// The attribute in which an op names a macro by a string, and that string.
fn macro_string(op: OpRef) -> Option<(Ident, Ident)> {
    let is_conditional = op.is::<IfDef>() || op.is::<ProceduralIfDef>();
    let name =
        if is_conditional { ident!("cond") } else { op.is::<MacroExpr>().then(|| ident!("macroName"))? };
    Some((name, op.attr(name)?.as_string()?))
}

/// The symbol of the macro `name`, which is declared at `point` if it is not yet.
pub(super) fn declare_macro(design: &mut Design, name: Ident, point: &mut Point) -> Ident {
    if design
        .lookup(name)
        .and_then(OpRef::get::<MacroDecl>)
        .is_some_and(|found| found.verilog_name.is_none_or(|other| other == name))
    {
        return name;
    }
    let symbol = design.fresh_symbol(&name);
    let declaration = MacroDecl {
        name: SymbolName(symbol),
        parameters: None,
        verilog_name: (symbol != name).then_some(name),
    };
    *point = Point::After(Builder::new(design.top_mut(), *point).build(declaration));
    symbol
}

fn name_macros(body: &mut Body, symbols: &IndexMap<Ident, Ident>) -> usize {
    let uses: Vec<(Op, (Ident, Ident))> =
        body.walk().filter_map(|op| Some((op.id(), macro_string(op)?))).collect();
    for &(op, (attribute, name)) in &uses {
        let tested = MacroName(symbols[&name]).into_attr().filter(|_| attribute == ident!("cond"));
        body.set_attr(op, attribute, tested.unwrap_or(Attr::symbol(symbols[&name])));
    }
    uses.len()
}
