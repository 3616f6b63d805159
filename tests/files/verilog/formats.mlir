// RUN: verilog %s
// RUN: sim %s --cycles 2
// 0x2a is 52 in octal, and 101010 in binary.
hw.module @top(in %clock: !seq.clock) {
  %true = hw.constant true
  %n = hw.constant 42 : i8
  %hex = sim.fmt.hex %n, isUpper false : i8
  %oct = sim.fmt.oct %n : i8
  %bin = sim.fmt.bin %n : i8
  %time = sim.fmt.current_time
  %path = sim.fmt.hier_path
  %space = sim.fmt.literal " "
  %end = sim.fmt.literal "\n"
  %line = sim.fmt.concat (%hex, %space, %oct, %space, %bin, %space, %path, %space, %time, %end)
  %stdout = sim.stdout_stream
  sim.print %line on %clock if %true to %stdout
}
