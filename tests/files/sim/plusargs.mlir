// RUN: sim %s --cycles 1
// RUN: sim %s --cycles 1 +verbose +base=ff +limit=12

hw.module.extern @plusarg_reader<FORMAT: none, DEFAULT: i32, WIDTH: i32>(out out: i32)
hw.module @top(out verbose: i1, out has_base: i1, out base: i16, out limit: i32) {
  %verbose = sim.plusargs.test "verbose"
  %has_base, %base = sim.plusargs.value "base=%h" : i16
  %limit = hw.instance "limit" @plusarg_reader<FORMAT: none = "limit=%d", DEFAULT: i32 = 5, WIDTH: i32 = 32>() -> (out: i32)
  hw.output %verbose, %has_base, %base, %limit : i1, i1, i16, i32
}
