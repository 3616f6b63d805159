//! The `emit` dialect: files and fragments of text beside the modules.

use gatewright_ir::{Attr, AttrField, Dialect, Ident, OpRef, SymbolName, SymbolRef, ensure, ident, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("emit").ops(ops()).complete()
}

ops! {
    fn ops;

    /// A file with the text of the ops that it holds.
    File = "emit.file" () [path: Ident = "file_name", name: Option<SymbolName> = "sym_name"]
        .format("$path {sym $name} %region %attrs").region();

    /// Text that comes before each module that names it in `emit.fragments`.
    Fragment = "emit.fragment" () [name: SymbolName = "sym_name"].format("$name %region %attrs").region();

    /// Text as it stands.
    Verbatim = "emit.verbatim" () [text: Ident = "text"].format("$text %attrs");

    /// Puts a module, or another top-level op, in a file.
    Ref = "emit.ref" () [target: SymbolRef = "target"].format("$target %attrs").verify(|op, scope| {
        let name = op.view::<Ref>().target.0;
        let target = scope.lookup(name).ok_or_else(|| op.error(format!("names `@{name}`, which is not defined")))?;
        ensure!(!target.is::<File>(), op, "names `@{name}`, which is a file of its own");
        Ok(())
    });

    /// A file that lists the paths of other files.
    FileList = "emit.file_list" () [path: Ident = "file_name", files: Vec<SymbolRef> = "files", name: Option<SymbolName> = "sym_name"]
        .format("$path, $files {sym $name} %attrs").verify(|op, scope| {
            for SymbolRef(name) in op.view::<FileList>().files {
                ensure!(scope.lookup(name).is_some_and(OpRef::is::<File>), op, "names `@{name}`, which is no `emit.file`");
            }
            Ok(())
        });
}

/// The fragments that a module needs before it.
pub fn fragments(module: OpRef) -> Vec<SymbolRef> {
    let listed: Option<Attr> = module.attr(ident!("emit.fragments"));
    Vec::from_attr(listed).unwrap_or_default()
}
