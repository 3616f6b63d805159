// RUN: prove %s
// The assumption keeps `a` low. So `low` holds, and only the cover of `b` can be hit.
hw.module @top(in %clk: i1, in %a: i1, in %b: i1) {
  %not_a = comb.truth_table %a -> [true, false]
  sv.assume.concurrent posedge %clk, %not_a
  sv.assert.concurrent posedge %clk, %not_a label "low"
  sv.cover.concurrent posedge %clk, %a label "a_high"
  sv.always posedge %clk {
    sv.cover %b, immediate label "b_high"
  }
}
