//! The text after a hierarchical path, such as `.request.data[7:4]`.

use gatewright_ir::Ident;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Select {
    /// `.name`
    Member(Ident),
    /// `[2]`
    Element(u64),
    /// `[7:4]`, `[4+:4]` or `[7-:4]`
    Part { base: u64, width: u32, decrement: bool },
}

/// `None` if the text is anything but selects with constants.
pub(super) fn parse(text: &str) -> Option<Vec<Select>> {
    let (mut selects, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (select, after) = match rest.strip_prefix('.').map(str::trim_start) {
            Some(member) => {
                let (name, after) = match member.strip_prefix('\\') {
                    Some(escaped) => escaped.split_once(' ').unwrap_or((escaped, "")),
                    None => member.split_at(member.find(['.', '[', ' ']).unwrap_or(member.len())),
                };
                (Select::Member(name.into()), after)
            }
            None => {
                let (inside, after) = rest.strip_prefix('[')?.split_once(']')?;
                (bracketed(inside)?, after)
            }
        };
        selects.push(select);
        rest = after.trim_start();
    }
    Some(selects)
}

fn bracketed(text: &str) -> Option<Select> {
    let Some((left, right)) = text.split_once(':') else { return number(text).map(Select::Element) };
    let (base, width) = match left.strip_suffix(['+', '-']) {
        Some(base) => (number(base)?, number(right)?),
        None => (number(right)?, number(left)?.checked_sub(number(right)?)?.checked_add(1)?),
    };
    Some(Select::Part { base, width: width.try_into().ok()?, decrement: left.ends_with('-') })
}

/// `12` or `4'hc`
fn number(text: &str) -> Option<u64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let Some((size, based)) = text.split_once('\'') else { return text.parse().ok() };
    let (base, digits) = based.split_at_checked(1)?;
    let value = u64::from_str_radix(digits, [2, 8, 10, 16]["bodh".find(base)?]).ok()?;
    (size.is_empty() || value.checked_shr(size.parse().ok()?).unwrap_or(0) == 0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::Select::*;
    use super::*;

    #[test]
    fn members_elements_and_parts() {
        let part = |base, width, decrement| Part { base, width, decrement };
        let expected = [Member("Memory".into()), Element(10), part(4, 4, false), part(3, 2, true)];
        assert_eq!(parse(".Memory[4'ha] [7:4][3 -: 2]"), Some(expected.into()));
        assert_eq!(parse("[i]"), None);
        assert_eq!(parse("[0:3]"), None);
    }
}
