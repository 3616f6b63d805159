//! Expressions, with only the parentheses that they need.
//!
//! Every operand has the width of its operator, so Verilog's sizing by context changes nothing.
//! Every operand is unsigned too: a signed result is made unsigned again before it is used.

use super::Printer;
use super::writer::BREAK;
use crate::verilog::graph::Kind;
use crate::verilog::model::{Part, Place, Width};
use gatewright_dialects::comb::Predicate;
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::Bits;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// The whole of an assignment's value or of an argument.
    Root,
    Conditional,
    Or,
    Xor,
    And,
    Equality,
    Relation,
    Shift,
    Sum,
    Product,
    Unary,
    Atom,
}

/// Literals longer than this many bits are written in pieces, so that their lines can be wrapped.
const LITERAL_BITS: u32 = 256;

/// The operator that stands between a primitive's arguments.
pub(in crate::verilog) fn operator(prim: Prim) -> Option<&'static str> {
    infix(prim).map(|(text, _)| text)
}

fn infix(prim: Prim) -> Option<(&'static str, Binding)> {
    use {Binding::*, Predicate::*};
    Some(match prim {
        Prim::And => ("&", And),
        Prim::Or => ("|", Or),
        Prim::Xor => ("^", Xor),
        Prim::Add => ("+", Sum),
        Prim::Sub => ("-", Sum),
        Prim::Mul => ("*", Product),
        Prim::DivU | Prim::DivS => ("/", Product),
        Prim::ModU | Prim::ModS => ("%", Product),
        Prim::Shl => ("<<", Shift),
        Prim::ShrU => (">>", Shift),
        Prim::ShrS => (">>>", Shift),
        Prim::Compare(Eq) => ("==", Equality),
        Prim::Compare(Ne) => ("!=", Equality),
        Prim::Compare(CaseEq) => ("===", Equality),
        Prim::Compare(CaseNe) => ("!==", Equality),

        Prim::Compare(Slt | Ult) => ("<", Relation),
        Prim::Compare(Sle | Ule) => ("<=", Relation),
        Prim::Compare(Sgt | Ugt) => (">", Relation),
        Prim::Compare(Sge | Uge) => (">=", Relation),
        _ => return None,
    })
}

