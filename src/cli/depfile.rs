//! Dependency rules, as Make and Ninja read them.

use gatewright_ir::Sources;
use std::path::Path;

/// `target: every file that was read`
pub(super) fn rule(target: &Path, sources: &Sources) -> String {
    let files = sources.files().map(|file| file.name()).filter(|name| Path::new(name).is_file());
    let inputs: String = files.map(|name| format!(" {}", escaped(name))).collect();
    format!("{}:{inputs}\n", escaped(&target.to_string_lossy()))
}

fn escaped(path: &str) -> String {
    path.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}
