// RUN: opt %s -p 'lower-to-core,hw.module(lower-ltl-to-monitors,canonicalize)'

hw.module @Handshake(in %clk: i1, in %rst: i1, in %req: i1, in %ack: i1) {
  %soon = ltl.delay %ack, 1, 1 : i1
  %answered = ltl.implication %req, %soon : i1, !ltl.sequence
  sv.assert_property %answered on posedge %clk disable_iff %rst label "answered" : !ltl.property
}
