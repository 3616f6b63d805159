//! Running tools in a scratch folder.

use libtest_mimic::Trial;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A folder that is removed when its test ends.
pub(crate) struct Scratch(tempfile::TempDir);

/// A test that needs these programs on the `PATH`.
pub(crate) fn trial(
    name: impl Into<String>,
    tools: &[&str],
    test: impl FnOnce(&Scratch) + Send + 'static,
) -> Trial {
    let installed = |tool: &str| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(tool).is_file())
    };
    let missing: Vec<String> =
        tools.iter().filter(|tool| !installed(tool)).map(|tool| tool.to_string()).collect();
    let ignored = !missing.is_empty() && env::var_os("CI").is_none();
    let trial = Trial::test(name, move || {
        assert!(missing.is_empty(), "not installed: {}", missing.join(", "));
        test(&Scratch(tempfile::tempdir()?));
        Ok(())
    });
    trial.with_ignored_flag(ignored)
}

/// A path within the repository.
pub(crate) fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Scratch {
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a command line, split as a shell would, which must succeed. `gatewright` is the one
    /// that was just built. Returns standard output and then standard error.
    pub(crate) fn run(&self, line: &str) -> String {
        self.fail(line, 0)
    }

    /// The same, for a command that must end with this status.
    pub(crate) fn fail(&self, line: &str, status: i32) -> String {
        let words = shlex::split(line).unwrap();
        let built = Path::new(env!("CARGO_BIN_EXE_gatewright")).parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([built].into_iter().chain(env::split_paths(&path))).unwrap();
        let mut command = Command::new(&words[0]);
        let output = command.args(&words[1..]).env("PATH", path).current_dir(self.0.path()).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "`{line}` printed:\n{printed}");
        printed
    }
}
