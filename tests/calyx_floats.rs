//! Calyx's float cells against `rustc_apfloat`: results and flags.
//!
//! Every pair of 8-bit operands meets one rounding mode and operation, in turn. With
//! `FLOATS_EXHAUSTIVE` set, it meets them all, and the wider formats get a hundred times the operands.

use gatewright::calyx::lowering;
use gatewright::dialects::calyx::passes::{Lowering, Target};
use gatewright::sim::{Engine, Options, Simulator};
use itertools::{Itertools, iproduct};
use rustc_apfloat::ieee::{IeeeFloat, Quad, Semantics};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};
use std::cmp::Ordering;

/// The values of `roundingMode`. To round to odd is to truncate, and set the last bit if inexact.
const MODES: [(u64, Round); 6] = [
    (0, Round::NearestTiesToEven),
    (1, Round::TowardZero),
    (2, Round::TowardNegative),
    (3, Round::TowardPositive),
    (4, Round::NearestTiesToAway),
    (ODD, Round::TowardZero),
];
const ODD: u64 = 6;

/// A format with `E` bits of exponent and `S` of significand.
struct Format<const E: usize, const S: usize>;

impl<const E: usize, const S: usize> Semantics for Format<E, S> {
    const BITS: usize = E + S;
    const EXP_BITS: usize = E;
}

type Narrow<const E: usize, const S: usize> = IeeeFloat<Format<E, S>>;
/// The same precision, with an exponent that no result here overflows.
type Unbounded<const S: usize> = IeeeFloat<Format<15, S>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Root,
}

fn is_exhaustive() -> bool {
    std::env::var_os("FLOATS_EXHAUSTIVE").is_some()
}

/// One cell in the simulator, with a port for each of its own.
struct Unit(Simulator);

impl Unit {
    fn new(prototype: String, inputs: &[(&str, usize)], outputs: &[(&str, usize)]) -> Self {
        let [declared_inputs, declared_outputs] = [inputs, outputs]
            .map(|ports| ports.iter().map(|(name, width)| format!("{name}_: {width}")).join(", "));
        let driven = inputs.iter().map(|(name, _)| format!("unit.{name} = {name}_;"));
        let wires = driven.chain(outputs.iter().map(|(name, _)| format!("{name}_ = unit.{name};"))).join(" ");
        let text = format!(
            "component main({declared_inputs}) -> ({declared_outputs}) {{
               cells {{ unit = {prototype}; }} wires {{ {wires} unit.go = go; done = unit.done; }} control {{}} }}"
        );
        let mut design =
            gatewright::import::calyx::read(gatewright::registry(), "unit.futil", text, &[]).unwrap();
        lowering(&design, Lowering::new(Target::Hardware)).unwrap().run(&mut design).unwrap();
        let mut simulator = Simulator::new(&design, &Options::new(Engine::Auto)).unwrap();
        simulator.set_clocks(|port| port.name.as_str() == "clk");
        simulator.poke("go", 1).unwrap();
        Self(simulator)
    }

    /// Runs one operation, right after the last.
    fn run<const N: usize>(&mut self, cycles: u64, inputs: &[(&str, u64)], outputs: [&str; N]) -> [u64; N] {
        inputs.iter().for_each(|&(name, value)| self.0.poke(name, value).unwrap());
        self.0.run(cycles).unwrap();
        outputs.map(|name| self.0.peek(name).unwrap())
    }
}

fn widen<A: FloatConvert<B>, B: Float>(value: A) -> B {
    value.convert(&mut false).value
}

fn apply<F: Float + FloatConvert<Quad>>(operation: Operation, a: F, b: F, round: Round) -> StatusAnd<F>
where
    Quad: FloatConvert<F>,
{
    match operation {
        Operation::Add => a.add_r(b, round),
        Operation::Subtract => a.sub_r(b, round),
        Operation::Multiply => a.mul_r(b, round),
        Operation::Divide => a.div_r(b, round),
        Operation::Root if a.is_nan() => a.add_r(a, round),
        Operation::Root if a.is_zero() || a.is_pos_infinity() => Status::OK.and(a),
        Operation::Root if a.is_negative() => Status::INVALID_OP.and(F::NAN),
        Operation::Root => root(widen(a)).convert_r(round, &mut false),
    }
}

