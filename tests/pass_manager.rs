//! The pass manager, the rewriter and cloning, as a pass author meets them.

use gatewright::dialects::comb::{Add, Logic};
use gatewright::dialects::hw::{self, InstanceGraph};
use gatewright::ir::clone::{Excerpt, Mapping, Outside};
use gatewright::ir::pass::*;
use gatewright::ir::rewrite::{Pattern, Patterns};
use gatewright::ir::{Body, Builder, Design, Diagnostic, Op, Result, Type, passes};
use std::sync::{Arc, Mutex};

const TWO_MODULES: &str = "
hw.module private @leaf(in %a: i8, out b: i8) {
  %0 = comb.add %a, %a : i8
  %1 = comb.add %a, %a : i8
  %2 = comb.xor %0, %1 : i8
  hw.output %2 : i8
}
hw.module @top(in %a: i8, out b: i8) {
  %b = hw.instance \"leaf\" @leaf(a: %a: i8) -> (b: i8)
  hw.output %b : i8
}";

fn parse(text: &str) -> Design {
    Design::parse(gatewright::registry(), "in.mlir", text).unwrap()
}

fn module(design: &Design, name: &str) -> Op {
    design.lookup(name.into()).unwrap().id()
}

fn manager(passes: impl IntoIterator<Item = Pass>) -> PassManager {
    let mut manager = PassManager::new();
    passes.into_iter().for_each(|pass| _ = manager.set_nesting(Nesting::Implicit).add(pass).unwrap());
    manager
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl Shared {
    fn say(&self, text: &str) {
        self.0.lock().unwrap().extend(format!("{text};").bytes());
    }

    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl std::io::Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Instrumentation for Shared {
    fn needs_design(&self) -> bool {
        true
    }

    fn before_pipeline(&self, pipeline: &Pipeline, _: Target) {
        self.say(&format!("enter {}", pipeline.anchor()));
    }

    fn after_pass(&self, event: &mut PassEvent) -> Result<()> {
        self.say(&format!("{} {}", event.pass.name(), event.changed));
        Ok(())
    }

    fn after_failure(&self, event: &mut PassEvent, error: Diagnostic) -> Diagnostic {
        self.say(&format!("{} failed", event.pass.name()));
        error
    }

    fn after_analysis(&self, name: &'static str) {
        self.say(name);
    }
}

#[test]
fn nesting_is_explicit_unless_asked_for() {
    let lower = gatewright::dialects::seq::passes::lower_fifo;
    let mut pipeline = Pipeline::new(Anchor::Design);
    assert!(
        pipeline
            .add(lower())
            .err()
            .unwrap()
            .message()
            .contains("runs on `hw.module`, not on `builtin.module`")
    );
    pipeline
        .set_nesting(Nesting::Implicit)
        .add(lower())
        .unwrap()
        .add(lower())
        .unwrap()
        .add(passes::cse())
        .unwrap();
    pipeline.nest(Anchor::Any).unwrap().add(passes::dce()).unwrap();
    assert_eq!(pipeline.to_string(), "builtin.module(hw.module(lower-seq-fifo,lower-seq-fifo),cse,any(dce))");
    assert_eq!(
        (pipeline.len(), pipeline.passes().len(), pipeline.dependent_dialects()),
        (3, 4, vec!["comb", "verif"])
    );
    pipeline.clear();
    assert!(pipeline.is_empty());
}

#[test]
fn a_pipeline_needs_the_right_anchor_and_its_dialects() {
    let mut design = parse(TWO_MODULES);
    let error = PassManager::from(Pipeline::new(Anchor::Unit("hw.module"))).run(&mut design).unwrap_err();
    assert_eq!(error.message(), "a pipeline on `hw.module` cannot run on a design");
    let error = manager([passes::cse().depends_on("toy")]).run(&mut design).unwrap_err();
    assert_eq!(error.message(), "the pass `cse` needs the dialect `toy`, which is not registered");
}

struct OpCount(usize);

impl BodyAnalysis for OpCount {
    fn compute(body: &Body) -> Result<Self> {
        Ok(Self(body.walk().count()))
    }
}

#[test]
fn an_analysis_lasts_until_a_change_that_does_not_preserve_it() {
    let seen = Shared::default();
    let log = seen.clone();
    let look = Pass::on_body("look", "", move |body, cx| {
        cx.analysis::<OpCount>(body).map(|count| log.say(&count.0.to_string()))
    });
    let grow = |preserves: bool| {
        Pass::on_body("grow", "", move |body, cx| {
            Builder::at_end(body).int(1, 0);
            preserves.then(|| cx.preserve::<OpCount>());
            Ok(())
        })
    };
    let mut manager = manager([look.clone(), look.clone(), grow(true), look.clone(), grow(false), look]);
    manager.run(&mut parse("hw.module @m() {}")).unwrap();
    assert_eq!(seen.text(), "1;1;1;3;");
    assert!(manager.profile().timing(Layout::List).contains("(analysis) OpCount"));
}

#[test]
fn a_nested_pass_reads_its_parents_analysis_and_facts() {
    let prepare = Pass::on_design("prepare", "", |design, cx| {
        cx.facts_mut().insert("a fact");
        cx.analysis::<InstanceGraph>(design).map(drop)
    });
    let report = Pass::on_body("report", "", |_, cx| {
        let is_root = cx.parent_analysis::<InstanceGraph>().map(|graph| graph.is_root(cx.unit().id()));
        let warning = cx.unit().loc().warning(format!("{is_root:?} {:?}", cx.facts().get::<&str>()));
        cx.warn(warning);
        Ok(())
    });
    let mut manager = manager([prepare, report.clone(), passes::cse(), report]);
    manager.run(&mut parse(TWO_MODULES)).unwrap();
    let warnings = Vec::from_iter(
        manager.take_warnings().iter().map(|warning| warning.message().replace(" Some(\"a fact\")", "")),
    );
    assert_eq!(warnings, ["Some(false)", "Some(true)", "None", "None"]);
}

#[test]
fn a_nested_pass_publishes_a_fact_of_its_unit() {
    #[derive(Debug, PartialEq)]
    struct Size(usize);

    let measure = Pass::on_body("measure", "", |body, cx| {
        cx.publish(Size(body.walk().count()));
        Ok(())
    });
    let report = Pass::on_body("report", "", |_, cx| {
        let leaf = cx.scope().lookup("leaf".into()).unwrap().id();
        let (own, of_leaf) = (cx.published::<Size>(), cx.facts().of_unit::<Size>(leaf));
        let warning = cx.unit().loc().warning(format!("{own:?} {of_leaf:?}"));
        cx.warn(warning);
        Ok(())
    });
    let mut manager = PassManager::new();
    let first = [report.clone(), measure.clone(), report.clone()];
    let second = [passes::cse(), report, measure];
    for passes in [first, second] {
        let nested = manager.nest(Anchor::Unit("hw.module")).unwrap();
        passes.into_iter().for_each(|pass| _ = nested.add(pass).unwrap());
    }
    let mut design = parse(TWO_MODULES);
    manager.run(&mut design).unwrap();

    let warnings = manager.take_warnings();
    let in_first = ["None None", "Some(Size(4)) None", "None None", "Some(Size(2)) None"];
    let in_second = ["Some(Size(4)) Some(Size(4))", "Some(Size(2)) Some(Size(4))"];
    assert_eq!(
        Vec::from_iter(warnings.iter().map(Diagnostic::message)),
        [&in_first[..], &in_second].concat()
    );
    assert_eq!(manager.facts().of_unit(module(&design, "leaf")), Some(&Size(3)));
    assert_eq!(manager.facts().get::<Size>(), None);
}

#[test]
fn hooks_see_every_step() {
    let (log, mut pipeline) = (
        Shared::default(),
        Pipeline::parse(&gatewright::registry(), "hw.module(cse),check-comb-loops").unwrap(),
    );
    pipeline.add(Pass::on_design("refuse", "", |_, _| Err(Diagnostic::new("no")))).unwrap();
    assert!(PassManager::from(pipeline).instrument(log.clone()).run(&mut parse(TWO_MODULES)).is_err());
    let expected = "enter builtin.module;enter hw.module;cse true;enter hw.module;cse false;InstanceGraph;check-comb-loops false;refuse failed;";
    assert_eq!(log.text(), expected);
}

#[test]
fn diagnostics_do_not_depend_on_threads() {
    let text: String = (0..200)
        .map(|index| format!("hw.module @m{index}() {{ {} }}\n", "hw.constant true\n".repeat(index % 17)))
        .collect();
    let noisy = Pass::on_body("noisy", "", |_, cx| {
        let name = cx.unit().symbol().unwrap();
        let warning = cx.unit().loc().warning(name.as_str());
        cx.warn(warning);
        if name.ends_with('7') && name.len() > 3 { Err(cx.unit().error(name)) } else { Ok(()) }
    });
    for threads in [1, 4] {
        let (mut manager, pool) =
            (manager([noisy.clone()]), rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
        assert_eq!(
            pool.install(|| manager.run(&mut parse(&text))).unwrap_err().message(),
            "`hw.module` m107"
        );
        let warnings = manager.take_warnings();
        assert!(
            warnings.iter().map(|warning| warning.message()).eq((0..=107).map(|index| format!("m{index}")))
        );
    }
}

fn break_add() -> Pass {
    Pass::on_body("break-add", "", |body, _| {
        for (op, _) in body.all::<Add>() {
            let dangling = body.back_edge(Type::int(8));
            body.set_operand(op, 1, dangling);
        }
        Ok(())
    })
}

#[test]
fn invalid_ir_is_blamed_on_the_pass_and_the_op() {
    let error = manager([break_add()]).run(&mut parse(TWO_MODULES)).unwrap_err().to_string();
    assert!(
        error.contains("`comb.add` has as operand 1 a back edge that was never resolved")
            && error.contains("in.mlir:3:8"),
        "{error}"
    );
    assert!(error.contains("the IR is invalid after the pass `break-add` on `@leaf`"), "{error}");
    assert!(manager([break_add()]).set_verify(false).run(&mut parse(TWO_MODULES)).is_ok());
}

#[test]
fn a_reproducer_replays_a_panic() {
    let crash =
        Pass::on_body(
            "crash",
            "",
            |body, _| if body.all::<Add>().len() == 1 { panic!("one adder") } else { Ok(()) },
        );
    let mut registry = gatewright::registry();
    registry.add_pass(crash.clone());
    for (kind, pipeline, adders) in [
        (ReproducerKind::Full, "builtin.module(cse,crash)", 2),
        (ReproducerKind::Local, "builtin.module(hw.module(crash))", 1),
    ] {
        let written = Shared::default();
        let error = manager([passes::cse(), crash.clone()])
            .instrument(Reproducer::to_writer(written.clone(), kind))
            .run(&mut parse(TWO_MODULES));
        assert_eq!(error.unwrap_err().message(), "a pass panicked: one adder");
        let mut design = Design::parse(registry.clone(), "reproducer.mlir", written.text()).unwrap();
        let mut replay = PassManager::from(Reproducer::take_pipeline(&mut design).unwrap());
        assert_eq!((&*replay.to_string(), written.text().matches("comb.add").count()), (pipeline, adders));
        assert_eq!(replay.run(&mut design).unwrap_err().message(), "a pass panicked: one adder");
    }
}

#[test]
fn patterns_that_go_wrong_are_named() {
    let failure = |pattern: Pattern| {
        let mut design = parse(TWO_MODULES);
        let leaf = module(&design, "leaf");
        Patterns::from_iter([pattern]).apply(design.body_mut(leaf).0).unwrap_err().to_string()
    };
    let erase = failure(Pattern::new("eager", Some(<Add as gatewright::ir::OpKind>::def()), |r, op| {
        r.erase(op).map(|()| true)
    }));
    assert!(
        erase.contains("`comb.add` cannot be erased while its result is used")
            && erase.contains("in the pattern `eager`"),
        "{erase}"
    );
    let narrow = failure(Pattern::fold("narrow", |r, _: Add| Some(r.int(4, 0))));
    assert!(narrow.contains("has type `i8`, but is replaced by a value of type `i4`"), "{narrow}");
    let endless = failure(Pattern::fold("again", |r, add: Add| Some(r.value(add))));
    assert!(endless.contains("is rewritten without end, last by the pattern `again`"), "{endless}");
}

const CYCLES: &str = "
hw.module private @pass(in %a: i8, out b: i8) { hw.output %a : i8 }
hw.module @source(in %clock: !seq.clock, in %x: i8, in %unused: i8, in %at: i1) {
  %word = seq.compreg %word, %clock : i8
  %first = seq.compreg %looped, %clock : i8
  %second = seq.compreg %first, %clock : i8
  %looped = hw.instance \"pass\" @pass(a: %second: i8) -> (b: i8)
  %memory = seq.firmem 0, 1, undefined, port_order : <2 x 8>
  %read = seq.firmem.read_port %memory[%at], clock %clock : <2 x 8>
  %sum = comb.add %read, %x : i8
  seq.firmem.write_port %memory[%at] = %sum, clock %clock : <2 x 8>
}";

/// The kinds of op in the cone of a value once it is cloned into a new module, and its inputs.
fn cloned_cone(root: &str, boundary: &str) -> (Vec<&'static str>, Vec<&'static str>) {
    let mut design = parse(CYCLES);
    let source = design.body(module(&design, "source"));
    let root = source
        .walk()
        .flat_map(|op| op.results())
        .find(|&value| source.name(value) == Some(root.into()))
        .unwrap();
    let cone = Excerpt::of_cone(source, &[root], |value| source.name(value) == Some(boundary.into()));
    let mut body = Body::new();
    let refused =
        cone.paste(&mut Builder::at_end(&mut body), &mut Mapping::default(), Outside::Error).unwrap_err();
    assert!(
        refused.message().ends_with("is used by cloned ops, but neither cloned nor mapped")
            && body.walk().count() == 0
    );
    cone.paste(&mut Builder::at_end(&mut body), &mut Mapping::default(), Outside::Port).unwrap();
    let kinds = body.walk().map(|op| op.name()).collect();
    let ports = Vec::from_iter(
        body.arguments(body.entry())
            .iter()
            .map(|&value| hw::Port::input(body.name(value).unwrap(), body.ty(value))),
    );
    Builder::at_end(&mut body).build(hw::Output { values: Default::default() });
    hw::add_module(&mut design, "copy".into(), &ports, body, Default::default());
    design.verify().unwrap();
    (kinds, ports.iter().map(|port| port.name.as_str()).collect())
}

#[test]
fn cycles_clone_whole() {
    assert_eq!(cloned_cone("word", ""), (vec!["seq.compreg"], vec!["clock"]));
    assert_eq!(cloned_cone("second", ""), (vec!["seq.compreg", "seq.compreg", "hw.instance"], vec!["clock"]));
    assert_eq!(
        cloned_cone("second", "looped"),
        (vec!["seq.compreg", "seq.compreg"], vec!["looped", "clock"])
    );
    let memory = vec!["seq.firmem", "seq.firmem.read_port", "comb.add", "seq.firmem.write_port"];
    assert_eq!(cloned_cone("read", ""), (memory, vec!["at", "clock", "x"]));
}

#[test]
fn a_clone_within_a_module_feeds_itself_and_keeps_its_regions() {
    let mut design = parse(
        "hw.module @m(in %clock: !seq.clock, in %c: i1) {
        %word = seq.compreg %word, %clock : i8
        sv.always posedge %c { %0 = comb.add %word, %word : i8  sv.write \"%d\"(%0) : i8 }
    }",
    );
    let m = module(&design, "m");
    let (body, _) = design.body_mut(m);
    let excerpt = Excerpt::of_block(body, body.entry());
    excerpt.paste(&mut Builder::at_end(body), &mut Mapping::default(), Outside::Keep).unwrap();
    let copy = design.clone_unit(m, "copy".into());
    design.verify().unwrap();
    let text = design.unit(copy).unwrap().print(Default::default());
    assert!(
        text.contains("%word_0 = seq.compreg name \"word\" %word_0, %clock")
            && text.contains("%1 = comb.add %word_0, %word_0"),
        "{text}"
    );
}
