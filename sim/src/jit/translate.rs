//! A chunk as a Cranelift function. Temporaries and the chunk's own flags stay in machine registers.

use crate::program::{Chunk, Code, Instruction, Program, Slot, TEMPORARIES};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};

/// A change that sets flags in more slots than this branches around them; a mispredicted branch
/// costs more than setting fewer unconditionally.
const BRANCHLESS_WAKES: usize = 3;

pub(super) fn signature(isa: &dyn TargetIsa) -> Signature {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params.push(AbiParam::new(I64));
    signature
}

/// `callee` is the address of the function that makes a `Call`.
pub(super) fn translate(
    program: &Program,
    chunk: &Chunk,
    isa: &dyn TargetIsa,
    function: &mut Function,
    context: &mut FunctionBuilderContext,
    callee: usize,
) {
    function.signature = signature(isa);
    let mut b = FunctionBuilder::new(function, context);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    b.seal_block(entry);
    let (state, awake) = (b.block_params(entry)[0], b.declare_var(I64));
    let temporaries = vec![(state, None); TEMPORARIES as usize];
    let mut t =
        Translator { b, program, chunk, callee, state, awake, block: 0, temporaries, wakes: Vec::new() };
    let (flags, zero) = (t.load(chunk.flags), t.int(0));
    t.b.def_var(awake, flags);
    t.store(chunk.flags, zero);
    for (block, range) in chunk.blocks.iter().enumerate() {
        let flags = t.b.use_var(awake);
        let is_awake = t.and(flags, 1 << block);
        t.block = block;
        t.when(is_awake, |t| {
            program.instructions[range.clone()].iter().for_each(|instruction| t.instruction(instruction));
            for (slot, bits) in std::mem::take(&mut t.wakes) {
                t.set_flags(slot, bits);
            }
        });
    }
    t.b.ins().return_(&[]);
    t.b.finalize(isa.frontend_config());
}

struct Translator<'a> {
    b: FunctionBuilder<'a>,
    program: &'a Program,
    chunk: &'a Chunk,
    callee: usize,
    state: Value,
    /// The flags of the blocks that are to run this time. Those in the state are for the next.
    awake: Variable,
    block: usize,
    /// Each value, and the comparison that it is the result of.
    temporaries: Vec<(Value, Option<Value>)>,
    /// The flags that the block sets at its end.
    wakes: Vec<(Slot, Value)>,
}

