//! Modules, their ports and instances, and the other ops that structure a design.

use super::module_syntax::{parse_instance, parse_module, parse_path, parse_signature};
use super::module_syntax::{print_instance, print_module, print_path, print_signature};
use super::params::{self, Parameter};
use super::{BIT, InnerRef, InnerSym, referent};
use crate::sv::Edge;
use gatewright_ir::text::ArgumentNames;
use gatewright_ir::{
    Attr, AttrField, Body, Builder, Constraint, Count, Design, Ident, Loc, Op, OpDef, OpKind, OpRef,
};
use gatewright_ir::{
    Result, Scope, SymbolName, SymbolRef, Trait, Type, TypeDef, Unit, Value, Values, ensure, ident, ops,
};
use itertools::Itertools;

/// The parameters are, for each port, whether it is an output, its name and its type.
pub(super) static SIGNATURE: TypeDef = TypeDef::new("hw.modty", parse_signature, print_signature);

const fn declaration(def: OpDef) -> OpDef {
    def.custom(parse_module, print_module).regions(Count::Exactly(1), 1).verify(verify_signature)
}

ops! {
    pub(super) fn ops;

    /// A module. The arguments of its body are its inputs; [`ports`] reads its signature.
    Module = "hw.module" () [
        name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", signature: Type = "module_type",
        port_attrs: Option<Attr> = "per_port_attrs", output_locs: Option<Attr> = "result_locs",
        parameters: Vec<Parameter> = "parameters", comment: Option<Ident> = "comment",
    ]: declaration
        .region().terminator::<Output>().traits(&[Trait::Unit]).verify_body(verify_body)
        .interfaces(&[&ArgumentNames(|op| inputs(op).map(|port| port.name).collect())]);

    /// A module that is defined elsewhere.
    ExternModule = "hw.module.extern" () [
        name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", signature: Type = "module_type",
        port_attrs: Option<Attr> = "per_port_attrs", port_locs: Option<Attr> = "port_locs",
        parameters: Vec<Parameter> = "parameters", verilog_name: Option<Ident> = "verilogName",
    ]: declaration;

    /// A module that a generator makes from its attributes.
    GeneratedModule = "hw.module.generated" () [
        name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", signature: Type = "module_type",
        port_attrs: Option<Attr> = "per_port_attrs", port_locs: Option<Attr> = "port_locs",
        parameters: Vec<Parameter> = "parameters", verilog_name: Option<Ident> = "verilogName", schema: SymbolRef = "generatorKind",
    ]: declaration
        .verify(verify_generated);

    /// Names a generator, and the attributes that its modules must have.
    GeneratorSchema = "hw.generator.schema" () [name: SymbolName = "sym_name", descriptor: Ident = "descriptor", required: Vec<Ident> = "requiredAttrs"]
        .format("$name, $descriptor, $required %attrs");

    /// An instance of a module. Its results are the module's outputs.
    Instance = "hw.instance" (inputs: Values as Constraint::ANY) [
        name: Ident = "instanceName", module: SymbolRef = "moduleName", input_names: Vec<Ident> = "argNames",
        output_names: Vec<Ident> = "resultNames", parameters: Vec<Parameter> = "parameters",
        inner_sym: Option<InnerSym> = "inner_sym", bound: bool = "doNotPrint",
    ]
        .custom(parse_instance, print_instance).results(Count::Any).verify(verify_instance);

    /// Drives the outputs of a module.
    Output = "hw.output" (values: Values as Constraint::ANY) []
        .format("%attrs {$values : %type(values)}").traits(&[Trait::Terminator]).verify(verify_output);

    /// Names a path through instances: [`InnerRef`]s, of which the last may be a module instead.
    HierPath = "hw.hierpath" () [name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", path: Vec<Attr> = "namepath"]
        .custom(parse_path, print_path).verify(verify_path);

    /// Runs its region, which receives `inputs` as arguments, on an edge.
    Triggered = "hw.triggered" (trigger: Value as BIT, inputs: Values as Constraint::ANY) [edge: Edge = "event"]
        .format("$edge $trigger {($inputs) : %type(inputs)} %region %attrs").region().traits(&[Trait::Sequential, Trait::Isolated])
        .verify(verify_triggered);

    /// Holds type declarations.
    TypeScope = "hw.type_scope" () [name: SymbolName = "sym_name"]
        .format("$name %region %attrs").region().traits(&[Trait::SymbolTable]);

    /// Declares the name that a `!hw.typealias` refers to.
    TypeDecl = "hw.typedecl" () [name: SymbolName = "sym_name", ty: Type = "type", verilog_name: Option<Ident> = "verilogName"]
        .format("$name{, $verilog_name} : $ty %attrs");
}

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

    pub(super) fn signature(ports: &[Self]) -> Type {
        let direction = |port: &Self| if port.is_output { Attr::unit() } else { Attr::bool(false) };
        SIGNATURE.with(
            &ports
                .iter()
                .flat_map(|port| [direction(port), Attr::string(port.name), port.ty.into()])
                .collect_vec(),
        )
    }
}

