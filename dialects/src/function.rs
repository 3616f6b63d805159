//! The syntax of ops that are written like functions: `(%a: i1, %b: i8) -> (i8)`.

use gatewright_ir::text::{Argument, OpParser, OpPrinter};
use gatewright_ir::{Attr, Ident, OpRef, Result, Type, TypeKind, Value, ensure, ident};

/// `(%a: i1, %b: i8)`
pub(crate) fn parse_arguments<'a>(p: &mut OpParser<'_, 'a>) -> Result<Vec<Argument<'a>>> {
    let mut dictionaries = Vec::new();
    let arguments = p.delimited("(", ")", |p| {
        let mut argument = p.argument()?;
        dictionaries.push(optional_dictionary(p)?);
        argument.loc = argument.loc.with_written(p.optional_location()?);
        Ok(argument)
    })?;
    keep_dictionaries(p, ident!("arg_attrs"), dictionaries);
    Ok(arguments)
}

/// Writes the arguments of the op's region, and returns them.
pub(crate) fn print_arguments<'a>(p: &mut OpPrinter<'a>) -> &'a [Value] {
    let body = p.inner_body();
    let arguments = body.arguments(p.op().inner(0).unwrap_or(body.entry()));
    p.text("(").list(arguments, |p, &value| {
        p.value(value).text(": ").ty(body.ty(value)).location(body.loc(value));
    });
    p.text(")");
    arguments
}

/// `(%a: i1) -> (i8) attributes {…} { … }`. The types go into the attribute `function_type`.
pub(crate) fn parse(p: &mut OpParser) -> Result<()> {
    let arguments = parse_arguments(p)?;
    let inputs: Vec<Type> = arguments.iter().map(|argument| argument.ty).collect();
    let results = if p.eat("->") { parse_results(p)? } else { Vec::new() };
    p.set(ident!("function_type"), Type::new(TypeKind::Function(&inputs, &results)).into());
    p.attr_dict_with_keyword()?;
    p.region(&arguments)
}

pub(crate) fn print(p: &mut OpPrinter) {
    print_arguments(p);
    let (_, results) = signature(p.op());
    if !results.is_empty() {
        p.text(" -> (").types(results.iter().copied()).text(")");
    }
    let written = [ident!("sym_name"), ident!("sym_visibility"), ident!("function_type")];
    p.attr_dict_with_keyword(&written).space().region(0);
}

/// The types of the inputs and of the results.
pub(crate) fn signature(op: OpRef) -> (&'static [Type], &'static [Type]) {
    match op.attr(ident!("function_type")).and_then(Attr::as_type).map(Type::kind) {
        Some(TypeKind::Function(inputs, results)) => (inputs, results),
        _ => (&[], &[]),
    }
}

/// Checks that the op's region has arguments of these types.
pub(crate) fn verify_arguments(op: OpRef, types: &[Type]) -> Result<()> {
    let arguments = op.inner(0).map_or(&[][..], |block| op.body().arguments(block));
    let is_same = arguments.iter().map(|&value| op.body().ty(value)).eq(types.iter().copied());
    ensure!(is_same, op, "expects its region to have the arguments ({})", itertools::join(types, ", "));
    Ok(())
}

fn parse_results(p: &mut OpParser) -> Result<Vec<Type>> {
    if !p.sees("(") {
        return Ok(vec![p.ty()?]);
    }
    let mut dictionaries = Vec::new();
    let results = p.delimited("(", ")", |p| {
        let ty = p.ty()?;
        dictionaries.push(optional_dictionary(p)?);
        Ok(ty)
    })?;
    keep_dictionaries(p, ident!("res_attrs"), dictionaries);
    Ok(results)
}

fn optional_dictionary(p: &mut OpParser) -> Result<Option<Attr>> {
    p.sees("{").then(|| p.attr()).transpose()
}

fn keep_dictionaries(p: &mut OpParser, name: Ident, dictionaries: Vec<Option<Attr>>) {
    if dictionaries.iter().any(Option::is_some) {
        let filled = dictionaries.into_iter().map(|dictionary| dictionary.unwrap_or_else(|| Attr::dict([])));
        p.set(name, Attr::array(filled));
    }
}
