//! Has the linker export the `vpi_` functions, which cocotb's library looks for in the executable.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => println!("cargo::rustc-link-arg-bins=-Wl,-export_dynamic"),
        Ok("linux" | "freebsd") => println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=vpi_*"),
        _ => {}
    }
}
