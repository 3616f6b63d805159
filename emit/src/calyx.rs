//! Writes the `calyx` dialect as text that the Calyx compiler accepts.

mod component;
mod control;
mod guard;
mod source;
mod syntax;

use gatewright_dialects::calyx::{self, Port, names};
use gatewright_dialects::hw::params::{Expression, Parameter};
use gatewright_dialects::{emit, hw};
use gatewright_ir::{Attr, Design, Diagnostic, Ident, OpRef, Result, ensure};
use itertools::Itertools;
use source::Source;
use std::collections::BTreeSet;
use syntax::{Name, angle_attributes, qualifier, signature};

/// What the text of a component needs at the top level.
#[derive(Default)]
struct Needs {
    /// Files of the standard library.
    imports: BTreeSet<&'static str>,
    /// The widths at which it takes a remainder with the sign of the dividend.
    remainders: BTreeSet<u64>,
}

/// The text of a verified design. Fails if it has hardware that is not Calyx.
pub fn write(design: &Design) -> Result<String> {
    program(design).map_err(|error| error.locate(design.sources()))
}

fn program(design: &Design) -> Result<String> {
    if let Some(op) = design
        .ops()
        .find(|&op| !calyx::is_component(op) && !op.is::<hw::ExternModule>() && !op.is::<emit::File>())
    {
        return Err(op.error("has no form in Calyx text"));
    }
    if !design.ops().any(calyx::is_component) {
        return Err(Diagnostic::new("the design has no Calyx component"));
    }
    let entry = calyx::entry_point(design).map(OpRef::id);
    let (mut needs, mut components, source) = (Needs::default(), Vec::new(), Source::of(design));
    for written in design.map_units(|unit| component::write(unit, &source, Some(unit.op.id()) == entry)) {
        let (text, more) = written?;
        components.push(text);
        needs.imports.extend(more.imports);
        needs.remainders.extend(more.remainders);
    }
    needs.imports.insert("core");
    let imports: String =
        needs.imports.iter().map(|file| format!("import \"primitives/{file}.futil\";\n")).collect();
    let trailer = text(design.root(), names::TRAILER).map(|trailer| format!("{trailer}\n"));
    let [header, footer] = [&source.header, &source.footer].map(|comments| lines(comments));
    let parts = [header + &imports]
        .into_iter()
        .chain(primitives(design)?)
        .chain(needs.remainders.into_iter().map(remainder));
    Ok(parts.chain(components).chain([footer]).chain(trailer).filter(|part| !part.is_empty()).join("\n"))
}

fn lines(comments: &[&str]) -> String {
    comments.iter().flat_map(|comment| [comment, "\n"]).collect()
}

fn text(op: OpRef, attribute: &str) -> Option<Ident> {
    op.attr(attribute.into()).and_then(Attr::as_string)
}

/// The inline primitives, and an `extern` block for each file.
fn primitives(design: &Design) -> Result<Vec<String>> {
    let (mut inline, mut files) = (Vec::new(), indexmap::IndexMap::<String, String>::new());
    for op in design.ops().filter(|op| op.is::<hw::ExternModule>()) {
        let name = op.symbol().unwrap_or_default();
        let ports = hw::ports(op).map(|port| {
            let parameter = || match Expression::of(hw::parametric_width(port.ty)?)? {
                Expression::Reference(name) => Some(Name(name).to_string()),
                _ => None,
            };
            let width = port.ty.as_int().map(|width| width.to_string()).or_else(parameter);
            let width = width.ok_or_else(|| {
                op.error(format!("has the port `{}`, whose width is no number or parameter", port.name))
            })?;
            Ok((Port::new(port.name, port.ty, port.is_output, port.attrs), width))
        });
        let ports = signature(&ports.collect::<Result<Vec<_>>>()?);
        let parameters = Parameter::of(op).iter().map(|parameter| Name(parameter.name)).join(", ");
        let parameters = if parameters.is_empty() { parameters } else { format!("[{parameters}]") };
        let head = format!(
            "{}primitive {}{}{parameters}{ports}",
            qualifier(op),
            Name(name),
            angle_attributes(op.extra_attrs())
        );
        match (text(op, names::INLINE), text(op, names::FILE)) {
            (Some(verilog), _) => inline.push(format!("{head} {{\n  {verilog}\n}}\n")),
            (_, file) => {
                let file = file.map_or(format!("{}.sv", Name(name)), |file| file.to_string());
                ensure!(
                    !file.contains(|c: char| c.is_control() || c == '"'),
                    op,
                    "names the file {file:?}, which Calyx text cannot"
                );
                *files.entry(file).or_default() += &format!(
                    "  {head};
"
                );
            }
        }
    }
    Ok(files
        .iter()
        .map(|(file, primitives)| format!("extern \"{file}\" {{\n{primitives}}}\n"))
        .chain(inline)
        .collect())
}

/// CIRCT's `std_rems_pipe`. The library's remainder has the sign of the divisor, so where the
/// signs differ it is off by the divisor.
fn remainder(width: u64) -> String {
    let (zero, top) = (format!("{width}'d0"), width - 1);
    format!(
        "component std_rems_pipe_{width}(left: {width}, right: {width}) -> (out: {width}) {{
  cells {{
    divider = std_sdiv_pipe({width});
    signs = std_xor({width});
    sign = std_bit_slice({width}, {top}, {top}, 1);
    excess = std_reg({width});
    corrected = std_sub({width});
  }}
  wires {{
    signs.left = left;
    signs.right = right;
    sign.in = signs.out;
    static<1> group save {{
      excess.in = sign.out ? right;
      excess.write_en = 1'd1;
    }}
    corrected.left = divider.out_remainder;
    corrected.right = divider.out_remainder != {zero} ? excess.out;
    out = corrected.out;
  }}
  control {{
    par {{ save; invoke divider(left = left, right = right)(); }}
  }}
}}
"
    )
}
