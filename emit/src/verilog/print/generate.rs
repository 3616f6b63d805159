//! Generate blocks.

use super::Printer;
use super::expression::Binding;
use crate::verilog::build::syntax::{Expr, Item};
use crate::verilog::prepare::GenerateHead;
use gatewright_ir::{Ident, Loc};

type Block<'m> = (Ident, Vec<Item<'m>>);

impl Printer<'_> {
    pub(super) fn generate(&mut self, head: &GenerateHead<Expr>, blocks: &[Block], loc: Loc) {
        match *head {
            // IEEE 1800 allows no block by itself.
            GenerateHead::Block => _ = self.out.text("if (1)"),
            GenerateHead::Case { selector, ref labels } => {
                return self.generate_case(selector, labels, blocks, loc);
            }
            GenerateHead::For { genvar, start, end, step } => {
                self.out.text("for (genvar ").text(&genvar).text(" = ");
                self.root(start);
                self.out.text("; ").text(&genvar).text(" < ");
                self.expression(end, Binding::Shift);
                self.out.text("; ").text(&genvar).text(" = ").text(&genvar).text(" + ");
                self.expression(step, Binding::Product);
                self.out.text(")");
            }
        }
        blocks.iter().for_each(|block| self.named_block(block, loc));
    }

    fn generate_case(&mut self, selector: Expr, labels: &[Option<Expr>], blocks: &[Block], loc: Loc) {
        self.out.text("case (");
        self.root(selector);
        self.out.text(")").end(loc);
        self.indented(|p| {
            for (&label, block) in labels.iter().zip(blocks) {
                match label {
                    Some(label) => p.expression(label, Binding::Or),
                    None => _ = p.out.text("default"),
                }
                p.out.text(":");
                p.named_block(block, Loc::UNKNOWN);
            }
            if !labels.contains(&None) {
                p.out.line("default: begin end");
            }
        });
        self.out.line("endcase");
    }

    fn named_block(&mut self, (name, items): &Block, loc: Loc) {
        self.out.text(" begin : ").text(name).end(loc);
        self.indented(|p| p.items(items));
        self.out.line("end");
    }
}
