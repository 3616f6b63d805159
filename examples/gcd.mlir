// The greatest common divisor of two numbers, by repeated subtraction.
// `load` takes `a` and `b`; some cycles later `done` rises, and `result` holds the answer.
hw.module @gcd(in %clock: !seq.clock, in %reset: i1, in %load: i1, in %a: i16, in %b: i16,
               out result: i16, out done: i1) {
  %zero = hw.constant 0 : i16
  %x = seq.compreg %x_next, %clock reset %reset, %zero : i16
  %y = seq.compreg %y_next, %clock reset %reset, %zero : i16

  %x_larger = comb.icmp ugt %x, %y : i16
  %finished = comb.icmp eq %y, %zero : i16
  %difference = comb.sub %y, %x : i16

  // Keep the smaller number in x, and take it from y.
  %x_step = comb.mux %x_larger, %y, %x : i16
  %y_step = comb.mux %x_larger, %x, %difference : i16
  %x_held = comb.mux %finished, %x, %x_step : i16
  %y_held = comb.mux %finished, %y, %y_step : i16
  %x_next = comb.mux %load, %a, %x_held : i16
  %y_next = comb.mux %load, %b, %y_held : i16

  hw.output %x, %finished : i16, i1
}
