//! Nets and variables, references to their parts, and who drives them.

use super::{Lowering, unsupported};
use crate::verilog::graph::Kind;
use crate::verilog::model::{Net, NetId, NetKind, Place, ScopeId, Width};
use crate::verilog::names::path_step;
use crate::verilog::verbatim::path_names;
use gatewright_dialects::hw::{self, Array, Record, index_width};
use gatewright_dialects::sv;
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::{Op, OpRef, Result, Type, Value, ensure, ident};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// What is known of how each net is driven.
#[derive(Default)]
pub(super) struct Drivers {
    /// The scope in which each net is declared.
    pub(super) homes: Vec<ScopeId>,
    /// The nets that have a driver for all of their bits.
    whole: FxHashSet<NetId>,
    /// The nets that have a driver which the preprocessor may remove.
    pub(super) conditional: FxHashSet<NetId>,
    /// The first process that assigns to each variable, and whether another does too.
    processes: FxHashMap<NetId, (Op, bool)>,
    /// The variables that a blocking assignment changes.
    blocking: FxHashSet<NetId>,
}

impl Drivers {
    pub(super) fn note(&mut self, place: Place, process: Option<Op>) {
        if place.bits.is_none() {
            self.whole.insert(place.net);
        }
        if let Some(process) = process {
            let (first, is_shared) = self.processes.entry(place.net).or_insert((process, false));
            *is_shared |= *first != process;
        }
    }
}

/// The deepest that references may nest.
const DEPTH: usize = gatewright_ir::limits::ATTR_DEPTH as usize;

