//! Mutation by tokens and lines. A changed byte is nearly always a syntax error, which never
//! reaches the verifier or a pass.

use fastrand::Rng;

/// Numbers at which widths, words and counters change their form.
const EDGES: &str = "0 0 1 1 2 3 4 7 8 31 32 33 63 64 65 128 129 -1 16777216 2147483648 4294967295 \
    4294967296 9223372036854775808 18446744073709551615 18446744073709551616";

/// Changes the first `size` bytes of `data` into at most `room`, and says how many.
pub fn mutate(data: &mut [u8], size: usize, room: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..3) > 0);
    match text.and_then(|text| edit(text, &mut random)).filter(|text| text.len() <= room) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, room),
    }
}

fn edit(text: &str, random: &mut Rng) -> Option<String> {
    if random.u8(..4) == 0 {
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        let (from, to) = (random.choice(0..lines.len())?, random.usize(..lines.len()));
        match random.u8(..3) {
            0 => _ = lines.remove(from),
            1 => lines.insert(to, lines[from]),
            _ => lines.swap(from, to),
        }
        return Some(lines.concat());
    }
    let tokens = tokens(text);
    let words: Vec<usize> = (0..tokens.len()).filter(|&index| tokens[index].starts_with(is_word)).collect();
    let chosen = *random.choice(&words)?;
    let (old, stem) = (tokens[chosen], tokens[chosen].trim_end_matches(|c: char| c.is_ascii_digit()));
    let new = if stem.len() < old.len() && ["", "i", "d"].contains(&stem) {
        format!("{stem}{}", random.choice(EDGES.split(' ').collect::<Vec<_>>())?)
    } else if chosen > 1
        && tokens[chosen - 1] == "."
        && let Some(name) = op_of(tokens[chosen - 2], random)
    {
        name.into()
    } else {
        let is_alike =
            |word: &&str| word.starts_with(char::is_alphabetic) == old.starts_with(char::is_alphabetic);
        random.choice(words.iter().map(|&index| tokens[index]).filter(is_alike).collect::<Vec<_>>())?.into()
    };
    // A type that changes everywhere at once leaves the ops well formed.
    let everywhere = random.u8(..3) == 0;
    let replaced =
        |(index, &token)| if index == chosen || everywhere && token == old { &*new } else { token };
    Some(tokens.iter().enumerate().map(replaced).collect())
}

/// The name of some op of a dialect, without the dialect's.
fn op_of(dialect: &str, random: &mut Rng) -> Option<&'static str> {
    let registry = crate::registry();
    let ops = registry.dialects().find(|known| known.name() == dialect)?.op_defs();
    Some(random.choice(ops)?.name().split_once('.')?.1)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_%@$".contains(c)
}

/// Words, and each character between them.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c| !is_word(c)).unwrap_or(text.len()).max(first.len_utf8());
        tokens.push(&text[..end]);
        text = &text[end..];
    }
    tokens
}
