//! Of the `ssp` dialect, the libraries of operators by which a `pipeline.unscheduled` is scheduled.

use gatewright_ir::text::{OpParser, OpPrinter};
use gatewright_ir::{Attr, AttrKind, Dialect, OpRef, Result, SymbolName, Trait, Type, ident, ops};

pub(crate) fn dialect() -> Dialect {
    Dialect::new("ssp").ops(ops())
}

ops! {
    fn ops;

    /// A library of operators.
    Library = "ssp.library" () [name: Option<SymbolName> = "sym_name"]
        .format("{$name} %region %attrs").region().traits(&[Trait::SymbolTable, Trait::DefaultDialect]);

    /// A kind of operator, with properties such as `latency<2>`.
    OperatorType = "ssp.operator_type" () [name: SymbolName = "sym_name", properties: Option<Vec<Attr>> = "sspProperties"]
        .custom(parse_operator, print_operator);
}

/// The cycles that an operator takes, if it says.
pub(crate) fn latency(operator: OpRef) -> Option<u32> {
    let properties = operator.get::<OperatorType>()?.properties?;
    properties.iter().find_map(|property| {
        let text = property.to_string();
        text.strip_prefix("#ssp.latency<")?.strip_suffix('>')?.trim().parse().ok()
    })
}

/// `@name [latency<2>]`
fn parse_operator(p: &mut OpParser) -> Result<()> {
    let name = p.symbol()?;
    p.set(ident!("sym_name"), Attr::string(name));
    if p.sees("[") {
        let properties = p.delimited("[", "]", parse_property)?;
        p.set(ident!("sspProperties"), Attr::array(properties));
    }
    p.attr_dict()
}

/// `latency<2>` is short for `#ssp.latency<2>`, which is kept as text.
fn parse_property(p: &mut OpParser) -> Result<Attr> {
    if p.peek() == b'#' {
        return p.attr();
    }
    let name = p.word()?;
    p.expect("<")?;
    let value = p.attr()?;
    p.expect(">")?;
    let value = value.as_u64().map_or_else(|| value.to_string(), |number| number.to_string());
    Ok(Attr::new(AttrKind::Opaque(format!("#ssp.{name}<{value}>").into(), Type::NONE)))
}

fn print_operator(p: &mut OpPrinter) {
    let OperatorType { name, properties } = p.op().view();
    p.space().symbol(name.0);
    if let Some(properties) = properties {
        p.space().attr(Attr::array(properties));
    }
    p.attr_dict(&[ident!("sym_name"), ident!("sspProperties")]);
}
