//! The ports of modules, and the attributes that hold them.

use super::module_syntax::{parse_signature, print_signature};
use super::{InnerSym, Module};
use gatewright_ir::{Attr, AttrField, Body, Ident, Op, OpDef, OpKind, OpRef, Type, TypeDef, ident};
use itertools::Itertools;

/// The parameters are, for each port, whether it is an output, its name and its type.
pub(super) static SIGNATURE: TypeDef = TypeDef::new("hw.modty", parse_signature, print_signature);

/// A port of a module. An input whose type is a [reference](super::referent) is an `inout` port.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Port {
    /// Its name, which may be empty or that of another port.
    pub name: Ident,
    /// Whether it is an output.
    pub is_output: bool,
    /// Its type.
    pub ty: Type,
    /// A dictionary of its attributes, if it has any.
    pub attrs: Option<Attr>,
    /// Its location. That of a [`Module`]'s input is on its body's argument instead.
    pub location: Option<Attr>,
}

impl Port {
    /// An input.
    pub fn input(name: impl Into<Ident>, ty: Type) -> Self {
        Self { name: name.into(), is_output: false, ty, attrs: None, location: None }
    }

    /// An output.
    pub fn output(name: impl Into<Ident>, ty: Type) -> Self {
        Self { is_output: true, ..Self::input(name, ty) }
    }

    /// The symbol by which other modules refer to it.
    pub fn inner_sym(self) -> Option<InnerSym> {
        InnerSym::from_attr(self.attrs?.get(ident!("hw.exportPort")))
    }

    pub(super) fn of_signature(params: &[Attr]) -> impl Iterator<Item = Self> + Clone {
        params.chunks_exact(3).map(|parts| Self {
            is_output: parts[0] == Attr::unit(),
            ..Self::input(parts[1].as_string().unwrap_or_default(), parts[2].as_type().unwrap_or(Type::NONE))
        })
    }

    pub(crate) fn signature(ports: &[Self]) -> Type {
        let direction = |port: &Self| if port.is_output { Attr::unit() } else { Attr::bool(false) };
        SIGNATURE.with(
            &ports
                .iter()
                .flat_map(|port| [direction(port), Attr::string(port.name), port.ty.into()])
                .collect_vec(),
        )
    }
}

pub(super) fn list(op: OpRef, name: Ident) -> Option<&'static [Attr]> {
    op.attr(name).and_then(Attr::as_array).filter(|items| !items.is_empty())
}

pub(super) fn locs_name(def: &OpDef) -> Ident {
    if def == Module::def() { ident!("result_locs") } else { ident!("port_locs") }
}

/// The ports of a module of any kind, in order.
pub fn ports(module: OpRef) -> impl Iterator<Item = Port> + Clone + use<> {
    let signature =
        module.attr(ident!("module_type")).and_then(Attr::as_type).and_then(|ty| ty.params(&SIGNATURE));
    let mut attrs = list(module, ident!("per_port_attrs")).unwrap_or_default().iter().copied();
    let mut locs = list(module, locs_name(module.def())).unwrap_or_default().iter().copied();
    let inputs_have_locs = !module.is::<Module>();
    Port::of_signature(signature.unwrap_or_default()).map(move |port| Port {
        attrs: attrs.next().filter(|attrs| attrs.as_dict().is_some_and(|entries| !entries.is_empty())),
        location: (port.is_output || inputs_have_locs).then(|| locs.next()).flatten(),
        ..port
    })
}

/// The inputs of a module, in the order of its body's arguments and its instances' operands.
pub fn inputs(module: OpRef) -> impl Iterator<Item = Port> + Clone + use<> {
    ports(module).filter(|port| !port.is_output)
}

/// The outputs of a module, in the order of its `hw.output`'s operands and its instances' results.
pub fn outputs(module: OpRef) -> impl Iterator<Item = Port> + Clone + use<> {
    ports(module).filter(|port| port.is_output)
}

/// The attributes that hold these ports, each absent if it would say nothing.
pub(super) fn port_attributes(def: &OpDef, ports: &[Port]) -> [(Ident, Option<Attr>); 3] {
    let column = |cells: Vec<Option<Attr>>, blank: Attr| {
        cells.iter().any(Option::is_some).then(|| Attr::array(cells.iter().map(|cell| cell.unwrap_or(blank))))
    };
    let located = ports.iter().filter(|port| port.is_output || def != Module::def());
    [
        (ident!("module_type"), Some(Port::signature(ports).into())),
        (ident!("per_port_attrs"), column(ports.iter().map(|port| port.attrs).collect(), Attr::dict([]))),
        (
            locs_name(def),
            column(located.map(|port| port.location).collect(), gatewright_ir::Location::Unknown.into()),
        ),
    ]
}

/// Changes the signature of a module. Its body and its instances are the caller's to change.
pub fn set_ports(top: &mut Body, module: Op, ports: &[Port]) {
    for (name, value) in port_attributes(top.op(module).def(), ports) {
        match value {
            Some(value) => top.set_attr(module, name, value),
            None => _ = top.remove_attr(module, name),
        }
    }
}
