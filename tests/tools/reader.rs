//! The reader of SystemVerilog against Icarus. A proof of written text trusts it.
//!
//! Each design has the ports `clk`, `in` and `out`. Icarus runs it on random inputs, and `sim` must
//! give the same outputs from the same text. `EXPRESSION_ROUNDS` says how many random modules to try.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fmt::Write;
use std::fs;

const TOOLS: &[&str] = &["iverilog", "vvp"];
const DESIGNS: &[&str] = &["declarations", "hierarchy", "statements"];

/// How many expressions a random module has, and how many bits each is assigned to.
const EXPRESSIONS: usize = 64;
const RESULT_WIDTH: usize = 16;

/// The operands of random expressions: each has another width or sign.
const OPERANDS: &str = "wire [2:0] a = in[2:0];
    wire signed [3:0] b = in[6:3];
    wire [0:4] c = in[11:7];
    wire signed [7:0] d = in[15:8];
    wire e = in[0];
    wire signed f = in[9];";
const LEAVES: &[&str] = &[
    "a",
    "b",
    "c",
    "d",
    "e",
    "f",
    "d[5:2]",
    "c[1:3]",
    "d[a[1:0] +: 3]",
    "c[a[1:0]]",
    "3",
    "-2",
    "4'sd9",
    "2'b10",
    "'h1f",
    "'1",
    "6'sh2a",
];
const UNARY: &[&str] = &["~", "-", "+", "!", "&", "|", "^", "~&", "~|", "~^"];
const BINARY: &[&str] = &[
    "+", "-", "*", "&", "|", "^", "~^", "<<", ">>", ">>>", "<<<", "<", "<=", ">", ">=", "==", "!=", "&&",
    "||",
];

pub(crate) fn trials() -> Vec<Trial> {
    let designs = DESIGNS.iter().map(|name| {
        trial(format!("reader::{name}"), TOOLS, move |scratch| {
            agrees(
                scratch,
                &fs::read_to_string(source(&format!("tests/tools/reader/{name}.sv"))).unwrap(),
                128,
            )
        })
    });
    designs.chain([trial("reader::random_expressions", TOOLS, random_expressions)]).collect()
}

fn agrees(scratch: &Scratch, design: &str, output_width: usize) {
    scratch.write("in.sv", design);
    scratch.write(
        "bench.sv",
        format!(
            r#"module bench;
              reg clk = 0;
              reg [15:0] in;
              wire [{output_width}-1:0] out;
              top dut(.clk(clk), .in(in), .out(out));
              initial begin
                $display("in,out");
                repeat (200) begin
                  #1 in = $random;
                  #1 $display("0x%h,0x%h", in, out);
                  #1 clk = 1;
                  #1 clk = 0;
                end
              end
            endmodule"#
        ),
    );
    // Without this flag, Icarus widens a context that has a number without a size.
    scratch.run("iverilog -g2012 -gstrict-expr-width -s bench bench.sv in.sv");
    scratch.write("expected.csv", scratch.run("vvp -n a.out"));
    scratch.run("gatewright sim in.sv --top top --engine interp --vectors expected.csv");
}

fn random_expressions(scratch: &Scratch) {
    let rounds = std::env::var("EXPRESSION_ROUNDS").map_or(8, |text| text.parse().expect("a number"));
    let width = EXPRESSIONS * RESULT_WIDTH;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text =
            format!("module top(input clk, input [15:0] in, output [{width}-1:0] out);\n{OPERANDS}\n");
        for low in (0..width).step_by(RESULT_WIDTH) {
            writeln!(text, "assign out[{low} +: {RESULT_WIDTH}] = {};", expression(&mut random, 4)).unwrap();
        }
        agrees(scratch, &(text + "endmodule\n"), width);
    }
}

/// One that is never X. Half of the operators have no parentheses, so that precedence counts too.
fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return random.choice(LEAVES).unwrap().to_string();
    }
    let [x, y, z] = [(); 3].map(|()| {
        let depth = random.u32(..depth);
        expression(random, depth)
    });
    let (unary, binary) = (random.choice(UNARY).unwrap(), random.choice(BINARY).unwrap());
    match random.u32(..12) {
        0 => format!("({unary}({x}))"),
        1 => format!("({x} ? {y} : {z})"),
        2 => format!("{{5'({x}), {{2{{3'({y})}}}}}}"),
        3 => format!("$signed({x})"),
        4 => format!("$unsigned({x})"),
        5 => format!(
            "(({x}) {} {})",
            random.choice(["/", "%"]).unwrap(),
            random.choice(["3", "4'sd5", "3'd7"]).unwrap()
        ),
        6..9 => format!("({x} {binary} {y})"),
        _ => format!("{x} {binary} {y}"),
    }
}
