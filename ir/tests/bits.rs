//! `Bits` against num-bigint.

use gatewright_ir::Bits;
use num_bigint::{BigInt, BigUint};
use proptest::prelude::*;

fn unsigned(bits: &Bits) -> BigInt {
    BigUint::from_bytes_le(&Vec::from_iter(bits.words().iter().flat_map(|word| word.to_le_bytes()))).into()
}

fn signed(bits: &Bits) -> BigInt {
    unsigned(bits) - (BigInt::from(u8::from(bits.is_negative())) << bits.width())
}

fn wrapped(value: BigInt, width: u32) -> BigInt {
    value & ((BigInt::from(1) << width) - 1)
}

/// Runs of zero and all-one words are what long division and carries get wrong.
fn bits(width: u32) -> impl Strategy<Value = Bits> {
    let word = prop_oneof![Just(0), Just(u64::MAX), Just(1 << 63), Just(1), any::<u64>()];
    prop::collection::vec(word, 0..=width.div_ceil(64) as usize)
        .prop_map(move |words| Bits::from_words(width, words))
}

fn pair() -> impl Strategy<Value = (Bits, Bits)> {
    prop_oneof![0..4u32, 62..67u32, 126..131u32, 190..400u32]
        .prop_flat_map(|width| (bits(width), bits(width)))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn arithmetic((a, b) in pair()) {
        let (x, y, width) = (unsigned(&a), unsigned(&b), a.width());
        prop_assert_eq!(unsigned(&(&a + &b)), wrapped(&x + &y, width));
        prop_assert_eq!(unsigned(&(&a - &b)), wrapped(&x - &y, width));
        prop_assert_eq!(unsigned(&(&a * &b)), wrapped(&x * &y, width));
        prop_assert_eq!(unsigned(&(&a ^ &!&b)), wrapped(&x ^ !&y, width));
        prop_assert_eq!(a.cmp_unsigned(&b), x.cmp(&y));
        prop_assert_eq!(a.cmp_signed(&b), signed(&a).cmp(&signed(&b)));
    }

    #[test]
    fn division((a, b) in pair()) {
        let numbers = |(quotient, remainder): (Bits, Bits)| (unsigned(&quotient), unsigned(&remainder));
        let expected = |x: BigInt, y: BigInt| (!b.is_zero()).then(|| (wrapped(&x / &y, a.width()), wrapped(&x % &y, a.width())));
        prop_assert_eq!(a.div_rem_unsigned(&b).map(numbers), expected(unsigned(&a), unsigned(&b)));
        prop_assert_eq!(a.div_rem_signed(&b).map(numbers), expected(signed(&a), signed(&b)));
    }

    #[test]
    fn moving_bits((a, b) in pair(), amount in 0..450u32, width in 0..200u32) {
        prop_assert_eq!(unsigned(&a.shl(amount)), wrapped(unsigned(&a) << amount, a.width()));
        prop_assert_eq!(unsigned(&a.shrs(amount)), wrapped(signed(&a) >> amount, a.width()));
        prop_assert_eq!(unsigned(&a.extract(amount, width)), wrapped(unsigned(&a) >> amount, width));
        prop_assert_eq!(unsigned(&a.resize_signed(width)), wrapped(signed(&a), width));
        prop_assert_eq!(unsigned(&Bits::concat([&a, &b])), unsigned(&a) << b.width() | unsigned(&b));
        prop_assert_eq!(u64::from(a.significant_bits()), unsigned(&a).bits());
    }

    #[test]
    fn digits((a, _) in pair()) {
        let number = unsigned(&a);
        prop_assert_eq!(format!("{a} {a:x} {a:b}"), format!("{number} {number:x} {number:b}"));
        for radix in [2, 8, 10, 16] {
            prop_assert_eq!(Bits::parse(&number.to_str_radix(radix), radix).map(|bits| bits.resize(a.width())), Some(a.clone()));
        }
    }
}
