//! Every canonicalization rule, alone, against evaluation: for all inputs and constants at small
//! widths, and for seeded ones at 63, 64, 65 and 200 bits. A rule that no case triggers fails.
//!
//! A case in `cases.txt` is ops that define `%r`, with `;` between them. In it `iW` has the width
//! under test, `iD` twice that, and `iP` and `iE` one more than those. `%x`, `%y`, `%z` and the bits `%s`, `%t` are
//! inputs; `%c`, `%d` and the bit `%k` are constants. A case that uses `%clk` is simulated.

use gatewright::dialects::hw;
use gatewright::dialects::word::Meaning;
use gatewright::ir::rewrite::{Pattern, Patterns};
use gatewright::ir::{Bits, Body, Builder, Design, Op, Registry, Type, Value};
use gatewright::sim::{Engine, Options, Simulator};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

struct Seeded(u64);

impl Seeded {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ self.0 >> 29
    }

    /// Rules trigger on corners, so half of all values are corners.
    fn bits(&mut self, width: u32, round: usize) -> Bits {
        let one = Bits::from_u64(width, 1);
        match if round < 6 { round as u64 } else { self.word() % 12 } {
            0 => Bits::zero(width),
            1 => Bits::ones(width),
            2 => one,
            3 => one.shl(width - 1),
            4 => Bits::from_u64(width, self.word() % u64::from(width + 2)),
            5 => one.shl(self.word() as u32 % width),
            _ => Bits::from_words(width, std::iter::repeat_with(|| self.word())),
        }
    }

    /// Every assignment to values of these widths if there are few, or else `count` seeded ones.
    fn assignments(&mut self, widths: &[u32], count: usize) -> Vec<Vec<Bits>> {
        let total: u32 = widths.iter().sum();
        if total > 12 {
            return (0..count)
                .map(|round| widths.iter().map(|&width| self.bits(width, round)).collect())
                .collect();
        }
        let split = |all: Bits| {
            widths
                .iter()
                .scan(0, |low, &width| Some(all.extract(std::mem::replace(low, *low + width), width)))
                .collect()
        };
        (0..1 << total).map(|all| split(Bits::from_u64(total, all))).collect()
    }
}

fn mentions(case: &str, name: &str) -> bool {
    case.split(|c: char| !c.is_alphanumeric() && c != '%').any(|word| word == name)
}

/// The module of a case, whose one output is the packed bits of `%r`.
fn build(registry: &Arc<Registry>, case: &str, width: u32, constants: &[(&str, &Bits)]) -> (Design, Op) {
    let inputs =
        [("%clk", "!seq.clock"), ("%x", "iW"), ("%y", "iW"), ("%z", "iW"), ("%s", "i1"), ("%t", "i1")];
    let inputs: Vec<_> = inputs
        .iter()
        .filter(|input| mentions(case, input.0))
        .map(|(name, ty)| format!("in {name}: {ty}"))
        .collect();
    let constants: String = constants
        .iter()
        .map(|(name, bits)| format!("{name} = hw.constant {bits} : i{}\n", bits.width()))
        .collect();
    let fixed = "%zero = hw.constant 0 : iW\n%one = hw.constant 1 : iW\n%ones = hw.constant -1 : iW\n%true = hw.constant true";
    let text = format!(
        "hw.module @m({}) {{\n{fixed}\n{constants}{}\n}}",
        inputs.join(", "),
        case.replace(';', "\n")
    );
    let widths = [("iW", width), ("iD", 2 * width), ("iP", width + 1), ("iE", 2 * width + 1)];
    let text = widths.iter().fold(text, |text, (name, width)| text.replace(name, &format!("i{width}")));
    let mut design =
        Design::parse(registry.clone(), "case", text.replace("x W", &format!("x {width}"))).unwrap();
    let module = design.units().next().unwrap().op.id();
    let (body, _) = design.body_mut(module);
    let input =
        body.walk().flat_map(|op| op.results()).find(|&value| body.name(value) == Some("r".into())).unwrap();
    let (ty, output) = (Type::int(body.ty(input).width().unwrap()), body.last_op(body.entry()).unwrap().id());
    let packed = if body.ty(input) == ty {
        input
    } else {
        Builder::at_end(body).value_typed(hw::Bitcast { input }, ty)
    };
    body.set_operands(output, &[packed]);
    let ports: Vec<_> = hw::ports(design.top().op(module)).chain([hw::Port::output("r", ty)]).collect();
    hw::set_ports(design.top_mut(), module, &ports);
    (design, module)
}

