//! File tests. Each file under `tests/files` that starts with lines `// RUN: ARGUMENTS` is a test:
//! `gatewright ARGUMENTS` runs in the file's folder, with `%s` for the file, and what it prints is
//! compared with the snapshot beside it. `INSTA_UPDATE=always cargo test` writes the snapshots.
//!
//! A line `// -----` divides a file into cases, each of which is run alone, from standard input.

use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let trials = files(&root).into_iter().filter_map(|path| {
        let text = fs::read_to_string(&path).ok().filter(|text| text.starts_with("// RUN:"))?;
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        Some(Trial::test(name, move || {
            check(&path, &text);
            Ok(())
        }))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn check(path: &Path, text: &str) {
    let (folder, file) = (path.parent().unwrap(), path.file_name().unwrap().to_str().unwrap());
    let cases: Vec<&str> = text.split("// -----\n").collect();
    let mut transcript = String::new();
    for line in text.lines().map_while(|line| line.strip_prefix("// RUN:")) {
        transcript += &format!("$ gatewright{}\n", line.replace("%s", file));
        for case in &cases {
            transcript += &run(folder, &line.replace("%s", if cases.len() > 1 { "-" } else { file }), case);
        }
    }
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(file, transcript));
}

fn run(folder: &Path, arguments: &str, input: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gatewright"));
    command.args(shlex::split(arguments).unwrap()).current_dir(folder);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that reads its file closes the pipe unread.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let code = output.status.code().filter(|code| (0..=3).contains(code));
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    match code.unwrap_or_else(|| panic!("`gatewright{arguments}` crashed:\n{printed}")) {
        0 => printed + "\n",
        code => format!("{printed}[exit {code}]\n\n"),
    }
}