/// Whether an op is a module: with a body, external or generated.
pub fn is_module(op: OpRef) -> bool {
    op.is::<Module>() || op.is::<ExternModule>() || op.is::<GeneratedModule>()
}

fn list(op: OpRef, name: Ident) -> Option<&'static [Attr]> {
    op.attr(name).and_then(Attr::as_array).filter(|items| !items.is_empty())
}

fn locs_name(def: &OpDef) -> Ident {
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

/// Adds a public module to the end of a design. `body` has an argument for each input, and ends in
/// an [`Output`].
pub fn add_module(design: &mut Design, name: Ident, ports: &[Port], body: Body, loc: Loc) -> Op {
    let (visibility, port_attrs, output_locs, parameters, comment) = Default::default();
    let module = Module {
        name: SymbolName(name),
        signature: Type::NONE,
        visibility,
        port_attrs,
        output_locs,
        parameters,
        comment,
    };
    let module = design.add_unit(&module.into_state(), body, loc, None);
    set_ports(design.top_mut(), module, ports);
    module
}

/// Builds an instance of a module that has these ports and no parameters.
pub fn instantiate(b: &mut Builder, name: Ident, module: Ident, ports: &[Port], inputs: &[Value]) -> Op {
    let (results, arguments): (Vec<Port>, Vec<Port>) = ports.iter().partition(|port| port.is_output);
    let names = |ports: &[Port]| ports.iter().map(|port| port.name).collect();
    let instance = Instance {
        inputs: inputs.into(),
        name,
        module: SymbolRef(module),
        input_names: names(&arguments),
        output_names: names(&results),
        parameters: Vec::new(),
        inner_sym: None,
        bound: false,
    };
    b.build_typed(instance, &results.iter().map(|port| port.ty).collect_vec())
}

/// The name of the module that `op` instantiates, if it is an instance. Takes constant time.
pub fn callee(op: OpRef) -> Option<Ident> {
    op.is::<Instance>().then(|| op.attr(ident!("moduleName"))?.as_symbol()).flatten()
}

/// The values of a module's outputs.
pub fn output_values(body: &Body) -> &[Value] {
    body.last_op(body.entry()).filter(|op| op.is::<Output>()).map_or(&[], OpRef::operands)
}

fn verify_signature(op: OpRef, _: Scope) -> Result<()> {
    let signature =
        op.attr(ident!("module_type")).and_then(Attr::as_type).and_then(|ty| ty.params(&SIGNATURE));
    ensure!(signature.is_some(), op, "expects `module_type` to be `!hw.modty<…>`");
    let located = if op.is::<Module>() { outputs(op).count() } else { ports(op).count() };
    for (name, expected) in [(ident!("per_port_attrs"), ports(op).count()), (locs_name(op.def()), located)] {
        let found = list(op, name).map_or(expected, <[_]>::len);
        ensure!(found == expected, op, "expects {expected} entries in `{name}`, but has {found}");
    }
    ensure!(op.inner_ops(0).next().is_none(), op, "cannot have a body");
    let parameters = Parameter::of(op);
    if let Some(name) = parameters.iter().map(|parameter| parameter.name).duplicates().next() {
        return Err(op.error(format!("has two parameters called `{name}`")));
    }
    for value in parameters.iter().filter_map(|parameter| parameter.value) {
        let mut refers = false;
        value.walk(|part| {
            refers |= matches!(params::Expression::of(part), Some(params::Expression::Reference(_)))
        });
        ensure!(!refers, op, "cannot use a parameter in the default value of another");
        params::verify_value(op, value, op)?;
    }
    Ok(())
}

fn verify_body(unit: Unit) -> Result<()> {
    let found = || unit.body.arguments(unit.body.entry()).iter().map(|&value| unit.body.ty(value));
    let expected = || inputs(unit.op).map(|port| port.ty);
    let (inputs, arguments) = (expected().format(", "), found().format(", "));
    ensure!(
        found().eq(expected()),
        unit.op,
        "has the inputs ({inputs}), but its body has the arguments ({arguments})"
    );
    Ok(())
}

fn verify_generated(op: OpRef, scope: Scope) -> Result<()> {
    let name = op.view::<GeneratedModule>().schema.0;
    let schema = scope.lookup(name).and_then(OpRef::get::<GeneratorSchema>);
    for required in schema
        .ok_or_else(|| op.error(format!("names `@{name}`, which is no `hw.generator.schema`")))?
        .required
    {
        ensure!(
            op.attr(required).is_some(),
            op,
            "needs the attribute `{required}`, which `@{name}` requires"
        );
    }
    verify_signature(op, scope)
}

fn verify_instance(op: OpRef, scope: Scope) -> Result<()> {
    let instance = op.view::<Instance>();
    let name = instance.module.0;
    let module = scope.lookup(name).filter(|&op| is_module(op)).ok_or_else(|| {
        let modules = scope.owner().body().ops(scope.owner().block()).filter_map(OpRef::symbol);
        op.error(format!("names `@{name}`, which is no module")).suggest(&name, modules.map(Ident::as_str))
    })?;
    let check = || {
        verify_bindings(op, &instance.parameters, &Parameter::of(module), scope)?;
        verify_ports(
            op,
            "input",
            op.operand_types(),
            &instance.input_names,
            inputs(module),
            &instance.parameters,
        )?;
        verify_ports(
            op,
            "output",
            op.result_types(),
            &instance.output_names,
            outputs(module),
            &instance.parameters,
        )
    };
    check().map_err(|error| error.note(module.loc(), "the module is declared here"))
}

/// Whether `found` is `declared` with the parameters bound. Expressions can be equal in too many
/// ways to tell, so one that is left over matches any other.
fn fits(found: Type, declared: Type, bindings: &[Parameter]) -> bool {
    found == declared && bindings.is_empty() || {
        let bound = params::substitute_type(declared, bindings);
        found.matches(bound) || params::is_parametric(bound) && params::is_parametric(found)
    }
}

fn verify_bindings(op: OpRef, bindings: &[Parameter], declared: &[Parameter], scope: Scope) -> Result<()> {
    ensure!(
        bindings.len() == declared.len(),
        op,
        "expects {} parameters, but has {}",
        declared.len(),
        bindings.len()
    );
    for (&Parameter { name, ty, value }, declared) in bindings.iter().zip(declared) {
        ensure!(name == declared.name, op, "expects the parameter `{}`, but has `{name}`", declared.name);
        ensure!(
            fits(ty, declared.ty, bindings),
            op,
            "expects the parameter `{name}` to be `{}`, but it is `{ty}`",
            declared.ty
        );
        params::verify_value(
            op,
            value.ok_or_else(|| op.error(format!("needs a value for the parameter `{name}`")))?,
            scope.owner(),
        )?;
    }
    Ok(())
}

fn verify_ports(
    op: OpRef,
    side: &str,
    types: impl ExactSizeIterator<Item = Type>,
    names: &[Ident],
    ports: impl Iterator<Item = Port> + Clone,
    bindings: &[Parameter],
) -> Result<()> {
    let expected = ports.clone().count();
    ensure!(types.len() == expected, op, "expects {expected} {side}s, but has {}", types.len());
    ensure!(names.len() == expected, op, "expects {expected} {side} names, but has {}", names.len());
    for ((ty, &name), port) in types.zip(names).zip(ports) {
        ensure!(name == port.name, op, "expects the {side} `{}`, but has `{name}`", port.name);
        let same_net =
            || referent(ty).zip(referent(port.ty)).is_some_and(|(ty, declared)| fits(ty, declared, bindings));
        let expected = || params::substitute_type(port.ty, bindings);
        ensure!(
            fits(ty, port.ty, bindings) || same_net(),
            op,
            "expects the {side} `{name}` to be `{}`, but it is `{ty}`",
            expected()
        );
    }
    Ok(())
}

fn verify_output(op: OpRef, scope: Scope) -> Result<()> {
    let module = scope.owner();
    ensure!(module.is::<Module>() && op.parent().is_none(), op, "must end the body of a `hw.module`");
    let (expected, found) = (outputs(module).count(), op.operands().len());
    ensure!(expected == found, op, "expects a value for each of {expected} outputs, but has {found}");
    for (port, ty) in outputs(module).zip(op.operand_types()) {
        ensure!(
            fits(ty, port.ty, &[]),
            op,
            "expects `{}` for the output `{}`, but has `{ty}`",
            port.ty,
            port.name
        );
    }
    Ok(())
}

fn verify_path(op: OpRef, _: Scope) -> Result<()> {
    let path = op.view::<HierPath>().path;
    let Some((&last, instances)) = path.split_last() else { return Err(op.error("cannot be empty")) };
    let is_inner = |&step: &Attr| InnerRef::from_attr(Some(step)).is_some();
    let valid = instances.iter().all(is_inner) && (is_inner(&last) || last.as_symbol().is_some());
    ensure!(valid, op, "expects each step to be `@module::@name`; the last may be `@module`");
    Ok(())
}

fn verify_triggered(op: OpRef, scope: Scope) -> Result<()> {
    crate::sv::continuous(op, scope)?;
    let arguments = op.inner(0).map_or(&[][..], |block| op.body().arguments(block));
    let same = arguments.iter().map(|&value| op.body().ty(value)).eq(op.operand_types().skip(1));
    ensure!(same, op, "expects its region to have an argument of the same type for each input");
    Ok(())
}
