// RUN: sim %s --vectors repeats.csv
// RUN: sim %s --vectors repeats.csv --cycles 4 --record -
// RUN: sim %s --vectors repeats.csv -D SLOW
// RUN: sim %s --set rst=0 --set step=3 --cycles 5000

sv.macro.decl @SLOW
hw.module @top(in %clk: !seq.clock, in %rst: i1, in %step: i16, out sum: i16) {
  %zero = hw.constant 0 : i16
  %added = sv.wire : !hw.inout<i16>
  sv.ifdef @SLOW {
    %one = hw.constant 1 : i16
    %less = comb.and %step, %one : i16
    sv.assign %added, %less : i16
  } else {
    sv.assign %added, %step : i16
  }
  %more = sv.read_inout %added : !hw.inout<i16>
  %next = comb.add %sum, %more : i16
  %sum = seq.firreg %next clock %clk reset async %rst, %zero : i16
  hw.output %sum : i16
}
