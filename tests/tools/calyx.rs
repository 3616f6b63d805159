//! Our Calyx beside the Calyx compiler, whose library is in the folder that `CALYX_LIBRARY` names.

use crate::harness::{Scratch, source, trial};
use gatewright::dialects::calyx::{self, Netlist, Port, Primitive, Role};
use itertools::Itertools;
use libtest_mimic::Trial;
use serde_json::Value;
use std::{env, fs};

const TOOLS: &[&str] = &["calyx", "iverilog", "vvp"];
const CYCLES: usize = 600;

/// What calyx 0.7.1 lacks, or what has no defined value to compare. File tests cover these.
const UNCOMPARED: &[&str] =
    &["undef", "init_one_reg", "std_bypass_reg", "std_skid_buffer", "std_const_mult", "dyn_mem"];

pub(crate) fn trials() -> Vec<Trial> {
    let is_released = |primitive: &&Primitive| {
        !primitive.file().is_empty()
            && !primitive.file().starts_with("float")
            && !UNCOMPARED.iter().any(|name| primitive.name().starts_with(name))
    };
    let primitives = Primitive::all().filter(is_released).map(|primitive| {
        trial(format!("calyx: {} agrees in every cycle", primitive.name()), TOOLS, |scratch| {
            compare_primitive(scratch, primitive)
        })
    });
    let programs =
        fs::read_dir(source("examples/calyx")).unwrap().map(|entry| entry.unwrap().path()).sorted();
    let programs =
        programs.filter(|path| path.extension().is_some_and(|suffix| suffix == "futil")).flat_map(|path| {
            let name = path.file_stem().unwrap().display().to_string();
            let (program, data) = (
                fs::read_to_string(&path).unwrap(),
                fs::read_to_string(path.with_extension("json")).unwrap(),
            );
            let copy = program.clone();
            [
                trial(format!("calyx: {name} ends with the same memories"), TOOLS, move |scratch| {
                    compare_program(scratch, &program, &data)
                }),
                trial(format!("calyx: {name} passes lint"), &["verilator"], move |scratch| {
                    lint(scratch, &copy)
                }),
            ]
        });
    primitives
        .chain(programs)
        .chain([trial("calyx: a user's Verilog is carried along", &TOOLS[1..], carries_verilog)])
        .chain([trial(
            "calyx: floats pass lint, and run in Icarus",
            &["verilator", "iverilog", "vvp"],
            floats,
        )])
        .chain([trial("calyx: fud2's steps run a program", &TOOLS[1..], fud2_flow)])
        .chain([trial("calyx: assertions wait for reset", &TOOLS[1..], assertions_wait_for_reset)])
        .collect()
}

/// The Calyx compiler's Verilog for a file.
fn original(scratch: &Scratch, file: &str) -> String {
    let library = env::var("CALYX_LIBRARY").expect("CALYX_LIBRARY names the folder that holds `primitives`");
    scratch.run(&format!(
        "calyx {file} -l {} -b verilog --disable-verify --log off",
        shlex::try_quote(&library).unwrap()
    ))
}

fn icarus(scratch: &Scratch, design: &str, bench: &str) -> String {
    scratch.write("design.sv", design);
    scratch.write("bench.sv", bench);
    scratch.run("iverilog -g2012 -s bench design.sv bench.sv");
    scratch.run("vvp -n a.out +DATA=.")
}

fn argument(primitive: &Primitive, parameter: &str) -> u64 {
    match (primitive.name().as_str(), parameter) {
        ("std_slice" | "std_bit_slice", "OUT_WIDTH") => 3,
        (_, "OUT_WIDTH") => 16,
        (_, "INT_WIDTH" | "VALUE") => 5,
        (_, "END_IDX") => 4,
        (_, name) if name.contains("IDX") => 2,
        (_, name) if name == "FRAC_WIDTH" || name.ends_with("SIZE") => 3,
        _ => 8,
    }
}

