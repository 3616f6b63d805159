//! Runs the shell sessions of the manual, and checks what they print.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines below it are all that
//! it prints. A line of `...` stands for any lines, and `...` within a line for any text. A command must
//! succeed, unless `echo $?` follows it. The block after "Save this as `NAME`:" is written to that file.

use crate::harness::{Scratch, source, trial};
use libtest_mimic::Trial;
use std::fs;

/// The outside tool that a command needs, by a word in it.
const TOOLS: [(&str, &str); 6] = [
    ("die.svg", "dot"),
    ("cocotb", "cocotb-config"),
    ("yosys", "yosys"),
    ("nextpnr-ice40", "nextpnr-ice40"),
    ("icepack", "icepack"),
    ("iverilog", "iverilog"),
];

pub(crate) fn trials() -> Vec<Trial> {
    let pages = ["README.md", "docs/coming-from-pycde.md", "docs/calyx-flow.md"];
    let mut trials = Vec::from_iter(pages.map(|page| trial_of(page, steps(&read(page)))));

    // The reader may skip a section that needs a tool. So each section runs after only those that need none.
    let mut earlier = Vec::new();
    for section in read("docs/tutorial.md").split("\n## ") {
        let own = steps(section);
        if own.iter().any(|step| matches!(step, Step::Run(_))) {
            let title = section.lines().next().unwrap();
            trials.push(trial_of(&format!("tutorial, {title}"), [&earlier[..], &own].concat()));
        }
        if tools(&own).is_empty() {
            earlier.extend(own);
        }
    }
    trials
}

fn read(page: &str) -> String {
    fs::read_to_string(source(page)).unwrap()
}

#[derive(Clone)]
enum Step {
    Save { name: String, text: String },
    Run(Command),
}

#[derive(Clone)]
struct Command {
    line: String,
    prints: Vec<String>,
    status: i32,
}

fn steps(markdown: &str) -> Vec<Step> {
    let parts: Vec<&str> = markdown.split("```").collect();
    let mut steps = Vec::new();
    for pair in parts.chunks_exact(2) {
        let (prose, (language, code)) = (pair[0], pair[1].split_once('\n').unwrap());
        if let Some((_, rest)) = prose.split_once("Save this as `") {
            let (name, _) = rest.split_once('`').unwrap();
            steps.push(Step::Save { name: name.into(), text: code.into() });
        } else if language == "console" {
            steps.extend(commands(code).into_iter().map(Step::Run));
        }
    }
    steps
}

fn commands(session: &str) -> Vec<Command> {
    let mut commands = Vec::<Command>::new();
    let mut lines = session.lines();
    while let Some(line) = lines.next() {
        match line.strip_prefix("$ ") {
            Some("echo $?") => commands.last_mut().unwrap().status = lines.next().unwrap().parse().unwrap(),
            Some(line) => commands.push(Command { line: line.into(), prints: Vec::new(), status: 0 }),
            None => commands.last_mut().unwrap().prints.push(line.into()),
        }
    }
    commands
}

fn tools(steps: &[Step]) -> Vec<&'static str> {
    let is_used = |word| steps.iter().any(|step| matches!(step, Step::Run(run) if run.line.contains(word)));
    TOOLS.into_iter().filter(|&(word, _)| is_used(word)).map(|(_, tool)| tool).collect()
}

fn trial_of(name: &str, steps: Vec<Step>) -> Trial {
    trial(format!("manual: {name}"), &tools(&steps), move |scratch| {
        assert!(!steps.is_empty(), "the page has no session");
        for folder in ["examples", "tests"] {
            scratch.run(&shlex::try_join(["ln", "-s", source(folder).to_str().unwrap(), folder]).unwrap());
        }
        for step in &steps {
            match step {
                Step::Save { name, text } => scratch.write(name, text),
                Step::Run(command) => check(scratch, command),
            }
        }
    })
}

fn check(scratch: &Scratch, Command { line, prints, status }: &Command) {
    let script = format!("exec 2>&1; {line}");
    let printed = scratch.fail(&shlex::try_join(["sh", "-c", &script]).unwrap(), *status);
    assert!(lines_match(prints, &Vec::from_iter(printed.lines())), "`{line}` printed:\n{printed}");
}

fn lines_match(patterns: &[String], lines: &[&str]) -> bool {
    match (patterns, lines) {
        ([gap, rest @ ..], _) if gap == "..." => {
            (0..=lines.len()).any(|skip| lines_match(rest, &lines[skip..]))
        }
        ([pattern, rest @ ..], [line, later @ ..]) => line_matches(pattern, line) && lines_match(rest, later),
        _ => patterns.is_empty() && lines.is_empty(),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).filter_map(|skip| line.get(skip..)).any(|tail| line_matches(rest, tail))
}
