//! Random Calyx programs end with the values that running their statements one by one gives.
//! This checks promotion, compaction, sharing and the overlap of statements, in any nesting.

use crate::{LOWERINGS, run};
use gatewright::dialects::calyx::passes::Goal;
use itertools::Itertools;
use proptest::prelude::{ProptestConfig, any, proptest};
use std::rc::Rc;

/// A lane has two registers and one of each other cell. Threads of a `par` share no lane.
const LANES: usize = 3;

#[derive(Default)]
struct State {
    registers: [u8; 2 * LANES],
    words: [[u8; 2]; LANES],
}

type Effect = Rc<dyn Fn(&mut State)>;

struct Generator {
    choices: std::vec::IntoIter<u8>,
    cells: String,
    wires: String,
    names: u32,
}

const CALLEE: &str = "component callee(n: 8) -> () {
  cells { ref x = std_reg(8); add = std_add(8); odd = std_slice(8, 1); }
  wires { add.left = x.out; add.right = n; odd.in = x.out; }
  control { if odd.out { repeat 2 { invoke x(in = add.out)(); } } }
}";

impl Generator {
    fn pick(&mut self, count: usize) -> usize {
        usize::from(self.choices.next().unwrap_or(0)) % count
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}_{}", self.names)
    }

    /// Declares a group, in whose text `DONE` stands for its hole.
    fn group(&mut self, kind: &str, body: String) -> String {
        let name = self.fresh("g");
        self.wires +=
            &format!("{kind} group {name} {{ {} }}\n", body.replace("DONE", &format!("{name}[done]")));
        name
    }

    fn register(&mut self, lanes: &[usize]) -> usize {
        2 * lanes[self.pick(lanes.len())] + self.pick(2)
    }

    fn leaf(&mut self, lanes: &[usize]) -> (String, Effect) {
        let (l, k) = (lanes[self.pick(lanes.len())], self.pick(256) as u8);
        let [d, a, b] = [(); 3].map(|()| self.register(lanes));
        let add = format!(
            "add{l}.left = r{a}.out; add{l}.right = 8'd{k}; r{d}.in = add{l}.out; r{d}.write_en = 1'd1;"
        );
        let unit = |cell: &str, port: &str, go: &str| {
            format!(
                "{cell}.left = r{a}.out; {cell}.right = r{b}.out; {cell}.go = {go}1'd1; r{d}.in = {cell}.{port}; r{d}.write_en = {cell}.done; DONE = r{d}.done;"
            )
        };
        let set = |value: fn(u8, u8, u8) -> u8| -> Effect {
            Rc::new(move |s| s.registers[d] = value(s.registers[a], s.registers[b], k))
        };
        let (sum, product) = (set(|a, _, k| a.wrapping_add(k)), set(|a, b, _| a.wrapping_mul(b)));
        let quotient = set(|a, b, _| if a == 0 { 0 } else { a.checked_div(b).unwrap_or(255) });
        let (mul, div, at) = (format!("mul{l}"), format!("div{l}"), usize::from(k % 2));
        let (kind, body, effect): (_, _, Effect) = match self.pick(10) {
            0 | 1 => ("", format!("{add} DONE = r{d}.done;"), sum),
            2 => ("static<1>", add, sum),
            3 => ("", unit(&mul, "out", &format!("!{mul}.done ? ")), product),
            4 => ("", unit(&div, "out_quotient", &format!("!{div}.done ? ")), quotient),
            5 => {
                return (
                    format!(
                        "seq {{ invoke {mul}(left = r{a}.out, right = r{b}.out)(); invoke r{d}(in = {mul}.out)(); }}"
                    ),
                    product,
                );
            }
            6 => {
                return (
                    format!("invoke m{l}(addr0 = 1'd{at}, write_data = r{a}.out)();"),
                    Rc::new(move |s| s.words[l][at] = s.registers[a]),
                );
            }
            7 => (
                "",
                format!(
                    "m{l}.addr0 = 1'd{at}; r{d}.in = m{l}.read_data; r{d}.write_en = 1'd1; DONE = r{d}.done;"
                ),
                Rc::new(move |s| s.registers[d] = s.words[l][at]),
            ),
            // Nothing can infer the latency of this one.
            8 => (
                "",
                format!("r{d}.in = r{a}.out; r{d}.write_en = r{b}.out == r{b}.out ? 1'd1; DONE = r{d}.done;"),
                set(|a, _, _| a),
            ),
            _ => {
                let call = move |s: &mut State| {
                    (0..2 * (s.registers[d] % 2))
                        .for_each(|_| s.registers[d] = s.registers[d].wrapping_add(s.registers[a]))
                };
                return (format!("invoke f{l}[x = r{d}](n = r{a}.out)();"), Rc::new(call));
            }
        };
        (self.group(kind, body) + ";", effect)
    }

    fn statement(&mut self, lanes: &[usize], depth: u32) -> (String, Effect) {
        let (l, a, limit) = (lanes[0], self.register(lanes), self.pick(256) as u8);
        match if depth == 0 { 0 } else { self.pick(11) } {
            0 => self.leaf(lanes),
            1 | 2 if lanes.len() > 1 => {
                let (left, right) = lanes.split_at(1 + self.pick(lanes.len() - 1));
                let ((one, first), (other, second)) =
                    (self.statement(left, depth - 1), self.statement(right, depth - 1));
                (
                    format!("par {{ {one} {other} }}"),
                    Rc::new(move |s| [&first, &second].iter().for_each(|effect| effect(s))),
                )
            }
            3 | 4 => {
                let is_late = self.pick(3) == 0;
                let operand = if is_late {
                    format!("m{l}.addr0 = 1'd1; lt{l}.left = m{l}.read_data;")
                } else {
                    format!("lt{l}.left = r{a}.out;")
                };
                let test = self.group("comb", format!("{operand} lt{l}.right = 8'd{limit};"));
                let ((yes, then), (no, otherwise)) =
                    (self.sequence(lanes, depth, 3), self.sequence(lanes, depth, 2));
                let effect = move |s: &mut State| {
                    if limit > if is_late { s.words[l][1] } else { s.registers[a] } {
                        then(s)
                    } else {
                        otherwise(s)
                    }
                };
                (format!("if lt{l}.out with {test} {{ {yes} }} else {{ {no} }}"), Rc::new(effect))
            }
            5 => {
                let (count, (body, effect)) = (self.pick(4), self.sequence(lanes, depth, 3));
                (format!("repeat {count} {{ {body} }}"), Rc::new(move |s| (0..count).for_each(|_| effect(s))))
            }
            6 => {
                let (i, (body, effect)) = (self.fresh("i"), self.sequence(lanes, depth, 3));
                self.cells += &format!(
                    "{i} = std_reg(2); {i}_first = std_slice(8, 2); {i}_less = std_sub(2); {i}_any = std_neq(2);\n"
                );
                self.wires += &format!(
                    "{i}_first.in = r{a}.out; {i}_less.left = {i}.out; {i}_less.right = 2'd1; {i}_any.left = {i}.out;\n"
                );
                let step = format!("invoke {i}(in = {i}_less.out)();");
                let body = [
                    format!("{step} {body}"),
                    format!("{body} {step}"),
                    format!("par {{ seq {{ {body} }} {step} }}"),
                ];
                let text = format!(
                    "seq {{ invoke {i}(in = {i}_first.out)(); while {i}_any.out {{ {} }} }}",
                    body[self.pick(3)]
                );
                (text, Rc::new(move |s| (0..s.registers[a] % 4).for_each(|_| effect(s))))
            }
            // A register that only holds a copy, whose original may change before it is read.
            7 | 8 => {
                let (t, d, (body, effect)) =
                    (self.fresh("t"), self.register(lanes), self.sequence(lanes, depth, 3));
                self.cells += &format!("{t} = std_reg(8);\n");
                let text =
                    format!("seq {{ invoke {t}(in = r{a}.out)(); {body} invoke r{d}(in = {t}.out)(); }}");
                let restore = move |s: &mut State| {
                    let saved = s.registers[a];
                    effect(s);
                    s.registers[d] = saved;
                };
                (text, Rc::new(restore))
            }
            _ => {
                let (body, effect) = self.sequence(lanes, depth, 8);
                (format!("seq {{ {body} }}"), effect)
            }
        }
    }

    fn sequence(&mut self, lanes: &[usize], depth: u32, most: usize) -> (String, Effect) {
        let (texts, effects): (Vec<_>, Vec<_>) =
            (0..self.pick(most)).map(|_| self.statement(lanes, depth - 1)).unzip();
        (texts.join("\n"), Rc::new(move |s| effects.iter().for_each(|effect| effect(s))))
    }
}