impl<'a> Lowering<'a> {
    /// The ops that use a reference, or a reference to part of it.
    pub(super) fn accesses(&self, root: Value) -> Vec<OpRef<'a>> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![root], FxHashSet::default());
        while let Some(value) = pending.pop() {
            for user in self.body.users(value).filter(|user| seen.insert(user.id())) {
                pending.extend(user.results().filter(|&result| self.is_reference(result)));
                found.push(user);
            }
        }
        found
    }

    /// An array variable that is only ever indexed is declared as a memory, which tools infer.
    pub(super) fn declare_variable(&mut self, op: OpRef<'a>) -> Result<()> {
        let (value, ty) = (op.result(0), hw::referent(op.ty()).unwrap_or(Type::NONE));
        let accesses = self.accesses(value);
        let is_continuous = op.is::<sv::Wire>()
            || accesses.iter().any(|user| user.is::<sv::Assign>() || user.is::<hw::Instance>());
        let is_combinational = |user: &OpRef| {
            !user.is::<sv::ReadInOut>() && user.ancestors().any(|outer| outer.is::<sv::AlwaysComb>())
        };
        let keeps_words = |array: Array, user: OpRef| {
            user.is::<sv::ArrayIndex>()
                || user.is::<sv::ReadMem>()
                || !array.packed && user.is::<sv::Verbatim>()
        };
        let memory = Array::of(ty).filter(|&array| {
            let is_indexed = self.body.users(value).all(|user| keeps_words(array, user));
            is_indexed
                && !is_continuous
                && op.operands().is_empty()
                && array.length() > Some(0)
                && !accesses.iter().any(is_combinational)
        });
        let width = self.vector(memory.map_or(ty, |array| array.element), op.loc())?;
        let net = self.declare_net(
            op,
            if is_continuous { NetKind::Wire } else { NetKind::Variable },
            width,
            ident!("_GEN"),
        );
        self.module.nets[net].depth = memory.and_then(Array::length);
        if accesses.iter().any(|user| user.is::<sv::BlockingAssign>()) {
            self.drivers.blocking.insert(net);
        }
        Ok(())
    }

    /// What a reference refers to. Its indices have been built.
    pub(super) fn place(&mut self, reference: Value) -> Result<Place> {
        let (mut steps, mut root) = (Vec::new(), reference);
        while !self.nets.contains_key(&root) {
            let op = self
                .body
                .definer(root)
                .ok_or_else(|| self.body.loc(root).error("this cannot be written as Verilog"))?;
            match op.name() {
                "sv.xmr" | "sv.xmr.ref" => self.declare_remote(op)?,
                "sv.array_index_inout"
                | "sv.struct_field_inout"
                | "sv.indexed_part_select_inout"
                | "hw.wire"
                    if steps.len() < DEPTH =>
                {
                    root = steps.push_mut(op).operands()[0];
                }
                _ => return Err(unsupported(op)),
            }
        }
        steps
            .into_iter()
            .rev()
            .try_fold(Place::whole(self.nets[&root]), |place, op| self.narrow_place(place, op))
    }

    fn declare_remote(&mut self, op: OpRef) -> Result<()> {
        let name = match (op.get::<sv::Xmr>(), op.get::<sv::XmrRef>()) {
            (Some(xmr), _) => format!(
                "{}{}",
                if xmr.is_rooted { "$root." } else { "" },
                xmr.path.iter().chain([&xmr.terminal]).map(|&step| path_step(step)).format(".")
            ),
            (_, reference) => {
                let path = reference
                    .as_ref()
                    .and_then(|reference| self.unit.scope().lookup(reference.path.0)?.get());
                let names = path
                    .and_then(|path| path_names(&path, self.interfaces))
                    .ok_or_else(|| op.error("names something that is not in the output"))?;
                format!(
                    "{}{}",
                    names.iter().format("."),
                    reference.and_then(|reference| reference.suffix).unwrap_or_default()
                )
            }
        };
        let width = self.vector(hw::referent(op.ty()).unwrap_or(Type::NONE), op.loc())?;
        let net = self.add_net(Net::new(name.into(), NetKind::Remote, width, op.loc()));
        self.drivers.homes[net] = self.home(op.block());
        self.nets.insert(op.result(0), net);
        Ok(())
    }

    fn narrow_place(&mut self, place: Place, op: OpRef) -> Result<Place> {
        if op.is::<hw::Wire>() {
            return Ok(place);
        }
        let [whole, part] = [op.operand_ty(0), op.ty()].map(|ty| hw::referent(ty).unwrap_or(Type::NONE));
        let index = op.operands().get(1).map(|&index| self.built(index)).transpose()?;
        let (depth, graph) = (self.module.nets[place.net].depth, &mut self.module.graph);
        ensure!(
            index.is_none_or(|index| matches!(graph[index].width, Width::Fixed(_))),
            op,
            "needs an index of a fixed width"
        );
        if let (Some(depth), None, Some(index)) = (depth, place.address, index) {
            let width = index_width(depth).max(1);
            let address =
                if graph.width(index) <= width { graph.resize(index, width) } else { graph.offset(index, 1) };
            return Ok(Place { address: Some(address), ..place });
        }
        let parametric =
            || unsupported(op).help("its widths depend on parameters; run the pass `hw-specialize` first");
        let (width, stride) = (
            part.width().ok_or_else(parametric)?,
            Array::of(whole).map_or(Some(1), |array| array.element.width()),
        );
        let low = match (index, op.get::<sv::StructField>()) {
            (Some(index), _) => {
                let stride = stride.ok_or_else(parametric)?;
                let is_down = op.get::<sv::PartSelectInOut>().is_some_and(|select| select.decrement);
                let (offset, back) =
                    (graph.offset(index, stride), graph.int(32, width.saturating_sub(stride).into()));
                if is_down { graph.apply(Prim::Sub, &[offset, back]) } else { offset }
            }
            (None, access) => {
                let record = Record::of_struct(whole).ok_or_else(parametric)?;
                let position = record
                    .fields()
                    .position(|field| access.as_ref().is_some_and(|access| access.field == field.name));
                graph.int(
                    32,
                    position.and_then(|position| record.span(position)).ok_or_else(parametric)?.0.into(),
                )
            }
        };
        let low = place.bits.map_or(low, |(outer, _)| graph.apply(Prim::Add, &[outer, low]));
        let is_whole = self.module.nets[place.net].width == Width::Fixed(width);
        Ok(Place { bits: (!is_whole).then_some((low, width)), ..place })
    }

    /// The value at a place, as `op` reads it.
    pub(super) fn read(&mut self, place: Place, op: OpRef) -> Result<Word> {
        let Net { width, name, .. } = self.module.nets[place.net];
        let mut word = match place.address.filter(|_| width != Width::Fixed(0)) {
            Some(address) => {
                let word = self.module.graph.push(Kind::Word(place.net as u32), width, &[address]);
                let node = &mut self.module.graph[word];
                (node.scope, node.hint) =
                    (node.scope.max(self.drivers.homes[place.net]), Some(format!("{name}_word").into()));
                word
            }
            None => self.read_net(place.net),
        };
        let scope = self.scope(op.block());
        let graph = &mut self.module.graph;
        if sv::is_procedural(op) && self.drivers.blocking.contains(&place.net) && width != Width::Fixed(0) {
            word = graph.copy(word);
            (graph[word].scope, graph[word].moment) = (scope, graph.moment);
        }
        match place.bits {
            Some(_) if !matches!(width, Width::Fixed(_)) => Err(unsupported(op)),
            Some((low, width)) => Ok(graph.apply(Prim::Select { stride: 1, width }, &[word, low])),
            None => Ok(word),
        }
    }

    pub(super) fn has_bits(&self, place: Place) -> bool {
        self.module.nets[place.net].width != Width::Fixed(0) && place.bits.is_none_or(|(_, width)| width > 0)
    }

    /// Waives Verilator's warnings about nets that the design leaves undriven or drives twice.
    pub(super) fn waive_drivers(&mut self) {
        for (id, net) in self.module.nets.iter_mut().enumerate() {
            if matches!(net.kind, NetKind::Wire | NetKind::Variable)
                && (!self.drivers.whole.contains(&id) || self.drivers.conditional.contains(&id))
            {
                net.waivers.push("UNDRIVEN");
            }
            if self.drivers.processes.get(&id).is_some_and(|&(_, is_shared)| is_shared) {
                net.waivers.push("MULTIDRIVEN");
            }
        }
    }
}
