//! Keeps the manual true: the reference is generated from the definitions, and the README's
//! commands are run. `INSTA_UPDATE=always cargo test` rewrites the reference.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn cell(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace('|', "\\|")
        .replace("[`", "`")
        .replace("`]", "`")
}

fn reference() -> Result<String, std::fmt::Error> {
    let registry = gatewright::registry();
    let mut text =
        String::from("# Reference\n\nGenerated from the definitions by `tests/docs.rs`.\n\n## Passes\n\n");
    text += "| Pass | Runs on | Does |\n|---|---|---|\n";
    for pass in registry.passes() {
        let options = pass
            .options()
            .iter()
            .map(|option| format!(" `{}={}`: {}.", option.name, option.default, option.summary));
        writeln!(
            text,
            "| `{}` | `{}` | {} |",
            pass.name(),
            pass.anchor(),
            cell(&format!("{}.{}", pass.summary(), String::from_iter(options)))
        )?;
    }
    text += "\n## Pipelines\n\n| Pipeline | Does | Stands for |\n|---|---|---|\n";
    for pipeline in registry.pipelines() {
        writeln!(
            text,
            "| `{}` | {}. | `{}` |",
            pipeline.name,
            cell(pipeline.summary),
            pipeline.text.replace(',', ", ")
        )?;
    }
    text += "\n## Ops\n\nIn a syntax, `$x` is an operand or attribute, `{…}` is optional, and `%attrs` is the dictionary of other attributes.\n";
    for dialect in registry.dialects() {
        writeln!(text, "\n### {}\n\n| Op | Is | Syntax |\n|---|---|---|", dialect.name())?;
        for def in dialect.op_defs() {
            let syntax =
                def.template().map_or("As in CIRCT".to_owned(), |template| format!("`{}`", cell(template)));
            writeln!(text, "| `{}` | {} | {syntax} |", def.name(), cell(def.doc()))?;
        }
    }
    Ok(text)
}

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference.md");
    if env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::write(&path, reference().unwrap()).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == reference().unwrap(), "docs/reference.md is out of date");
}

#[test]
fn the_commands_of_the_readme_work() {
    let (scratch, examples) =
        (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/"));
    let lines = include_str!("../README.md").lines();
    let commands: Vec<&str> = lines
        .filter_map(|line| line.strip_prefix("gatewright ").or(line.strip_prefix("cargo run --release -- ")))
        .collect();
    assert!(commands.len() > 3);
    for command in commands {
        let words = shlex::split(command).unwrap().into_iter().map(|word| {
            word.strip_prefix("examples/").map_or(word.clone(), |name| format!("{examples}{name}"))
        });
        let output = Command::new(env!("CARGO_BIN_EXE_gatewright"))
            .args(words)
            .current_dir(scratch.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "`{command}`: {}", String::from_utf8_lossy(&output.stderr));
    }
}