impl Translator<'_> {
    fn int(&mut self, value: u64) -> Value {
        self.b.ins().iconst(I64, value as i64)
    }

    fn and(&mut self, value: Value, mask: u64) -> Value {
        if mask == u64::MAX {
            return value;
        }
        let mask = self.int(mask);
        self.b.ins().band(value, mask)
    }

    fn load(&mut self, slot: Slot) -> Value {
        self.b.ins().load(I64, MemFlagsData::trusted(), self.state, offset(slot))
    }

    fn store(&mut self, slot: Slot, value: Value) {
        self.b.ins().store(MemFlagsData::trusted(), value, self.state, offset(slot));
    }

    /// The state, moved on by `index` slots.
    fn indexed(&mut self, index: Value) -> Value {
        let three = self.int(3);
        let bytes = self.b.ins().ishl(index, three);
        self.b.ins().iadd(self.state, bytes)
    }

    fn read(&mut self, slot: Slot) -> Value {
        match self.program.constants.get(&slot) {
            Some(&value) => self.int(value),
            None if slot < TEMPORARIES => self.temporaries[slot as usize].0,
            None => self.load(slot),
        }
    }

    fn when(&mut self, cond: Value, fill: impl FnOnce(&mut Self)) {
        let (taken, after) = (self.b.create_block(), self.b.create_block());
        self.b.ins().brif(cond, taken, &[], after, &[]);
        self.b.switch_to_block(taken);
        self.b.seal_block(taken);
        fill(self);
        self.b.ins().jump(after, &[]);
        self.b.switch_to_block(after);
        self.b.seal_block(after);
    }

    fn set_flags(&mut self, slot: Slot, bits: Value) {
        let old = self.load(slot);
        let new = self.b.ins().bor(old, bits);
        self.store(slot, new);
    }

    /// Applies wakes if `old` and `new` differ.
    fn wake(&mut self, packed: u64, old: Value, new: Value) {
        let (wakes, own) = (self.program.wakes(packed), self.chunk.flags);
        let changed = self.b.ins().icmp(IntCC::NotEqual, old, new);
        let later = !1u64 << self.block;
        let split = wakes
            .iter()
            .map(|wake| (wake.flags, if wake.flags == own { wake.bits & !later } else { wake.bits }));
        let stored: Vec<_> = split.filter(|&(_, bits)| bits != 0).collect();
        let now =
            wakes.iter().filter(|wake| wake.flags == own).fold(0, |bits, wake| bits | wake.bits & later);
        let all = self.b.ins().bmask(I64, changed);
        if now != 0 {
            let (flags, bits) = (self.b.use_var(self.awake), self.and(all, now));
            let flags = self.b.ins().bor(flags, bits);
            self.b.def_var(self.awake, flags);
        }
        if stored.len() > BRANCHLESS_WAKES {
            return self.when(changed, |t| {
                for (slot, bits) in stored {
                    let bits = t.int(bits);
                    t.set_flags(slot, bits);
                }
            });
        }
        for (slot, bits) in stored {
            let bits = self.and(all, bits);
            match self.wakes.iter_mut().find(|wake| wake.0 == slot) {
                Some((_, sum)) => *sum = self.b.ins().bor(*sum, bits),
                None => self.wakes.push((slot, bits)),
            }
        }
    }

    fn instruction(&mut self, &Instruction { code, to, args, mask }: &Instruction) {
        let (a, b) = (self.read(args[0]), self.read(args[1]));
        let fixed = || self.program.constants[&args[1]];
        let mut comparison = None;
        let result = match code {
            Code::Publish => {
                let old = self.load(to);
                self.store(to, a);
                return self.wake(mask, old, a);
            }
            Code::Store => {
                let (address, selected) = (self.indexed(a), self.read(args[2]));
                let old = self.b.ins().load(I64, MemFlagsData::trusted(), address, offset(to));
                let new = self.b.ins().bitselect(selected, b, old);
                self.b.ins().store(MemFlagsData::trusted(), new, address, offset(to));
                return self.wake(mask, old, new);
            }
            Code::Load => {
                let (first, index) = (fixed() as Slot, self.and(a, mask));
                let address = self.indexed(index);
                self.b.ins().load(I64, MemFlagsData::trusted(), address, offset(first))
            }
            Code::Put => {
                let slot = fixed() as Slot;
                self.store(slot, a);
                let (count, one) = (self.load(slot + 1), self.int(1));
                let count = self.b.ins().iadd(count, one);
                self.store(slot + 1, count);
                count
            }
            Code::Call => self.call(fixed() as usize),
            Code::Eq | Code::Ne | Code::LtU | Code::LtS => {
                let relation = match code {
                    Code::Eq => IntCC::Equal,
                    Code::Ne => IntCC::NotEqual,
                    Code::LtU => IntCC::UnsignedLessThan,
                    _ => IntCC::SignedLessThan,
                };
                let holds = *comparison.insert(self.b.ins().icmp(relation, a, b));
                self.b.ins().uextend(I64, holds)
            }
            _ => {
                let cond = self.temporaries.get(args[0] as usize).and_then(|temporary| temporary.1);
                let a = cond.filter(|_| code == Code::Mux).unwrap_or(a);
                let uncut = self.arithmetic(code, a, b, args[2]);
                self.and(uncut, mask)
            }
        };
        self.temporaries[to as usize] = (result, comparison);
    }

    fn arithmetic(&mut self, code: Code, a: Value, b: Value, c: Slot) -> Value {
        match code {
            Code::Copy => a,
            Code::And => self.b.ins().band(a, b),
            Code::Or => self.b.ins().bor(a, b),
            Code::Xor => self.b.ins().bxor(a, b),
            Code::Add => self.b.ins().iadd(a, b),
            Code::Sub => self.b.ins().isub(a, b),
            Code::Mul => self.b.ins().imul(a, b),
            Code::MulHigh => self.b.ins().umulhi(a, b),
            Code::Shl => self.b.ins().ishl(a, b),
            Code::ShrU => self.b.ins().ushr(a, b),
            Code::ShrS => self.b.ins().sshr(a, b),
            Code::Count => self.b.ins().popcnt(a),
            Code::Pack => {
                let (high, low) = (self.b.ins().ishl(a, b), self.read(c));
                self.b.ins().bor(high, low)
            }
            Code::Mux => {
                let otherwise = self.read(c);
                self.b.ins().select(a, b, otherwise)
            }
            Code::DivU | Code::ModU | Code::DivS | Code::ModS => self.divide(code, a, b),
            other => unreachable!("{other:?} is no arithmetic"),
        }
    }

    /// The machine traps on a divisor of zero, and on -1 with the least dividend.
    fn divide(&mut self, code: Code, a: Value, b: Value) -> Value {
        let (zero, one, minus_one) = (self.int(0), self.int(1), self.int(u64::MAX));
        let (mut a, mut divisor) = (a, self.b.ins().select(b, b, one));
        if matches!(code, Code::DivS | Code::ModS) {
            let (negates, negated) = (self.b.ins().icmp(IntCC::Equal, b, minus_one), self.b.ins().ineg(a));
            (a, divisor) =
                (self.b.ins().select(negates, negated, a), self.b.ins().select(negates, one, divisor));
        }
        let result = match code {
            Code::DivU => self.b.ins().udiv(a, divisor),
            Code::ModU => self.b.ins().urem(a, divisor),
            Code::DivS => self.b.ins().sdiv(a, divisor),
            _ => self.b.ins().srem(a, divisor),
        };
        self.b.ins().select(b, result, zero)
    }

    fn call(&mut self, position: usize) -> Value {
        let mut signature = Signature::new(self.b.func.signature.call_conv);
        signature.params.extend([AbiParam::new(I64); 3]);
        signature.returns.push(AbiParam::new(I64));
        let signature = self.b.import_signature(signature);
        let call = std::ptr::from_ref(&self.program.calls[position]).expose_provenance();
        let [callee, call, size] =
            [self.callee, call, self.program.size].map(|number| self.int(number as u64));
        let call = self.b.ins().call_indirect(signature, callee, &[call, self.state, size]);
        self.b.inst_results(call)[0]
    }
}

fn offset(slot: Slot) -> i32 {
    i32::try_from(u64::from(slot) * 8).expect("the limits keep the state within 2 GiB")
}
