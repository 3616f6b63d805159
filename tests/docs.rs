//! Keeps the manual true: the reference is generated from the definitions, and all that it lists has a test.
//! Links are followed, and the README's first command is run. `INSTA_UPDATE=always cargo test`
//! rewrites the reference. The shell sessions of the manual run in `tools/manual.rs`.

use std::collections::HashSet;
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

/// The targets of a page's links, but for those to other sites.
fn links(page: &str) -> impl Iterator<Item = &str> {
    let prose = page.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let targets = prose.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.starts_with("https:"))
}

/// The name by which a link refers to a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|found| found == "md")));
    let listed = Vec::from_iter(links(include_str!("../README.md")).map(|link| root.join(link)));
    for page in &pages {
        assert!(listed.contains(page), "the README does not list {}", page.display());
    }

    pages.push(root.join("README.md"));
    let mut broken = Vec::new();
    for page in &pages {
        for link in links(&fs::read_to_string(page).unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !target.exists() || !heading.is_empty() && !has_heading() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_first_command_of_the_readme_prints_verilog() {
    let command = include_str!("../README.md").lines().find(|line| line.starts_with("cargo run")).unwrap();
    let (_, arguments) = command.split_once(" -- ").unwrap();
    let mut gatewright = Command::new(env!("CARGO_BIN_EXE_gatewright"));
    let output =
        gatewright.args(arguments.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("endmodule"));
}

/// The text of every file in a folder, at any depth.
fn texts(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { texts(&path) } else { Vec::from_iter(fs::read_to_string(path)) })
        .collect()
}

#[test]
fn every_op_and_pass_is_named_in_a_test() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let text = [texts(&root.join("tests")), texts(&root.join("examples"))].concat().join("\n");
    let words: HashSet<&str> = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).collect();

    let registry = gatewright::registry();
    let ops = registry.dialects().flat_map(|dialect| dialect.op_defs()).map(|def| def.name());
    let passes = registry.passes().map(|pass| pass.name());
    let untested = Vec::from_iter(ops.chain(passes).filter(|name| !words.contains(name)));
    assert!(untested.is_empty(), "no test names {untested:?}");
}
