//! Values, and the forms in which VPI passes them.

use gatewright_ir::Bits;

/// The value of an object.
pub(crate) enum Value {
    /// With whether it is signed.
    Bits(Bits, bool),
    Text(Vec<u8>),
    Real(f64),
}

impl Value {
    /// From binary digits, of which X and Z are zero.
    pub(crate) fn of_digits(digits: &[u8]) -> Self {
        let limb = |digits: &[u8]| {
            digits.iter().fold(0, |limb, digit| limb << 1 | u64::from(b"1hH".contains(digit)))
        };
        Self::Bits(Bits::from_words(digits.len() as u32, digits.rchunks(64).map(limb)), false)
    }

    pub(crate) fn to_bits(&self, width: u32) -> Bits {
        match self {
            Self::Bits(bits, true) => bits.resize_signed(width),
            Self::Bits(bits, false) => bits.resize(width),
            Self::Text(text) => {
                let limb = |bytes: &[u8]| bytes.iter().fold(0, |limb, &byte| limb << 8 | u64::from(byte));
                Bits::from_words(8 * text.len() as u32, text.rchunks(8).map(limb)).resize(width)
            }
            Self::Real(number) => Bits::from_i64(width, number.round() as i64),
        }
    }

    /// As binary digits, the highest first.
    pub(crate) fn to_digits(&self) -> Vec<u8> {
        let bits = self.to_bits(self.width());
        (0..bits.width()).rev().map(|bit| b'0' + u8::from(bits.bit(bit))).collect()
    }

    /// As the bytes of a string, without zeros.
    pub(crate) fn to_text(&self) -> Vec<u8> {
        let bits = self.to_bits(self.width().next_multiple_of(8));
        let bytes = bits.words().iter().rev().flat_map(|limb| limb.to_be_bytes());
        bytes.filter(|&byte| byte != 0).collect()
    }

    pub(crate) fn to_real(&self) -> f64 {
        if let Self::Real(number) = self { *number } else { self.to_bits(64).words()[0] as i64 as f64 }
    }

    fn width(&self) -> u32 {
        match self {
            Self::Bits(bits, _) => bits.width(),
            Self::Text(text) => 8 * text.len() as u32,
            Self::Real(_) => 64,
        }
    }
}