impl Printer<'_> {
    pub(super) fn parts(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Static(text) => _ = self.out.text(text),
                Part::Text(text) => _ = self.out.text(text),
                Part::Name(name) => _ = self.out.text(name),
                Part::Break => _ = self.out.text(BREAK),
                Part::Expression(word) => self.root(*word),
                Part::Quoted(word) => self.guarded(false, |p| p.expression(*word, Binding::Atom)),
                Part::Place(place) => self.place(*place),
            }
        }
    }

    pub(super) fn root(&mut self, word: Word) {
        self.expression(word, Binding::Root);
    }

    /// ` = value`, for an expression that has a name.
    pub(super) fn definition(&mut self, word: Word) {
        self.out.text(" =").text(BREAK);
        self.inline(word, Binding::Root);
    }

    fn place(&mut self, place: Place) {
        self.out.text(&self.module.nets[place.net].name);
        place.address.inspect(|&address| self.index(address, 1));
        if let Some((low, width)) = place.bits {
            match self.module.graph.bits(low) {
                Some(low) => self.bit_range(low.clamped(1 << 30), width),
                None => self.index(low, width),
            }
        }
    }

    fn bit_range(&mut self, low: u32, width: u32) {
        self.out.text("[");
        if width > 1 {
            self.out.number(low + width - 1).text(":");
        }
        self.out.number(low).text("]");
    }

    fn index(&mut self, index: Word, width: u32) {
        self.out.text("[");
        // Of an offset in 32 bits, Verilator counts only the low ones as read.
        match self.module.graph.width(index) {
            32 => self.guarded(false, |p| p.expression(index, Binding::Conditional)),
            _ => self.expression(index, Binding::Conditional),
        }
        if width > 1 {
            self.out.text(" +: ").number(width);
        }
        self.out.text("]");
    }

    /// An expression where nothing that binds less than `least` may stand bare.
    fn expression(&mut self, word: Word, least: Binding) {
        if self.module.graph[word].net.is_some() { self.name(word, None) } else { self.inline(word, least) }
    }

    fn name(&mut self, word: Word, bits: Option<(u32, u32)>) {
        let net = self.module.graph[word].net.expect("it has been named") as usize;
        self.usage.read(net, bits);
        self.out.text(&self.module.nets[net].name);
    }

    fn wrapped(&mut self, needed: bool, open: &str, print: impl FnOnce(&mut Self)) {
        self.out.text(if needed { open } else { "" });
        print(self);
        self.out.text(if needed { ")" } else { "" });
    }

    fn inline(&mut self, word: Word, least: Binding) {
        let graph = &self.module.graph;
        let args = graph.args(word);
        match graph[word].kind {
            Kind::Net => self.name(word, None),
            Kind::Constant(index) => self.constant(&graph.constants[index as usize], LITERAL_BITS),
            Kind::Array(stride) => match graph.bits(args[0]).filter(|_| graph[args[0]].net.is_none()) {
                Some(bits) => self.constant(bits, stride.min(LITERAL_BITS)),
                None => self.expression(args[0], least),
            },
            Kind::Word(memory) => {
                self.usage.read(memory as usize, None);
                self.place(Place { address: Some(args[0]), ..Place::whole(memory as usize) });
            }
            // Text may have any width and any operators.
            Kind::Text(index) => {
                let cast = match graph[word].width {
                    Width::Fixed(width) => format!("{width}'("),
                    Width::Symbolic(width) => format!("({width})'("),
                    Width::None => String::new(),
                };
                self.wrapped(least > Binding::Root && !cast.is_empty(), "$unsigned(", |p| {
                    let is_sized = matches!(graph.texts[index as usize].first(), Some(Part::Text(text)) if text.starts_with("$signed"));
                    p.wrapped(!cast.is_empty() && !is_sized, &cast, |p| p.parts(&graph.texts[index as usize]));
                });
            }
            Kind::Prim(prim) => self.prim(prim, args, least),
        }
    }

    /// A literal, in pieces of at most `piece` bits.
    fn constant(&mut self, bits: &Bits, piece: u32) {
        let width = bits.width();
        if width > LITERAL_BITS && (bits.is_zero() || bits.is_ones()) {
            self.out.text("{").number(width).text(if bits.is_zero() { "{1'b0}}" } else { "{1'b1}}" });
        } else if width > piece {
            for (position, low) in (0..width).step_by(piece as usize).rev().enumerate() {
                self.out.text(if position == 0 { "{" } else { "," }).text(if position == 0 {
                    ""
                } else {
                    BREAK
                });
                self.constant(&bits.extract(low, piece.min(width - low)), piece);
            }
            self.out.text("}");
        } else {
            self.out
                .number(width)
                .text(if width == 1 { "'b" } else { "'h" })
                .format(format_args!("{bits:x}"));
        }
    }

    fn prim(&mut self, prim: Prim, args: &[Word], least: Binding) {
        let graph = &self.module.graph;
        let is = |test: fn(&Bits) -> bool| args.len() == 2 && graph.bits(args[1]).is_some_and(test);
        let is_wide = graph.width(args[0]) > 1;
        match prim {
            Prim::Extract { low, width } => {
                self.name(args[0], Some((low, low + width)));
                self.bit_range(low, width);
            }
            Prim::Select { stride, width } => {
                self.name(args[0], None);
                self.index(args[1], width / stride);
            }
            Prim::Concat | Prim::Replicate(_) => self.braces(prim, args),
            Prim::Mux => self.wrapped(least > Binding::Conditional, "(", |p| {
                p.expression(args[0], Binding::Or);
                p.out.text(BREAK).text("? ");
                p.expression(args[1], Binding::Or);
                p.out.text(BREAK).text(": ");
                p.expression(args[2], Binding::Conditional);
            }),
            Prim::Parity => self.reduction("^", args[0], least),
            Prim::Xor if is(Bits::is_ones) => self.wrapped(least > Binding::Unary, "(", |p| {
                p.out.text("~");
                p.expression(args[0], Binding::Atom);
            }),
            Prim::Compare(Predicate::Eq) if is_wide && is(Bits::is_ones) => {
                self.reduction("&", args[0], least)
            }
            Prim::Compare(Predicate::Ne) if is_wide && is(Bits::is_zero) => {
                self.reduction("|", args[0], least)
            }
            _ if args.len() == 1 => self.expression(args[0], least),
            _ => self.infix(prim, args, least),
        }
    }

    fn braces(&mut self, prim: Prim, args: &[Word]) {
        self.out.text("{");
        if let Prim::Replicate(count) = prim {
            self.out.number(count).text("{");
        }
        for (position, &arg) in args.iter().enumerate() {
            if position > 0 {
                self.out.text(",").text(BREAK);
            }
            self.expression(arg, Binding::Conditional);
        }
        self.out.text(if prim == Prim::Concat { "}" } else { "}}" });
    }

    /// Beside another operator, a reduction would read as `&&`, `||` or `~^`.
    fn reduction(&mut self, operator: &str, arg: Word, least: Binding) {
        self.wrapped(least > Binding::Conditional, "(", |p| {
            p.out.text(operator);
            p.expression(arg, Binding::Atom);
        });
    }

    fn infix(&mut self, prim: Prim, args: &[Word], least: Binding) {
        let (operator, binding) = infix(prim).expect("the other primitives have forms of their own");
        let has_sign = matches!(prim, Prim::DivS | Prim::ModS | Prim::ShrS);
        let reads_sign = has_sign || matches!(prim, Prim::Compare(predicate) if predicate.is_signed());
        let is_associative = matches!(prim, Prim::And | Prim::Or | Prim::Xor);
        let (needs_wrapping, open) =
            if has_sign { (least > Binding::Root, "$unsigned(") } else { (least > binding, "(") };
        self.wrapped(needs_wrapping, open, |p| {
            for (position, &arg) in args.iter().enumerate() {
                if position > 0 {
                    p.out.text(BREAK).text(operator).text(" ");
                }
                let is_amount = position == 1 && binding == Binding::Shift;
                match p.module.graph.bits(arg).filter(|_| is_amount) {
                    Some(amount) => _ = p.out.number(amount.clamped(u32::MAX)),
                    None if reads_sign && !is_amount => p.wrapped(true, "$signed(", |p| p.root(arg)),
                    None => p.expression(
                        arg,
                        if position == 0 || is_associative { binding } else { tighter(binding) },
                    ),
                }
            }
        });
    }
}

fn tighter(binding: Binding) -> Binding {
    match binding {
        Binding::Equality => Binding::Relation,
        Binding::Relation => Binding::Shift,
        Binding::Shift => Binding::Sum,
        Binding::Sum => Binding::Product,
        _ => Binding::Unary,
    }
}
