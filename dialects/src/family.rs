//! Tables of ops that differ in name alone.

/// For each family: a name for its list, its ops, and then their fields and `const fn` as in `ops!`.
macro_rules! families {
    ($($list:ident: $($(#[doc = $doc:literal])+ $kind:ident = $name:literal),+ => $operands:tt $attrs:tt: $family:ident;)*) => {
        $(gatewright_ir::ops! { fn $list; $($(#[doc = $doc])+ $kind = $name $operands $attrs: $family;)+ })*
    };
}
pub(crate) use families;
