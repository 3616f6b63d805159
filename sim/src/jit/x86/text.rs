//! Lays code out: what seldom runs goes out of line, and a jump is short where it can be.
//!
//! ```text
//!       jz    after            jnz   rare        rare: ...
//!       ...              after:                        jmp   after
//! after:
//! ```

use super::encode::{Condition, Encoder};

/// The usual code, the rare code, and what is rare within that.
const LAYERS: usize = 3;
/// The bytes of a conditional jump with a 32-bit distance, and with an 8-bit one.
const NEAR: usize = 6;
const SHORT: usize = 2;

/// Code in layers, which are joined at the end.
#[derive(Default)]
pub(super) struct Text {
    layers: [Encoder; LAYERS],
    layer: usize,
    links: Vec<Link>,
}

#[derive(Clone, Copy)]
pub(super) struct Position {
    layer: usize,
    offset: usize,
}

/// A jump from one layer to another.
struct Link {
    /// The end of the jump.
    from: Position,
    to: Position,
}

/// Code that has been begun, and runs only under a condition.
#[must_use]
pub(super) struct Arm {
    /// The end of the jump before it.
    fork: Position,
    /// How many links there were then.
    links: usize,
}

impl Text {
    /// Where the next instruction goes.
    pub(super) fn encoder(&mut self) -> &mut Encoder {
        &mut self.layers[self.layer]
    }

    pub(super) fn position(&self) -> Position {
        Position { layer: self.layer, offset: self.layers[self.layer].bytes.len() }
    }

    /// What follows, up to [`end_arm`](Self::end_arm), runs only if the condition holds.
    pub(super) fn begin_arm(&mut self, condition: Condition, is_rare: bool) -> Arm {
        let leaves = is_rare && self.layer + 1 < LAYERS;
        let jumps_if = if leaves { condition } else { !condition };
        self.encoder().bytes.extend([0x0f, 0x80 | jumps_if.0, 0, 0, 0, 0]);
        let arm = Arm { fork: self.position(), links: self.links.len() };
        if leaves {
            self.layer += 1;
            self.links.push(Link { from: arm.fork, to: self.position() });
        }
        arm
    }

    pub(super) fn end_arm(&mut self, arm: Arm) {
        let fork = arm.fork;
        if fork.layer != self.layer {
            self.encoder().bytes.extend([0xe9, 0, 0, 0, 0]);
            self.links.push(Link { from: self.position(), to: fork });
            self.layer = fork.layer;
            return;
        }
        let bytes = &mut self.layers[fork.layer].bytes;
        let length = bytes.len() - fork.offset;
        if length > i8::MAX as usize {
            return set_distance(bytes, fork.offset, fork.offset + length);
        }
        let condition = bytes[fork.offset - NEAR + 1] & 0x0f;
        bytes.splice(fork.offset - NEAR..fork.offset, [0x70 | condition, length as u8]);
        let ends = self.links[arm.links..].iter_mut().flat_map(|link| [&mut link.from, &mut link.to]);
        ends.filter(|end| end.layer == fork.layer).for_each(|end| end.offset -= NEAR - SHORT);
    }

    /// The offset of the next instruction in the finished code. No arm may be open.
    pub(super) fn entry(&self) -> usize {
        self.position().offset
    }

    pub(super) fn finish(self) -> Vec<u8> {
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for layer in self.layers {
            starts.push(bytes.len());
            bytes.extend(layer.bytes);
        }
        for Link { from, to } in self.links {
            set_distance(&mut bytes, starts[from.layer] + from.offset, starts[to.layer] + to.offset);
        }
        bytes
    }
}

/// Aims the jump that ends at `from`.
fn set_distance(bytes: &mut [u8], from: usize, to: usize) {
    let distance = i32::try_from(to as isize - from as isize).expect("the limits keep the code within 2 GiB");
    bytes[from - 4..from].copy_from_slice(&distance.to_le_bytes());
}
