//! `calyx-to-hw`, on each cell for which CIRCT has an op of its own.

use crate::bench::Bench;
use gatewright_dialects::calyx::passes::{Lowering, Target};
use gatewright_ir::Design;
use gatewright_ir::pass::{PassManager, Pipeline};
use itertools::{Itertools, iproduct};

/// A component whose ports `in0`, `out0` and so on are tied to those of one cell.
struct Cell(Bench);

impl Cell {
    fn combinational(op: &str, inputs: &[u32], outputs: &[u32]) -> Self {
        Self::new(op, &[], inputs, outputs)
    }

    /// The cell has `clk`, `reset` and `go` before its inputs. Its last output is `done`.
    fn sequential(op: &str, inputs: &[u32], outputs: &[u32]) -> Self {
        Self::new(op, &["clk", "reset", "start"], inputs, outputs)
    }

    fn new(op: &str, control: &[&str], inputs: &[u32], outputs: &[u32]) -> Self {
        let numbered = |stem: &str, widths: &[u32]| {
            widths.iter().enumerate().map(|(index, &width)| (format!("{stem}{index}"), width)).collect_vec()
        };
        let (inputs, outputs) = (numbered("in", inputs), numbered("out", outputs));
        let control = control.iter().map(|&name| (name.to_owned(), 1)).collect_vec();
        let ports = [&control[..], &inputs, &outputs].concat();
        let tie = |(index, (name, width)): (usize, &(String, u32))| match name.starts_with("out") {
            true => format!("calyx.assign %{name} = %cell#{index} : i{width}"),
            false => format!("calyx.assign %cell#{index} = %{name} : i{width}"),
        };
        let declare = |ports: &[(String, u32)]| {
            ports.iter().map(|(name, width)| format!("%{name}: i{width}, ")).join("")
        };
        let text = format!(
            r#"module attributes {{calyx.entrypoint = "main"}} {{
              calyx.component @main({}%start: i1, %clk: i1 {{clk}}, %reset: i1 {{reset}}, %go: i1 {{go}})
                  -> ({}%done: i1 {{done}}) {{
                %cell:{} = {op} @cell : {}
                calyx.wires {{ {} }}
                calyx.control {{}}
              }}
            }}"#,
            declare(&inputs),
            declare(&outputs),
            ports.len(),
            ports.iter().map(|(_, width)| format!("i{width}")).join(", "),
            ports.iter().enumerate().map(tie).join("\n"),
        );
        let mut design = Design::parse(gatewright_dialects::registry(), "cell.mlir", text).unwrap();
        let lowering =
            Pipeline::parse(design.registry(), &Lowering::new(Target::Hardware).pipeline()).unwrap();
        PassManager::from(lowering).run(&mut design).unwrap();
        Self(Bench::of(&design, 0))
    }

    fn drive(&mut self, inputs: &[u64]) -> &mut Self {
        for (index, &value) in inputs.iter().enumerate() {
            self.0.set(&format!("in{index}"), value);
        }
        self
    }

    fn output(&mut self, index: usize) -> u64 {
        self.0.peek(&format!("out{index}"))
    }

    /// Holds `go` until the output at `done` is high. Gives the outputs before that one.
    fn run(&mut self, inputs: &[u64], done: usize) -> Vec<u64> {
        self.drive(inputs).0.set("start", 1);
        let is_done = (0..100).any(|_| {
            self.0.tick();
            self.output(done) == 1
        });
        assert!(is_done, "the cell does not finish");
        let outputs = (0..done).map(|index| self.output(index)).collect();
        self.0.set("start", 0);
        self.0.tick();
        outputs
    }
}

/// The value of four bits in two's complement.
fn signed(bits: u64) -> i64 {
    if bits < 8 { bits as i64 } else { bits as i64 - 16 }
}

type Binary = fn(u64, u64) -> u64;

#[test]
fn binary_operators() {
    let cells: [(&str, u32, Binary); 21] = [
        ("calyx.std_add", 4, |a, b| a + b),
        ("calyx.std_sub", 4, |a, b| a.wrapping_sub(b)),
        ("calyx.std_and", 4, |a, b| a & b),
        ("calyx.std_or", 4, |a, b| a | b),
        ("calyx.std_xor", 4, |a, b| a ^ b),
        ("calyx.std_lsh", 4, |a, b| a << b),
        ("calyx.std_rsh", 4, |a, b| a >> b),
        ("calyx.std_shru", 4, |a, b| a >> b),
        ("calyx.std_srsh", 4, |a, b| (signed(a) >> b) as u64),
        ("calyx.std_lt", 1, |a, b| (a < b).into()),
        ("calyx.std_gt", 1, |a, b| (a > b).into()),
        ("calyx.std_le", 1, |a, b| (a <= b).into()),
        ("calyx.std_ge", 1, |a, b| (a >= b).into()),
        ("calyx.std_eq", 1, |a, b| (a == b).into()),
        ("calyx.std_neq", 1, |a, b| (a != b).into()),
        ("calyx.std_slt", 1, |a, b| (signed(a) < signed(b)).into()),
        ("calyx.std_sgt", 1, |a, b| (signed(a) > signed(b)).into()),
        ("calyx.std_sle", 1, |a, b| (signed(a) <= signed(b)).into()),
        ("calyx.std_sge", 1, |a, b| (signed(a) >= signed(b)).into()),
        ("calyx.std_seq", 1, |a, b| (a == b).into()),
        ("calyx.std_sneq", 1, |a, b| (a != b).into()),
    ];
    for (op, width, model) in cells {
        let mut cell = Cell::combinational(op, &[4, 4], &[width]);
        for (a, b) in iproduct!(0..16, 0..16) {
            assert_eq!(cell.drive(&[a, b]).output(0), model(a, b) % 16, "{op} {a}, {b}");
        }
    }
}

