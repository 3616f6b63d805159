// RUN: sim %s --cycles 4
// RUN: sim %s --cycles 4 --no-assert

// A message may show what cannot be simulated.
hw.module @message(in %clk: i1) {
  %clock = seq.to_clock %clk
  %one = hw.constant 1 : i4
  %next = comb.sub %n, %one : i4
  %n = seq.firreg %next clock %clock preset 1 : i4
  %ok = sv.system "onehot0"(%n) : (i4) -> i1
  %sampled = sv.system.sampled %n : i4
  %signed = sv.system "signed"(%sampled) : (i4) -> i4
  %text = sv.sformatf "%0d (%b)"(%signed, %n) : i4, i4
  %seed = sv.verbatim.expr "`SEED" : () -> i32
  sv.assert.concurrent posedge %clk, %ok message "n is %s, seed %0d"(%text, %seed) : !hw.string, i32
}
// -----
hw.module @condition(in %clk: i1) {
  %ok = sv.verbatim.expr "ready()" : () -> i1
  sv.always posedge %clk { sv.assert %ok, immediate }
}
// -----
hw.module @text(in %clk: i1) {
  sv.verbatim "assert property (@(posedge {{0}}) a |=> b);"(%clk) : i1
}
// -----
hw.module @temporal(in %clk: i1) {
  %later = "ltl.delay"(%clk) {delay = 1, length = 0} : (i1) -> !ltl.sequence
  verif.assert %later : !ltl.sequence
  "checker.assert_stable"(%clk) : (i1) -> ()
}
