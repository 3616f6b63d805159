//! System tasks and assertions.

use super::{Edge, continuous, procedural};
use crate::family::families;
use crate::hw::{BIT, INT, REFERENCE};
use gatewright_ir::{Constraint, Ident, OpDef, Value, Values, keywords, ops};

const ANY: Constraint = Constraint::ANY;

const fn task(def: OpDef) -> OpDef {
    def.verify(procedural)
}

const fn message(def: OpDef) -> OpDef {
    task(def).format("{$message}{($arguments) : %type(arguments)} %attrs")
}

const fn fatal(def: OpDef) -> OpDef {
    task(def).format("$verbosity{, $message}{($arguments) : %type(arguments)} %attrs")
}

const fn immediate(def: OpDef) -> OpDef {
    task(def)
        .format("$cond, $timing {label $label} {message $message}{($arguments) : %type(arguments)} %attrs")
}

const fn concurrent(def: OpDef) -> OpDef {
    def.format(
        "$edge $clock, $cond {label $label} {message $message}{($arguments) : %type(arguments)} %attrs",
    )
}

const fn property(def: OpDef) -> OpDef {
    def.format("$property {on $edge $clock} {disable_iff $disable} {label $label} %attrs : %type(property)")
        .segmented()
}

pub(super) fn ops() -> Vec<&'static OpDef> {
    [tasks(), messages(), elaboration_messages(), immediates(), concurrents(), properties()].concat()
}

ops! {
    fn tasks;

    /// `$write`
    Write = "sv.write" (arguments: Values as ANY) [format: Ident = "format_string"]: task
        .format("$format %attrs{($arguments) : %type(arguments)}");
    /// `$fwrite`
    Fwrite = "sv.fwrite" (file: Value as INT, arguments: Values as ANY) [format: Ident = "format_string"]: task
        .format("$file, $format %attrs{($arguments) : %type(arguments)}");
    /// `$fflush`
    Fflush = "sv.fflush" (file: Option<Value> as INT) []: task.format("{fd $file} %attrs");
    /// `$fclose`
    Fclose = "sv.fclose" (file: Value as INT) []: task.format("$file %attrs");
    /// `$finish`
    Finish = "sv.finish" () [verbosity: Option<u8> = "verbosity"]: task.format("{$verbosity} %attrs");
    /// `$stop`
    Stop = "sv.stop" () [verbosity: Option<u8> = "verbosity"]: task.format("{$verbosity} %attrs");
    /// `$exit`
    Exit = "sv.exit" () []: task.format("%attrs");
    /// `$readmemb` or `$readmemh`
    ReadMem = "sv.readmem" (target: Value as REFERENCE) [file: Ident = "filename", radix: Radix = "base"]: task
        .format("$target, $file, $radix %attrs : %type(target)");
    /// `$fatal`, in a process.
    Fatal = "sv.fatal.procedural" (arguments: Values as ANY) [verbosity: u8 = "verbosity", message: Option<Ident> = "message"]: fatal;
    /// `$fatal`, during elaboration.
    ElaborationFatal = "sv.fatal" (arguments: Values as ANY) [verbosity: u8 = "verbosity", message: Option<Ident> = "message"]: fatal
        .verify(continuous);
}

const fn elaboration_message(def: OpDef) -> OpDef {
    message(def).verify(continuous)
}

families! {
    messages:
        /// `$error`, in a process.
        Error = "sv.error.procedural",
        /// `$warning`, in a process.
        Warning = "sv.warning.procedural",
        /// `$info`, in a process.
        Info = "sv.info.procedural"
        => (arguments: Values as ANY) [message: Option<Ident> = "message"]: message;
    elaboration_messages:
        /// `$error`, during elaboration.
        ElaborationError = "sv.error",
        /// `$warning`, during elaboration.
        ElaborationWarning = "sv.warning",
        /// `$info`, during elaboration.
        ElaborationInfo = "sv.info"
        => (arguments: Values as ANY) [message: Option<Ident> = "message"]: elaboration_message;
    immediates:
        /// An immediate assertion.
        Assert = "sv.assert",
        /// An immediate assumption.
        Assume = "sv.assume",
        /// An immediate cover statement.
        Cover = "sv.cover"
        => (cond: Value as BIT, arguments: Values as ANY)
            [timing: Timing = "defer", label: Option<Ident> = "label", message: Option<Ident> = "message"]: immediate;
    concurrents:
        /// Asserts that a bit is high at each edge.
        ConcurrentAssert = "sv.assert.concurrent",
        /// Assumes that a bit is high at each edge.
        ConcurrentAssume = "sv.assume.concurrent",
        /// Covers a bit's being high at an edge.
        ConcurrentCover = "sv.cover.concurrent"
        => (clock: Value as BIT, cond: Value as BIT, arguments: Values as ANY)
            [edge: Edge = "event", label: Option<Ident> = "label", message: Option<Ident> = "message"]: concurrent;
    properties:
        /// `assert property`
        AssertProperty = "sv.assert_property",
        /// `assume property`
        AssumeProperty = "sv.assume_property",
        /// `cover property`
        CoverProperty = "sv.cover_property"
        => (property: Value as ANY, clock: Option<Value> as BIT, disable: Option<Value> as BIT)
            [edge: Option<Edge> = "event", label: Option<Ident> = "label"]: property;
}

keywords! {
    /// When an immediate assertion reports.
    Timing: 32 { Immediate = "immediate", Observed = "observed", Final = "final" }
}

keywords! {
    /// The digits of a memory file.
    Radix: 32 { Binary = "MemBaseBin", Hex = "MemBaseHex" }
}
