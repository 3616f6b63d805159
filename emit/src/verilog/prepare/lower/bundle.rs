//! SystemVerilog's interfaces: their instances, signals and modports, and ports that take one.

use super::Lowering;
use crate::verilog::prepare::interface::declared_name;
use crate::verilog::prepare::model::{Action, Assignment, Instance, Statement};
use crate::verilog::prepare::net::{DataType, Net, NetId, NetKind};
use crate::verilog::prepare::types::Spelling;
use gatewright_dialects::hw::InnerSym;
use gatewright_dialects::sv::{self, InterfaceType};
use gatewright_dialects::word::Word;
use gatewright_ir::{Ident, OpKind, OpRef, Result, Type, ident};

impl<'a> Lowering<'a> {
    /// The type of a port that takes an interface, or a modport of one.
    pub(super) fn interface_port(&self, ty: Type) -> Result<DataType> {
        let mut text = self.interface_name(self.unit.op, ty)?.to_string();
        if let Some(modport) = InterfaceType::of(ty).and_then(|ty| ty.modport) {
            text.extend([".", &self.member_name::<sv::Modport>(self.unit.op, ty, modport)?]);
        }
        Ok(DataType {
            ty,
            spelling: Some(Spelling { packed: text.into(), unpacked: Ident::default() }),
            ..DataType::BIT
        })
    }

    pub(super) fn declare_interface(&mut self, op: OpRef) {
        let hint = declared_name(op).unwrap_or(ident!("bus"));
        let name = self.interface.ops.get(&op.id()).copied().unwrap_or_else(|| self.names.fresh(hint));
        let net =
            Net { scope: self.scope(op.block()), ..Net::new(name, NetKind::Remote, DataType::BIT, op.loc()) };
        self.nets.insert(op.result(0), self.module.nets.push(net));
    }

    pub(super) fn interface_instance(&mut self, op: OpRef, is_bound: bool) -> Result<Action> {
        Ok(Action::Instance(Box::new(Instance {
            module: self.interface_name(op, op.ty())?,
            name: self.module.nets[self.nets[&op.result(0)]].name,
            is_external: false,
            parameters: Vec::new(),
            connections: Vec::new(),
            bound: is_bound.then(|| InnerSym::of(op).and_then(InnerSym::name).unwrap_or_default()),
        })))
    }

    pub(super) fn modport(&mut self, op: OpRef, modport: Ident) -> Result<NetId> {
        self.member_net::<sv::Modport>(op, modport, DataType::BIT)
    }

    pub(super) fn read_signal(&mut self, op: OpRef, signal: Ident) -> Result<Word> {
        let net = self.signal_net(op, signal, op.ty())?;
        Ok(self.read_net(net))
    }

    pub(super) fn assign_signal(
        &mut self,
        op: OpRef,
        assign: sv::AssignSignal,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let net = self.signal_net(op, assign.signal.0, self.body.ty(assign.value))?;
        if self.module.nets[net].has_bits() {
            let value = self.value(assign.value)?;
            self.set_all(Assignment::Continuous, net, value, op.loc(), out);
        }
        Ok(())
    }

    fn signal_net(&mut self, op: OpRef, signal: Ident, ty: Type) -> Result<NetId> {
        let data = DataType::kept(ty, op.loc(), &self.interfaces.types)?;
        self.member_net::<sv::InterfaceSignal>(op, signal, data)
    }

    /// `bus.member`, where the interface `bus` is the first operand of `op`.
    fn member_net<T: OpKind>(&mut self, op: OpRef, member: Ident, data: DataType) -> Result<NetId> {
        let whole = self.place(op.operands()[0])?.net;
        let Net { name, scope, .. } = self.module.nets[whole];
        let name = format!("{name}.{}", self.member_name::<T>(op, op.operand_ty(0), member)?);
        Ok(self.module.nets.push(Net { scope, ..Net::new(name.into(), NetKind::Remote, data, op.loc()) }))
    }

    fn interface_name(&self, user: OpRef, ty: Type) -> Result<Ident> {
        let interface = sv::interface_of(user, ty, self.unit.scope())?;
        self.interfaces.globals.name(interface).ok_or_else(|| super::unsupported(user))
    }

    fn member_name<T: OpKind>(&self, user: OpRef, ty: Type, member: Ident) -> Result<Ident> {
        let member = sv::member::<T>(user, sv::interface_of(user, ty, self.unit.scope())?, member)?;
        self.interfaces.globals.name(member).ok_or_else(|| super::unsupported(user))
    }
}
