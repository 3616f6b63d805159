//! The types of random variables.

use fastrand::Rng;
use std::fmt;

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Int(u32),
    Array(u32, Box<Shape>),
    /// An unpacked array, which is only used word by word.
    Memory(u32, Box<Shape>),
    /// Its fields are `f0`, `f1` and so on.
    Struct(Vec<Shape>),
}

pub(super) fn variable_shape(rng: &mut Rng, may_be_memory: bool) -> Shape {
    let array = |rng: &mut Rng, element| Shape::Array(rng.u32(1..=4), Box::new(element));
    let small = Shape::Int(rng.u32(1..=4));
    match rng.u8(..if may_be_memory { 8 } else { 7 }) {
        0..3 => Shape::Int(rng.u32(1..=12)),
        3 | 4 => array(rng, small),
        5 => {
            let inner = array(rng, small);
            array(rng, inner)
        }
        6 => Shape::Struct(vec![Shape::Int(3), array(rng, small), Shape::Int(2)]),
        _ => Shape::Memory(rng.u32(3..=4), Box::new(Shape::Int(rng.u32(1..=8)))),
    }
}

impl Shape {
    pub(super) fn width(&self) -> u32 {
        match self {
            Self::Int(width) => *width,
            Self::Array(length, element) | Self::Memory(length, element) => length * element.width(),
            Self::Struct(fields) => fields.iter().map(Self::width).sum(),
        }
    }

    pub(super) fn element(&self) -> Option<&Self> {
        if let Self::Array(_, element) | Self::Memory(_, element) = self { Some(element) } else { None }
    }

    /// The type of `length` adjacent bits or elements.
    pub(super) fn with_length(&self, length: u32) -> Self {
        self.element().map_or(Self::Int(length), |element| Self::Array(length, Box::new(element.clone())))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Array(length, element) => write!(f, "!hw.array<{length}x{element}>"),
            Self::Memory(length, element) => write!(f, "!hw.uarray<{length}x{element}>"),
            Self::Struct(fields) => {
                let fields: Vec<String> =
                    (0..).zip(fields).map(|(at, field)| format!("f{at}: {field}")).collect();
                write!(f, "!hw.struct<{}>", fields.join(", "))
            }
        }
    }
}
