//! Flip-flops and memories.

use super::json::{Bit, Cell};
use super::{Reader, pack};
use gatewright_dialects::comb::{Logic, Predicate};
use gatewright_dialects::seq::{self, ReadUnderWrite, Shape, WriteUnderWrite};
use gatewright_ir::{Attr, Bits, Ident, Result, Value};
use itertools::Itertools;

/// A register with every control that Yosys knows, each active high.
struct Register {
    data: Value,
    clock: Value,
    enable: Option<Value>,
    sync_reset: Option<(Value, Bits)>,
    async_reset: Option<(Value, Bits)>,
    /// Whether the synchronous reset waits for the enable.
    is_reset_enabled: bool,
    initial: Option<Bits>,
}

impl Reader<'_> {
    /// None if the cell is no flip-flop of a known kind.
    pub(super) fn flip_flop(&mut self, cell: &Cell) -> Result<Option<Value>> {
        // A gate has its polarities and its reset value in its name, as in `$_SDFFE_PN0P_`.
        let gate = cell.kind.strip_prefix("$_").and_then(|kind| kind.strip_suffix('_')?.split_once('_'));
        let family = match gate {
            Some((family @ ("DFF" | "DFFE"), code)) if code.len() > 2 => {
                format!("a{}", family.to_lowercase())
            }
            Some((family, _)) => family.to_lowercase(),
            None => cell.kind.strip_prefix('$').unwrap_or_default().to_owned(),
        };
        if !matches!(&*family, "dff" | "dffe" | "adff" | "adffe" | "sdff" | "sdffe" | "sdffce") {
            return Ok(None);
        }
        let (outputs, width) = (cell.bits("Q")?, cell.width("Q")?);
        let (has_enable, reset) =
            (family.ends_with('e'), if family.starts_with('a') { "ARST" } else { "SRST" });
        let has_reset = !family.starts_with('d');
        let code = gate.map(|(_, code)| code.as_bytes());
        if code.is_some_and(|code| code.len() != 1 + 2 * usize::from(has_reset) + usize::from(has_enable)) {
            return Ok(None);
        }
        let mut control = |port: &str, letter: &str, place: usize| {
            let value = self.sized(cell, if code.is_some() { letter } else { port }, 1)?;
            let is_high = code.map_or_else(
                || cell.number(&format!("{port}_POLARITY")).map(|level| level != 0),
                |code| Ok(code[place] == b'P'),
            )?;
            Ok(self.inverted_if(!is_high, value))
        };
        let clock: Result<Value> = control("CLK", "C", 0);
        let enable = has_enable.then(|| control("EN", "E", if has_reset { 3 } else { 1 })).transpose()?;
        let value = || {
            code.map_or_else(
                || cell.constant(&format!("{reset}_VALUE")),
                |code| Ok(Bits::from_bool(code[2] == b'1')),
            )
        };
        let reset: Result<Option<_>> =
            has_reset.then(|| Ok((control(reset, "R", 1)?, value()?.resize(width)))).transpose();
        let (async_reset, sync_reset) = if family.starts_with('a') { (reset?, None) } else { (None, reset?) };
        let starts = outputs
            .iter()
            .map(|bit| if let Bit::Net(net) = bit { self.initial.get(net).copied() } else { None })
            .collect_vec();
        let initial =
            starts.iter().any(Option::is_some).then(|| pack(starts.iter().map(|start| *start == Some(true))));
        let name =
            self.names.get(outputs).copied().inspect(|name| _ = self.taken.insert(name)).unwrap_or_default();
        let (data, is_reset_enabled) = (self.sized(cell, "D", width)?, family == "sdffce");
        Ok(Some(self.register(
            name.into(),
            Register { data, clock: clock?, enable, sync_reset, async_reset, is_reset_enabled, initial },
        )))
    }

    fn register(&mut self, name: Ident, register: Register) -> Value {
        let ty = self.b.ty(register.data);
        let (held, mut next) = (self.b.back_edge(ty), register.data);
        if let Some(enable) = register.enable {
            next = self.b.mux(enable, next, held);
        }
        if let Some((reset, value)) = register.sync_reset {
            let conditions = register
                .enable
                .filter(|_| register.is_reset_enabled)
                .into_iter()
                .chain([reset])
                .collect_vec();
            let (reset, value) = (self.b.and(&conditions), self.b.constant(&value));
            next = self.b.mux(reset, value, next);
        }
        let clock = self.b.value(seq::ToClock { input: register.clock });
        let (reset, reset_value) =
            register.async_reset.map(|(reset, value)| (reset, self.b.constant(&value))).unzip();
        let preset = register.initial.and_then(|bits| Attr::bits(&bits).as_bits());
        let value = self.b.value(seq::FirReg {
            reset,
            reset_value,
            is_async: reset.is_some(),
            preset,
            ..seq::FirReg::new(name, next, clock)
        });
        self.b.replace_uses(held, value);
        value
    }

    /// The bits of a memory's connection for one of its `count` ports.
    fn slice(&mut self, cell: &Cell, connection: &str, port: u32, count: u32, width: u32) -> Result<Value> {
        let bits = cell.sized(connection, u64::from(count) * u64::from(width))?;
        Ok(self.signal(&bits[port as usize * width as usize..][..width as usize]))
    }

    /// The words of all read ports.
    ///
    /// A `seq.firmem` starts only from a file. So one with initial contents holds the difference
    /// between its words and those, which starts at zero.
    pub(super) fn memory(&mut self, cell: &Cell) -> Result<Value> {
        let (depth, width, address_width) =
            (cell.number("SIZE")?, cell.number("WIDTH")?, cell.number("ABITS")?);
        let (reads, writes) = (cell.width("RD_CLK")?, cell.width("WR_CLK")?);
        if depth == 0 || width == 0 || reads == 0 {
            return Ok(self.b.int(0, 0));
        }
        cell.sized("RD_DATA", u64::from(reads) * u64::from(width))?;
        let enables = cell.sized("WR_EN", u64::from(writes) * u64::from(width))?;
        let is_masked = !enables.chunks(width as usize).all(|port| port.iter().all_equal());
        let shape = Shape { depth: depth.into(), width, lanes: is_masked.then_some(width) };
        let declaration = seq::FirMem {
            read_latency: 0,
            write_latency: 1,
            read_under_write: ReadUnderWrite::Undefined,
            write_under_write: WriteUnderWrite::PortOrder,
            name: Some(cell.name.into()),
            inner_sym: None,
            init: None,
            prefix: None,
            output_file: None,
        };
        let memory = self.b.value_typed(declaration, shape.ty());
        let contents = cell
            .parameters
            .get("INIT")
            .filter(|init| init.has_ones())
            .map(|_| cell.constant("INIT"))
            .transpose()?;
        if contents.as_ref().is_some_and(|bits| u64::from(bits.width()) != shape.depth * u64::from(width)) {
            return Err(cell.error("expects `INIT` to have a digit for each bit"));
        }
        let contents = contents.map(|bits| self.b.constant(&bits));
        let offset = cell.constant("OFFSET")?;
        // The address within the memory, and whether it is in range.
        let locate = |this: &mut Self, address: Value| {
            let size = address_width.max(shape.address_width());
            let (address, offset) = (this.b.resize(address, size), offset.resize_signed(size));
            let base = this.b.constant(&offset);
            let index = if offset.is_zero() { address } else { this.b.sub(address, base) };
            let fits = (size > shape.address_width())
                .then(|| this.b.compare_with(Predicate::Ult, index, shape.depth));
            (this.b.resize(index, shape.address_width()), fits)
        };
        let recode = |this: &mut Self, word: Value, index: Value| {
            let first = contents.map(|contents| this.element(contents, index, width));
            first.map_or(word, |first| this.b.xor(&[word, first]))
        };

        let mut written = Vec::new();
        for port in 0..writes {
            if !cell.constant("WR_CLK_ENABLE")?.bit(port) {
                return Err(cell.error("has a write port without a clock, which is not supported"));
            }
            let (at, clock) = (
                self.slice(cell, "WR_ADDR", port, writes, address_width)?,
                self.slice(cell, "WR_CLK", port, writes, 1)?,
            );
            let (word, bits) = (
                self.slice(cell, "WR_DATA", port, writes, width)?,
                self.slice(cell, "WR_EN", port, writes, width)?,
            );
            let input = self.inverted_if(!cell.constant("WR_CLK_POLARITY")?.bit(port), clock);
            let (clock, (address, fits)) = (self.b.value(seq::ToClock { input }), locate(self, at));
            let whole = (!is_masked).then(|| self.signal(&enables[(port * width) as usize..][..1]));
            let conditions = whole.into_iter().chain(fits).collect_vec();
            let (enable, data) =
                ((!conditions.is_empty()).then(|| self.b.and(&conditions)), recode(self, word, address));
            self.b.build(seq::WritePort {
                memory,
                address,
                clock,
                enable,
                data,
                mask: is_masked.then_some(bits),
            });
            written.push((at, word, bits));
        }
        let mut words = Vec::new();
        for port in 0..reads {
            let at = self.slice(cell, "RD_ADDR", port, reads, address_width)?;
            let ((address, fits), clock) =
                (locate(self, at), self.b.value(seq::ConstClock { level: seq::Level(false) }));
            let (stored, zero) =
                (self.b.value(seq::ReadPort { memory, address, clock, enable: None }), self.b.int(width, 0));
            let word = recode(self, stored, address);
            let word = fits.map_or(word, |fits| self.b.mux(fits, word, zero));
            words.push(if cell.constant("RD_CLK_ENABLE")?.bit(port) {
                self.clocked_read(cell, port, at, word, &written)?
            } else {
                word
            });
        }
        words.reverse();
        Ok(self.b.concat(&words))
    }

    /// The register of a read port, which sees through those of the `writes` that it is transparent to.
    fn clocked_read(
        &mut self,
        cell: &Cell,
        port: u32,
        address: Value,
        mut data: Value,
        writes: &[(Value, Value, Value)],
    ) -> Result<Value> {
        let (reads, width) = (cell.width("RD_CLK")?, self.b.width(data));
        let transparency = cell.constant("RD_TRANSPARENCY_MASK")?;
        for (&(at, word, mask), write) in writes.iter().zip(0..) {
            if transparency.bit(port.saturating_mul(writes.len() as u32).saturating_add(write)) {
                let (collides, new) =
                    (self.b.compare(Predicate::Eq, address, at), self.blend(mask, word, data));
                data = self.b.mux(collides, new, data);
            }
        }
        let value = |name: &str| cell.constant(name).map(|bits| bits.extract(port * width, width));
        let mut reset = |name: &str| {
            let is_used = cell.sized(name, reads.into())?[port as usize] != Bit::Level(false);
            is_used
                .then(|| Ok((self.slice(cell, name, port, reads, 1)?, value(&format!("{name}_VALUE"))?)))
                .transpose()
        };
        let (sync_reset, async_reset): (Result<_>, Result<_>) = (reset("RD_SRST"), reset("RD_ARST"));
        let clock = self.slice(cell, "RD_CLK", port, reads, 1)?;
        let register = Register {
            data,
            clock: self.inverted_if(!cell.constant("RD_CLK_POLARITY")?.bit(port), clock),
            enable: Some(self.slice(cell, "RD_EN", port, reads, 1)?),
            sync_reset: sync_reset?,
            async_reset: async_reset?,
            is_reset_enabled: cell.constant("RD_CE_OVER_SRST")?.bit(port),
            initial: Some(value("RD_INIT_VALUE")?).filter(|bits| !bits.is_zero()),
        };
        Ok(self.register(format!("{}_read{port}", cell.name).into(), register))
    }
}
