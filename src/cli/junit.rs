//! Results as JUnit XML, which CI servers show.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, Event};
use std::io;

pub(super) struct TestCase {
    /// What it belongs to.
    pub(super) class: String,
    pub(super) name: String,
    /// None if it has passed.
    pub(super) fault: Option<(Fault, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    /// It has been shown wrong.
    Failure,
    /// It has not come to an answer.
    Error,
    /// It does not count either way.
    Skipped,
}

pub(super) fn report(suite: &str, cases: &[TestCase]) -> Vec<u8> {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    write_suite(&mut writer, suite, cases).expect("it goes to memory");
    [writer.into_inner(), b"\n".into()].concat()
}

fn write_suite(writer: &mut Writer<Vec<u8>>, suite: &str, cases: &[TestCase]) -> io::Result<()> {
    let count =
        |kind| cases.iter().filter(|case| matches!(case.fault, Some((fault, _)) if fault == kind)).count();
    let counts = [
        ("tests", cases.len()),
        ("failures", count(Fault::Failure)),
        ("errors", count(Fault::Error)),
        ("skipped", count(Fault::Skipped)),
    ];
    let counts = counts.map(|(name, count)| (name, count.to_string()));
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer
        .create_element("testsuite")
        .with_attribute(("name", &*printable(suite)))
        .with_attributes(counts.iter().map(|(name, count)| (*name, &**count)))
        .write_inner_content(|writer| cases.iter().try_for_each(|case| write_case(writer, case)))
        .map(drop)
}

fn write_case(writer: &mut Writer<Vec<u8>>, case: &TestCase) -> io::Result<()> {
    let (class, name) = (printable(&case.class), printable(&case.name));
    let element =
        writer.create_element("testcase").with_attributes([("classname", &*class), ("name", &*name)]);
    let Some((fault, message)) = &case.fault else { return element.write_empty().map(drop) };
    let tag = match fault {
        Fault::Failure => "failure",
        Fault::Error => "error",
        Fault::Skipped => "skipped",
    };
    let write_fault = |writer: &mut Writer<Vec<u8>>| {
        writer.create_element(tag).with_attribute(("message", &*printable(message))).write_empty().map(drop)
    };
    element.write_inner_content(write_fault).map(drop)
}

/// Text on one line, without the characters that XML has no way to write.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}
