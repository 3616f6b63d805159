//! Parameters, ports, wires and variables.

use super::Printer;
use super::expression::Binding;
use crate::verilog::build::syntax::{Declaration, Item, ItemKind, Parameter, Size};
use crate::verilog::prepare::{Bounds, Layout, NetKind};

/// The longest type to which those of other ports are padded.
const TYPE_COLUMN: usize = 40;

impl Printer<'_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter) {
        self.out.text(if parameter.is_signed { "parameter signed " } else { "parameter " });
        if let Some(size) = parameter.size {
            self.range(size);
        }
        self.out.text(&parameter.name).text(" = ");
        self.root(parameter.default);
    }

    /// The ports, with their names in one column.
    pub(super) fn ports(&mut self, ports: &[Item]) {
        let declarations = ports.iter().filter_map(|port| match &port.kind {
            ItemKind::Declaration(declaration) => Some((port, declaration)),
            _ => None,
        });
        let length = |(_, declaration): (_, &Declaration)| {
            self.data_type(declaration);
            self.out.discard()
        };
        let lengths: Vec<usize> = declarations.clone().map(length).collect();
        let column = lengths.iter().copied().filter(|&length| length <= TYPE_COLUMN).max().unwrap_or(0);
        self.list(declarations.zip(lengths), |p, ((port, declaration), length)| {
            p.attribute_prefix(port.attributes);
            let is_wire = p.style.wire_in_ports && declaration.kind != NetKind::Interface;
            p.out.text(keyword(declaration.kind)).text(if is_wire { "wire " } else { "" });
            p.data_type(declaration);
            p.out.pad(column.saturating_sub(length));
            p.declared_name(declaration);
            p.attribute_comments(port.attributes, false);
            port.loc
        });
    }

    /// All but the `;`.
    pub(super) fn declaration(&mut self, declaration: &Declaration) {
        // `reg` is a type itself.
        if declaration.kind != NetKind::Variable || declaration.data.spelling.is_none() {
            self.out.text(keyword(declaration.kind));
        }
        self.data_type(declaration);
        self.declared_name(declaration);
        if let Some(value) = declaration.value {
            self.assigned(" =", value);
        }
    }

    /// The name, and any dimensions after it.
    fn declared_name(&mut self, Declaration { name, data, .. }: &Declaration) {
        self.out.text(name);
        if data.layout == Layout::Memory {
            self.out.text(" [0:").number(data.length() - 1).text("]");
        } else if let Some(spelling) = data.spelling.filter(|spelling| !spelling.unpacked.is_empty()) {
            self.out.text(" ").text(&spelling.unpacked);
        }
    }

    /// What stands between the keyword and the name. For one bit, that is nothing.
    fn data_type(&mut self, &Declaration { data, size, .. }: &Declaration) {
        if let Some(spelling) = data.spelling {
            self.out.text(&spelling.packed).text(" ");
            return;
        }
        if data.is_signed {
            self.out.text("signed ");
        }
        match (data.bounds, data.layout, size) {
            (Some(Bounds { left, right }), ..) => {
                _ = self.out.text("[").number(left).text(":").number(right).text("] ")
            }
            (_, Layout::Elements, Size::Fixed(width)) => {
                let length = data.length() as u32;
                self.out.text("[").number(length - 1).text(":0]");
                self.range(Size::Fixed(width / length));
            }
            (.., Size::Fixed(1)) => {}
            _ => self.range(size),
        }
    }

    /// `[7:0] `
    fn range(&mut self, size: Size) {
        self.out.text("[");
        match size {
            Size::Fixed(width) => _ = self.out.number(width - 1),
            Size::Parametric(width) => {
                self.expression(width, Binding::Atom);
                self.out.text("-1");
            }
        }
        self.out.text(":0] ");
    }
}

fn keyword(kind: NetKind) -> &'static str {
    match kind {
        NetKind::Input => "input  ",
        NetKind::Output => "output ",
        NetKind::InOut => "inout  ",
        NetKind::Interface => "       ",
        NetKind::Constant => "localparam ",
        NetKind::Wire => "wire ",
        NetKind::Variable => "reg  ",
        NetKind::Remote => unreachable!("another module declares it"),
    }
}