fn evaluate(body: &Body, value: Value, known: &mut HashMap<Value, Bits>) -> Bits {
    if let Some(bits) = known.get(&value) {
        return bits.clone();
    }
    let op = body.definer(value).unwrap();
    let operands: Vec<Bits> = op.operands().iter().map(|&operand| evaluate(body, operand, known)).collect();
    Meaning::of(op).unwrap().evaluate(op, op.result_index(value).unwrap(), operands).unwrap()
}

/// The output for each row of inputs; for a clocked case, before and after each edge.
fn behaviour(design: &Design, module: Op, rows: &[Vec<Bits>], is_clocked: bool) -> Vec<Bits> {
    let body = design.body(module);
    if !is_clocked {
        let known =
            |row: &Vec<Bits>| body.arguments(body.entry()).iter().copied().zip(row.iter().cloned()).collect();
        return rows.iter().map(|row| evaluate(body, hw::output_values(body)[0], &mut known(row))).collect();
    }
    let options = Options::new(Engine::Interpreter);
    let mut simulator = Simulator::new(design, &options).unwrap();
    let cycle = |row: &Vec<Bits>| {
        row.iter().enumerate().for_each(|(index, bits)| simulator.set_input(index + 1, bits).unwrap());
        let before = simulator.output(0);
        simulator.rise();
        let after = simulator.output(0);
        simulator.fall().unwrap();
        [before, after]
    };
    rows.iter().flat_map(cycle).collect()
}

fn label(pattern: &Pattern) -> String {
    format!("{} of {}", pattern.name(), pattern.root().map_or("any op", |def| def.name()))
}

/// Returns the rules that some case triggered.
fn check_at(width: u32) -> BTreeSet<String> {
    let registry = Arc::new(gatewright::registry());
    let is_hardware = |pattern: &&Pattern| pattern.root().is_none_or(|def| def.dialect() != "calyx");
    let rules: Vec<_> = registry
        .patterns()
        .filter(is_hardware)
        .map(|rule| (rule, Patterns::from_iter([rule.clone()])))
        .collect();
    let (mut seeded, mut triggered) = (Seeded(width.into()), BTreeSet::new());
    for case in include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let used = |all: &[(&'static str, u32)]| -> (Vec<&str>, Vec<u32>) {
            all.iter().filter(|entry| mentions(case, entry.0)).copied().unzip()
        };
        let (names, widths) = used(&[("%c", width), ("%d", width), ("%k", 1)]);
        let rows = seeded
            .assignments(&used(&[("%x", width), ("%y", width), ("%z", width), ("%s", 1), ("%t", 1)]).1, 24);
        for values in seeded.assignments(&widths, 14) {
            let (before, module) =
                build(&registry, case, width, &Vec::from_iter(names.iter().copied().zip(&values)));
            let expected = behaviour(&before, module, &rows, mentions(case, "%clk"));
            let is_relevant = |rule: &Pattern| {
                rule.root().is_none_or(|root| before.body(module).walk().any(|op| op.def() == root))
            };
            for (rule, alone) in rules.iter().filter(|(rule, _)| is_relevant(rule)) {
                let mut after = before.clone();
                if !alone.apply(after.body_mut(module).0).unwrap().is_empty() {
                    after.verify().unwrap();
                    assert!(
                        behaviour(&after, module, &rows, mentions(case, "%clk")) == expected,
                        "{} is wrong:\n{before}{after}",
                        label(rule)
                    );
                    triggered.insert(label(rule));
                }
            }
        }
    }
    triggered
}

fn assert_all_triggered(triggered: &BTreeSet<String>) {
    let labels: Vec<String> = gatewright::registry().patterns().map(label).collect();
    let missing: Vec<_> =
        labels.iter().filter(|label| !triggered.contains(*label) && !label.contains(" of calyx.")).collect();
    assert!(missing.is_empty(), "no case triggers {missing:#?}");
}

#[test]
fn every_rule_holds_at_small_widths() {
    assert_all_triggered(&[1, 2, 3].into_iter().flat_map(check_at).collect());
}

#[test]
fn every_rule_holds_around_a_word() {
    [63, 64, 65].map(check_at).iter().for_each(assert_all_triggered);
}

#[test]
fn every_rule_holds_at_200_bits() {
    assert_all_triggered(&check_at(200));
}