/// `rustc_apfloat` has no root. This has 60 bits of one from integers, and then a sticky bit.
fn root(radicand: Quad) -> Quad {
    let scale = 59 - radicand.ilogb().div_euclid(2);
    let integer = radicand.scalbn(2 * scale).to_u128(128).value;
    let root = integer.isqrt();
    Quad::from_u128(2 * root + u128::from(root * root != integer)).value.scalbn(-scale - 1)
}

/// The result and the flags. IEEE 754 defines overflow and tininess by an unbounded exponent.
fn expected<const E: usize, const S: usize>(
    operation: Operation,
    operands: [u64; 2],
    (mode, round): (u64, Round),
    is_tiny_after: bool,
) -> [u64; 2] {
    let [a, b] = operands.map(|bits| Narrow::<E, S>::from_bits(bits.into()));
    let StatusAnd { status, value } = apply(operation, a, b, round);
    if value.is_nan() {
        let signals = a.is_signaling() || b.is_signaling() && operation != Operation::Root;
        return [
            Narrow::<E, S>::NAN.to_bits() as u64,
            16 * u64::from(signals || status.contains(Status::INVALID_OP)),
        ];
    }
    let unbounded = |round| apply::<Unbounded<S>>(operation, widen(a), widen(b), round).value.abs();
    let is_inexact = status.contains(Status::INEXACT);
    let overflows = is_inexact && unbounded(round) > widen(Narrow::<E, S>::largest());
    let tested = unbounded(if is_tiny_after { round } else { Round::TowardZero });
    let underflows = is_inexact && tested < widen(Narrow::<E, S>::smallest_normalized());
    let flags = [status.contains(Status::DIV_BY_ZERO), overflows, underflows, is_inexact];
    let bits = value.to_bits() as u64 | u64::from(mode == ODD && is_inexact);
    [bits, flags.into_iter().fold(0, |flags, flag| 2 * flags + u64::from(flag))]
}

/// Every pair in a format of up to 8 bits. In a wider one, corners, random bits, and close neighbours.
fn pairs(exponent: usize, significand: usize) -> Vec<[u64; 2]> {
    let (width, fraction) = (exponent + significand, significand - 1);
    if width <= 8 {
        return iproduct!(0..1 << width, 0..1 << width).map(Into::into).collect();
    }
    let (top, half, mask) = ((1_u64 << exponent) - 1, 1_u64 << (fraction - 1), u64::MAX >> (64 - width));
    let corners = iproduct!(0..2, [0, 1, top / 2 - 1, top / 2, top - 1, top], [0, 1, half, 2 * half - 1]);
    let corners =
        corners.map(|(sign, field, rest)| sign << (width - 1) | field << fraction | rest).collect_vec();
    let mut rng = fastrand::Rng::with_seed(width as u64);
    let random = (0..if is_exhaustive() { 100_000 } else { 1000 }).map(|_| {
        let a = (rng.u64(..) & mask) >> if rng.u8(..4) == 0 { rng.usize(..width) } else { 0 };
        let b = [
            rng.u64(..),
            a ^ rng.u64(..) >> rng.usize(63 - fraction - 3..64),
            corners[rng.usize(..corners.len())],
        ];
        [a, b[rng.usize(..3)] & mask]
    });
    iproduct!(&corners, &corners).map(|(&a, &b)| [a, b]).chain(random).collect()
}

fn check_arithmetic<const E: usize, const S: usize>(primitive: &str, operations: &[Operation], cycles: u64) {
    let selector = if primitive == "std_divSqrtFN" { "sqrtOp" } else { "subOp" };
    let mut inputs = vec![("left", E + S), ("right", E + S), ("roundingMode", 3), ("control", 1)];
    inputs.extend((operations.len() > 1).then_some((selector, 1)));
    let outputs = [("out", E + S), ("exceptionFlags", 5)];
    let mut unit = Unit::new(format!("{primitive}({E}, {S}, {})", E + S), &inputs, &outputs);
    let names = inputs.iter().map(|(name, _)| format!("{name}_")).collect_vec();
    let settings = iproduct!(0..operations.len(), MODES, [false, true]).collect_vec();
    for (turn, operands) in pairs(E, S).into_iter().enumerate() {
        let chosen = if is_exhaustive() {
            &settings[..]
        } else {
            &settings[(turn + turn / 256) % settings.len()..][..1]
        };
        for &(selected, mode, is_tiny_after) in chosen {
            let values = [operands[0], operands[1], mode.0, is_tiny_after.into(), selected as u64];
            let inputs = names.iter().map(String::as_str).zip(values).collect_vec();
            let found = unit.run(cycles, &inputs, ["out_", "exceptionFlags_"]);
            let operation = operations[selected];
            assert_eq!(
                found,
                expected::<E, S>(operation, operands, mode, is_tiny_after),
                "{operation:?} {inputs:x?}"
            );
        }
    }
}