/// Wires a cell to the ports of a component, and drives those at random. The inputs change only
/// now and then, so that slow primitives finish as well as get interrupted.
fn compare_primitive(scratch: &Scratch, primitive: &Primitive) {
    let cell = format!(
        "c = {}({});",
        primitive.name(),
        primitive.parameters().iter().map(|name| argument(primitive, name)).format(", ")
    );
    let design = gatewright::import::calyx::read(
        gatewright::registry(),
        "cell.futil",
        format!("component main() -> () {{ cells {{ {cell} }} wires {{}} }}"),
        &[],
    )
    .unwrap();
    let unit = design.unit(calyx::entry_point(&design).unwrap().id()).unwrap();
    let netlist = Netlist::of(unit.body, unit.scope()).unwrap();
    let ports = netlist
        .cells()
        .flat_map(|cell| &cell.ports)
        .map(|&(port, _)| port)
        .filter(|port| !matches!(port.role, Role::Clock | Role::Reset));
    let (outputs, inputs): (Vec<Port>, Vec<Port>) = ports.partition(|port| port.is_output);
    let each = |ports: &[Port], template: &str| -> String {
        ports
            .iter()
            .map(|port| {
                template.replace("PORT", &port.name).replace("BITS", &port.ty.as_int().unwrap().to_string())
            })
            .collect()
    };
    let imports = ["core", primitive.file()]
        .iter()
        .unique()
        .map(|file| format!("import \"primitives/{file}.futil\";"))
        .join("\n");
    let (signature, wires) = (
        [&inputs, &outputs].map(|side| each(side, "p_PORT: BITS, ")),
        each(&inputs, "c.PORT = p_PORT;") + &each(&outputs, "p_PORT = c.PORT;"),
    );
    scratch.write("in.futil", format!("{imports} component main({}) -> ({}) {{ cells {{ {cell} }} wires {{ {wires} done = 1'd1; }} control {{}} }}", signature[0], signature[1]));
    let (addresses, others): (Vec<Port>, Vec<Port>) =
        inputs.iter().partition(|port| port.name.starts_with("addr"));
    let bench = format!(
        "module bench;
           reg clk = 0, reset = 1; integer seed = 1, cycle; {} {}
           main dut(.clk(clk), .reset(reset), .go(1'b0) {});
           initial for (cycle = -8; cycle < {CYCLES}; cycle++) begin
             reset = cycle < -4;
             if (cycle >= 0 && (cycle < {CYCLES} / 3 || $random(seed) % 9 == 0)) begin {} {} end
             #1 if (cycle >= 0) begin {} end
             clk = 1; #1 clk = 0;
           end
         endmodule",
        each(&inputs, "reg [BITS-1:0] p_PORT = 0;"),
        each(&outputs, "wire [BITS-1:0] p_PORT;"),
        each(&[&inputs[..], &outputs].concat(), ", .p_PORT(p_PORT)"),
        each(
            &others,
            "p_PORT = $unsigned($random(seed)) % 256 >> ($random(seed) % 3 == 0 ? $unsigned($random(seed)) % 8 : 0);"
        ),
        each(&addresses, "p_PORT = $unsigned($random(seed)) % 3;"),
        each(&outputs, "$display(\"%0d PORT %b\", cycle, p_PORT);"),
    );
    let expected = icarus(scratch, &original(scratch, "in.futil"), &bench);
    let found = icarus(scratch, &scratch.run("gatewright verilog in.futil"), &bench);
    let defined = expected
        .lines()
        .zip_eq(found.lines())
        .filter(|(line, _)| !line.rsplit(' ').next().unwrap().contains('x'))
        .collect_vec();
    defined.iter().for_each(|(expected, found)| assert_eq!(found, expected));
    assert!(defined.len() > CYCLES / 10, "only {} values are defined", defined.len());
}

const BENCH: &str = r#"module bench;
  reg clk = 0, reset = 1, go = 0; wire done; integer cycles = 0;
  main dut(.go(go), .clk(clk), .reset(reset), .done(done));
  initial begin
    repeat (3) begin #1 clk = 1; #1 clk = 0; end
    reset = 0; go = 1;
    do begin #1 clk = 1; #1 clk = 0; cycles++; end while (done !== 1 && cycles < 100000);
    $display("cycles %0d", cycles);
    $finish;
  end
endmodule"#;

fn words(data: &Value) -> Vec<u64> {
    data.as_array()
        .map_or_else(|| vec![data.as_u64().unwrap()], |items| items.iter().flat_map(words).collect())
}

/// The cycles that Verilog takes under Calyx's protocol, and the words with which each memory ends.
fn run_verilog(scratch: &Scratch, design: &str, data: &Value) -> (u64, Vec<Vec<u64>>) {
    let memories = data.as_object().unwrap();
    for (name, memory) in memories {
        scratch.write(
            &format!("{name}.dat"),
            words(&memory["data"]).iter().map(|word| format!("{word:x}\n")).join(""),
        );
        scratch.write(&format!("{name}.out"), "");
    }
    let printed = icarus(scratch, design, BENCH);
    let dump = |name| {
        let text = fs::read_to_string(scratch.path(&format!("{name}.out"))).unwrap();
        text.lines()
            .filter(|line| !line.starts_with("//"))
            .map(|word| u64::from_str_radix(word, 16).unwrap())
            .collect()
    };
    (
        printed.lines().find_map(|line| line.strip_prefix("cycles ")).unwrap().parse().unwrap(),
        memories.keys().map(dump).collect(),
    )
}

fn compare_program(scratch: &Scratch, program: &str, data: &str) {
    scratch.write("in.futil", program);
    scratch.write("in.json", data);
    let data: Value = serde_json::from_str(data).unwrap();
    let (their_cycles, expected) = run_verilog(scratch, &original(scratch, "in.futil"), &data);
    for level in ["-O0", "-O1", "--goal speed", "--goal area"] {
        let report: Value =
            serde_json::from_str(&scratch.run(&format!("gatewright sim in.futil --data in.json {level}")))
                .unwrap();
        let memories =
            data.as_object().unwrap().keys().map(|name| words(&report["memories"][name])).collect_vec();
        assert_eq!(memories, expected, "in the simulator at {level}");
        let ours = run_verilog(scratch, &scratch.run(&format!("gatewright verilog in.futil {level}")), &data);
        assert_eq!(ours, (report["cycles"].as_u64().unwrap(), memories), "in Icarus at {level}");
        assert!(level == "-O0" || ours.0 <= their_cycles, "{} cycles against {their_cycles}", ours.0);
    }
    scratch.run("gatewright opt in.futil -o in.mlir");
    scratch.run("gatewright calyx in.mlir -o back.futil");
    assert_eq!(
        run_verilog(scratch, &original(scratch, "back.futil"), &data).1,
        expected,
        "after a round trip"
    );
}

fn lint(scratch: &Scratch, program: &str) {
    scratch.write("in.futil", program);
    for (folder, flag) in [("simulation", ""), ("synthesis", "--synthesis")] {
        scratch.run(&format!("gatewright verilog in.futil {flag} --split {folder}"));
        assert!(
            !scratch
                .run(&format!("verilator --lint-only -Wall -y {folder} {folder}/main.sv"))
                .contains("%Warning")
        );
    }
}

/// The comments of the program give the words with which it ends.
fn floats(scratch: &Scratch) {
    let program = fs::read_to_string(source("tests/files/calyx/floats.futil")).unwrap();
    lint(scratch, &program);
    let (_, memories) = run_verilog(
        scratch,
        &scratch.run("gatewright verilog in.futil"),
        &serde_json::json!({"m": {"data": [1, 2, 3, 4]}}),
    );
    assert_eq!(memories, [[0x44, 0x33, 6, 1]]);
}

/// The entry point is not called `main`, and the testbench instantiates that.
fn fud2_flow(scratch: &Scratch) {
    let program = fs::read_to_string(source("examples/calyx/gcd.futil")).unwrap();
    scratch.write("in.futil", program.replace("component main", "component kernel<\"toplevel\"=1>"));
    scratch.write(
        "in.json",
        r#"{"m": {"data": [1071, 462, 35, 0], "format": {"numeric_type": "bitnum", "width": 16}}}"#,
    );
    scratch.run("gatewright dat . --from in.json");
    icarus(scratch, &scratch.run("gatewright -l . -b verilog --disable-verify in.futil"), BENCH);
    let found: Value = serde_json::from_str(&scratch.run("gatewright dat .")).unwrap();
    assert_eq!(words(&found["m"]), [1071, 462, 35, 7]);
}

/// Clock edges come before reset, while all state is X. Then the index does go out of range.
fn assertions_wait_for_reset(scratch: &Scratch) {
    scratch.write(
        "in.futil",
        "component main() -> () { cells { m = comb_mem_d1(8, 3, 2); } wires {} control {
           invoke m(addr0 = 2'd1, write_data = 8'd1)(); invoke m(addr0 = 2'd3, write_data = 8'd2)(); } }",
    );
    let bench =
        "module bench; reg clk = 0, reset = 0, go = 0; main dut(.clk, .reset, .go); always #1 clk = ~clk;
        initial begin #6 reset = 1; #4 reset = 0; $display(\"running\"); go = 1; #4 $finish; end endmodule";
    let printed = icarus(scratch, &scratch.run("gatewright verilog in.futil"), bench);
    assert!(printed.starts_with("running") && printed.contains("is out of range for `m.addr0`"), "{printed}");
}

fn carries_verilog(scratch: &Scratch) {
    fs::create_dir(scratch.path("lib")).unwrap();
    scratch.write("lib/twice.sv", "module twice #(parameter W = 1) (input [W-1:0] in, output [W-1:0] out); assign out = in << 1; endmodule");
    scratch.write("lib/twice.futil", r#"extern "twice.sv" { comb primitive twice[W](in: W) -> (out: W); }"#);
    scratch.write(
        "in.futil",
        r#"import "twice.futil";
        comb primitive plus[W, N](in: W) -> (out: W) { assign out = in + N; }
        component main() -> () {
          cells { @external m = comb_mem_d1(8, 1, 1); t = twice(8); p = plus(8, 3); }
          wires { t.in = m.read_data; p.in = t.out; }
          control { invoke m(write_data = p.out)(); }
        }"#,
    );
    let design = scratch.run("gatewright verilog in.futil -l lib");
    assert_eq!(run_verilog(scratch, &design, &serde_json::json!({"m": {"data": [20]}})), (1, vec![vec![43]]));
}
