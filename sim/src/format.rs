//! Verilog's format strings, as `$display` reads them.

use gatewright_ir::Bits;
use std::iter::repeat_n;

/// What a specifier stands for.
pub(crate) enum Item {
    Number(Bits),
    Text(&'static str),
}

/// The widest field. A larger one in a format string is cut to this.
const FIELD: usize = 1 << 16;

/// Fills in `format`. `scope` is for `%m`. Items that are left over follow in decimal.
pub(crate) fn format(
    format: &str,
    items: impl IntoIterator<Item = Item>,
    scope: impl Fn() -> String,
) -> String {
    let (mut items, mut text, mut rest) = (items.into_iter(), String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let (flags, after) = after
            .split_at(after.find(|c: char| !c.is_ascii_digit() && !"-.".contains(c)).unwrap_or(after.len()));
        let mut characters = after.chars();
        match characters.next().map(|letter| letter.to_ascii_lowercase()) {
            Some('%') | None => text.push('%'),
            Some('m') => text += &scope(),
            Some(letter) => text.extend(items.next().map(|item| field(&item, letter, flags))),
        }
        rest = characters.as_str();
    }
    text += rest;
    text.extend(items.map(|item| field(&item, 'd', "")));
    text
}

fn field(item: &Item, letter: char, flags: &str) -> String {
    let digits = |bits: &Bits| match letter {
        'b' => format!("{bits:b}"),
        'h' | 'x' => format!("{bits:x}"),
        'o' => {
            let digit = |place: u32| char::from(b'0' + bits.extract(3 * place, 3).clamped(7) as u8);
            (0..bits.significant_bits().div_ceil(3).max(1)).rev().map(digit).collect()
        }
        'c' => char::from(bits.extract(0, 8).clamped(255) as u8).to_string(),
        's' => {
            let byte = |place: u32| char::from(bits.extract(8 * place, 8).clamped(255) as u8);
            (0..bits.significant_bits().div_ceil(8)).rev().map(byte).collect()
        }
        _ => bits.to_string(),
    };
    let (text, natural) = match item {
        Item::Text(text) => (text.to_string(), 0),
        Item::Number(bits) if letter == 'c' => (digits(bits), 0),
        Item::Number(bits) if letter == 't' => (digits(bits), 20),
        Item::Number(bits) => (digits(bits), digits(&Bits::ones(bits.width())).chars().count()),
    };
    let (is_left, size) = flags.strip_prefix('-').map_or((false, flags), |size| (true, size));
    let width = if size.is_empty() { natural } else { size.parse().unwrap_or(0).min(FIELD) };
    let is_zero_filled = !is_left && ("bhxo".contains(letter) || size.starts_with('0'));
    let padding =
        repeat_n(if is_zero_filled { '0' } else { ' ' }, width.saturating_sub(text.chars().count()));
    if is_left { text.chars().chain(padding).collect() } else { padding.chain(text.chars()).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_as_wide_as_verilog_makes_them() {
        let items = repeat_n(65, 9).map(|value| Item::Number(Bits::from_u64(12, value)));
        let text = format("%d|%0d|%h|%0b|%o|%c|%-3d|%05d|%m 100%%", items, || "top".into());
        assert_eq!(text, "  65|65|041|1000001|0101|A|65 |00065|top 100%  65");
    }
}
