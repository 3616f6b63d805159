//! Limits on input, each well above what real designs need.

/// The widest value, in bits. It is also MLIR's limit on integer types.
pub const WIDTH: u32 = (1 << 24) - 1;

/// How deep regions may nest.
pub const REGION_DEPTH: u32 = 4096;

/// How deep types and attributes may nest, with aliases expanded.
pub const ATTR_DEPTH: u32 = 200;

/// How many bytes of text one alias may stand for.
pub const ALIAS_BYTES: u64 = 1 << 26;

/// The longest decimal literal. Reading one takes quadratic time; hexadecimal has no such limit.
pub const DECIMAL_DIGITS: usize = 100_000;

/// The total size of a design's source files, in bytes.
pub const SOURCE_BYTES: u64 = 1 << 31;