#[test]
fn unary_operators() {
    type Unary = fn(u64) -> u64;
    let cells: [(&str, u32, Unary); 5] = [
        ("calyx.std_wire", 4, |a| a),
        ("calyx.std_not", 4, |a| 15 - a),
        ("calyx.std_pad", 8, |a| a),
        ("calyx.std_slice", 2, |a| a % 4),
        ("calyx.std_signext", 8, |a| signed(a) as u64 % 256),
    ];
    for (op, width, model) in cells {
        let mut cell = Cell::combinational(op, &[4], &[width]);
        for a in 0..16 {
            assert_eq!(cell.drive(&[a]).output(0), model(a), "{op} {a}");
        }
    }
}

#[test]
fn mux_and_undefined() {
    let mut mux = Cell::combinational("calyx.std_mux", &[1, 4, 4], &[4]);
    assert_eq!((mux.drive(&[1, 5, 9]).output(0), mux.drive(&[0, 5, 9]).output(0)), (5, 9));
    assert_eq!(Cell::combinational("calyx.undefined", &[], &[4]).output(0), 0);
}

#[test]
fn multipliers_and_dividers() {
    let cells: [(&str, Binary); 5] = [
        ("calyx.std_mult_pipe", |a, b| a * b),
        ("calyx.std_divu_pipe", |a, b| a / b),
        ("calyx.std_remu_pipe", |a, b| a % b),
        ("calyx.std_divs_pipe", |a, b| (signed(a) / signed(b)) as u64),
        ("calyx.std_rems_pipe", |a, b| (signed(a) % signed(b)) as u64),
    ];
    for (op, model) in cells {
        let mut cell = Cell::sequential(op, &[4, 4], &[4, 1]);
        for (a, b) in iproduct!(0..16, 1..16) {
            assert_eq!(cell.run(&[a, b], 1), [model(a, b) % 16], "{op} {a}, {b}");
        }
    }
}

/// `tests/calyx_floats.rs` has the arithmetic. This checks that each op finds its cell and its ports.
#[test]
fn floats() {
    let float = |value: f32| u64::from(value.to_bits());
    let (six, half) = (float(6.0), float(0.5));

    let mut add = Cell::sequential("calyx.ieee754.add", &[1, 1, 32, 32, 3], &[32, 5, 1]);
    assert_eq!(add.run(&[0, 0, six, half, 0], 2), [float(6.5), 0]);
    assert_eq!(add.run(&[0, 1, six, half, 0], 2), [float(5.5), 0]);

    let mut multiply = Cell::sequential("calyx.ieee754.mul", &[1, 32, 32, 3], &[32, 5, 1]);
    assert_eq!(multiply.run(&[0, six, half, 0], 2), [float(3.0), 0]);

    let mut divide = Cell::sequential("calyx.ieee754.divSqrt", &[1, 1, 32, 32, 3], &[32, 5, 1]);
    assert_eq!(divide.run(&[0, 0, six, half, 0], 2), [float(12.0), 0]);
    assert_eq!(divide.run(&[0, 1, float(9.0), half, 0], 2), [float(3.0), 0]);

    let mut compare = Cell::sequential("calyx.ieee754.compare", &[32, 32, 1], &[1, 1, 1, 1, 5, 1]);
    assert_eq!(compare.run(&[half, six, 0], 5), [1, 0, 0, 0, 0]);
    assert_eq!(compare.run(&[six, half, 0], 5), [0, 0, 1, 0, 0]);

    let mut to_int = Cell::sequential("calyx.ieee754.fpToInt", &[32, 1], &[32, 1]);
    assert_eq!(to_int.run(&[float(6.5), 1], 1), [6]);

    let mut to_float = Cell::sequential("calyx.ieee754.intToFp", &[32, 1], &[32, 1]);
    assert_eq!(to_float.run(&[6, 1], 1), [six]);
}