fn check_comparison<const E: usize, const S: usize>() {
    let outputs = [("lt", 1), ("eq", 1), ("gt", 1), ("unordered", 1), ("exceptionFlags", 5)];
    let inputs = [("left", E + S), ("right", E + S), ("signaling", 1)];
    let mut unit = Unit::new(format!("std_compareFN({E}, {S}, {})", E + S), &inputs, &outputs);
    for (turn, operands) in pairs(E, S).into_iter().enumerate() {
        let [a, b] = operands.map(|bits| Narrow::<E, S>::from_bits(bits.into()));
        let (order, signals) = (a.partial_cmp(&b), turn % 3 == 0);
        let is_invalid = a.is_signaling() || b.is_signaling() || signals && order.is_none();
        let [lt, eq, gt, unordered] =
            [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None]
                .map(|it| u64::from(it == order));
        let inputs = [("left_", operands[0]), ("right_", operands[1]), ("signaling_", signals.into())];
        let found = unit.run(1, &inputs, ["lt_", "eq_", "gt_", "unordered_", "exceptionFlags_"]);
        assert_eq!(found, [lt, eq, gt, unordered, 16 * u64::from(is_invalid)], "{inputs:x?}");
    }
}

fn check_conversions<const E: usize, const S: usize>(bits: usize) {
    let (format, mask) = (format!("{E}, {S}, {}", E + S), u64::MAX >> (64 - bits));
    let mut to_integer =
        Unit::new(format!("std_fpToInt({format}, {bits})"), &[("in", E + S)], &[("out", bits)]);
    let inputs = [("in", bits), ("signedIn", 1)];
    let mut to_float = Unit::new(format!("std_intToFp({bits}, {format})"), &inputs, &[("out", E + S)]);
    let mut rng = fastrand::Rng::with_seed(bits as u64);
    let integers =
        (0..500).map(|_| (rng.i64(..) >> rng.u32(..64)) as u64 & mask).chain([mask, mask / 2, mask / 2 + 1]);
    let mut floats = pairs(E, S).into_iter().map(|pair| pair[0]).unique().take(1000).collect_vec();
    for (integer, is_signed) in integers.cartesian_product([false, true]) {
        let signed = (integer << (64 - bits)) as i64 >> (64 - bits);
        let float =
            Narrow::<E, S>::from_i128(if is_signed { signed.into() } else { integer.into() }).value.to_bits();
        let inputs = [("in_", integer), ("signedIn_", is_signed.into())];
        assert_eq!(to_float.run(1, &inputs, ["out_"]), [float as u64], "{inputs:x?}");
        floats.push(float as u64);
    }
    for input in floats {
        let float = Narrow::<E, S>::from_bits(input.into());
        let truncated = float.to_i128_r(bits, Round::TowardZero, &mut false).value as u64 & mask;
        let expected = if float.is_nan() { mask / 2 } else { truncated };
        assert_eq!(to_integer.run(1, &[("in_", input)], ["out_"]), [expected], "{input:x} to {bits} bits");
    }
}

macro_rules! formats {
    ($($name:ident: $exponent:literal, $significand:literal;)*) => {$(
        mod $name {
            use super::{Operation::*, *};

            #[test]
            fn adds() {
                check_arithmetic::<$exponent, $significand>("std_addFN", &[Add, Subtract], 1);
            }

            #[test]
            fn multiplies() {
                check_arithmetic::<$exponent, $significand>("std_mulFN", &[Multiply], 1);
            }

            #[test]
            fn divides() {
                check_arithmetic::<$exponent, $significand>("std_divSqrtFN", &[Divide, Root], 32);
            }

            #[test]
            fn compares() {
                check_comparison::<$exponent, $significand>();
            }

            #[test]
            fn converts() {
                [5, 64].into_iter().for_each(check_conversions::<$exponent, $significand>);
            }
        }
    )*};
}

formats! {
    five_bits: 2, 3;
    eight_bits: 4, 4;
    binary16: 5, 11;
    binary32: 8, 24;
    binary64: 11, 53;
}