/// A program, and the words with which its memory `out` ends.
fn program(choices: Vec<u8>) -> (String, Vec<u8>) {
    let mut g =
        Generator { choices: choices.into_iter(), cells: String::new(), wires: String::new(), names: 0 };
    let (mut state, mut control, lanes) = (State::default(), String::new(), (0..LANES).collect_vec());
    for l in 0..LANES {
        g.cells += &format!(
            "add{l} = std_add(8); lt{l} = std_lt(8); mul{l} = std_mult_pipe(8); div{l} = std_div_pipe(8);\n"
        );
        g.cells += &format!(
            "m{l} = comb_mem_d1(8, 2, 1); f{l} = callee(); r{} = std_reg(8); r{} = std_reg(8);\n",
            2 * l,
            2 * l + 1
        );
    }
    for (r, value) in state.registers.iter_mut().enumerate() {
        *value = g.pick(256) as u8;
        control += &format!("invoke r{r}(in = 8'd{value})();\n");
    }
    for (text, effect) in (0..4).map(|_| g.statement(&lanes, 3)).collect_vec() {
        control += &(text + "\n");
        effect(&mut state);
    }
    control.extend((0..2 * LANES).map(|r| format!("invoke out(addr0 = 3'd{r}, write_data = r{r}.out)();\n")));
    let Generator { cells, wires, .. } = g;
    let main = format!(
        "component main() -> () {{ cells {{ @external out = comb_mem_d1(8, 6, 3); {cells} }} wires {{ {wires} }} control {{ {control} }} }}"
    );
    (format!("{CALLEE}\n{main}"), state.registers.to_vec())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: crate::count(16), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn the_lowering_keeps_the_meaning(choices in proptest::collection::vec(any::<u8>(), 600)) {
        let (text, expected) = program(choices);
        let data = r#"{"out": {"data": [0, 0, 0, 0, 0, 0], "format": {"numeric_type": "bitnum"}}}"#;
        // The loops are for pipelining; of these programs, `--goal area` changes more than `speed` does.
        for lowering in LOWERINGS.into_iter().filter(|&goal| goal != Some(Goal::Speed)) {
            let report = run(&text, data, lowering).map_or_else(|error| error.to_string(), |it| it.report);
            assert!(report.contains(&format!("\"out\": {expected:?}")), "expected {expected:?}, found {report}\n{lowering:?}\n{text}");
        }
    }
}
