// attributes keep what nothing reads
// YOSYS: proc; select -assert-count 1 a:on_wire; select -assert-count 1 a:on_register; select -assert-count 1 a:on_logic
// YOSYS: select -assert-count 1 a:on_cast; select -assert-count 1 a:on_memory; select -assert-count 1 a:on_instance
// YOSYS: select -assert-count 1 a:on_port
// LINT
hw.module private @leaf(in %a: i2) {}
hw.module private @child(in %probe: i2 {sv.attributes = [#sv.attribute<"on_port">]}) {}
hw.module @top(in %clk: !seq.clock, in %a: i2) {
  %w = hw.wire %a {sv.attributes = [#sv.attribute<"on_wire">, #sv.attribute<"keep">]} : i2
  %r = seq.compreg %a, %clk {sv.attributes = [#sv.attribute<"on_register">, #sv.attribute<"keep">]} : i2
  %sum = comb.add %a, %a {sv.attributes = [#sv.attribute<"on_logic">, #sv.attribute<"keep">]} : i2
  %cast = hw.bitcast %a {sv.attributes = [#sv.attribute<"on_cast">, #sv.attribute<"keep">]} : (i2) -> !hw.array<2xi1>
  %m = seq.firmem 0, 1, undefined, port_order {sv.attributes = [#sv.attribute<"on_memory">]} : <4 x 2>
  seq.firmem.write_port %m[%a] = %a, clock %clk : <4 x 2>
  hw.instance "leaf" @leaf(a: %a: i2) -> () {sv.attributes = [#sv.attribute<"on_instance">]}
  hw.instance "child" @child(probe: %a: i2) -> ()
}
// -----
// statements have their attributes
// STEP: clk=0 a=1 clk=1 -> y=1
// HAS: (* on_process *) always
// HAS: (* on_if *) if
// HAS: (* full_case *) case
// HAS: (* on_loop *) for
// HAS: (* on_write *) r <=
// YOSYS: proc
// LINT
hw.module @top(in %clk: i1, in %a: i1, out y: i1) {
  %zero = hw.constant 0 : i2
  %one = hw.constant 1 : i2
  %r = sv.reg : !hw.inout<i1>
  sv.always posedge %clk {
    sv.if %a {
      sv.case %a : i1 {sv.attributes = [#sv.attribute<"full_case">]}
      default: {
        sv.for %i = %zero to %one step %one : i2 {
          sv.passign %r, %a {sv.attributes = [#sv.attribute<"on_write">]} : i1
        } {sv.attributes = [#sv.attribute<"on_loop">]}
      }
    } {sv.attributes = [#sv.attribute<"on_if">]}
  } {sv.attributes = [#sv.attribute<"on_process">]}
  %y = sv.read_inout %r : !hw.inout<i1>
  hw.output %y : i1
}
// -----
// lowerings pass attributes on
// YOSYS: select -assert-count 3 a:on_shift; select -assert-count 1 m:* a:on_memory %i; select -assert-count 1 m:* a:on_queue %i
// HAS: (* on_assertion *) assert
hw.module @top(in %clk: !seq.clock, in %reset: i1, in %go: i1, in %d: i2, out late: i2, out word: i2, out head: i2) {
  %late = seq.shiftreg [3] %d, %clk, %go {sv.attributes = [#sv.attribute<"on_shift">]} : i2
  %m = seq.hlmem @m %clk, %reset {sv.attributes = [#sv.attribute<"on_memory">]} : <4xi2>
  seq.write %m[%d] %d wren %go {latency = 1} : !seq.hlmem<4xi2>
  %word = seq.read %m[%d] {latency = 0} : !seq.hlmem<4xi2>
  %head, %full, %empty = seq.fifo depth 4 in %d rdEn %go wrEn %go clk %clk rst %reset {sv.attributes = [#sv.attribute<"on_queue">]} : i2
  verif.assert %go {sv.attributes = [#sv.attribute<"on_assertion">]} : i1
  hw.output %late, %word, %head : i2, i2, i2
}
// -----
// a Z passes through muxes of bits
// STEP: s=1 t=1 -> drain=1'bz source=1 nested=1'bz
// STEP: s=0 t=0 -> drain=0 source=1'bz nested=0
hw.module @top(in %s: i1, in %t: i1, out drain: i1, out source: i1, out nested: i1) {
  %false = hw.constant false
  %true = hw.constant true
  %z = sv.constantZ : i1
  %drain = comb.mux %s, %z, %false : i1
  %source = comb.mux %s, %true, %z : i1
  %inner = comb.mux %t, %z, %s : i1
  %nested = comb.mux %s, %inner, %false : i1
  hw.output %drain, %source, %nested : i1, i1, i1
}
// -----
// X and Z in the pattern of `weq` and `wne` match anything
// STEP: op='hb s=1 -> hit=1 miss=0
// STEP: s=0 -> hit=0
// STEP: op='h6 -> hit=1 miss=1
// YOSYS: proc
// LINT
hw.module @top(in %op: i4, in %s: i1, out hit: i1, out miss: i1) {
  %two = hw.constant 2 : i2
  %x = sv.constantX : i2
  %high = comb.concat %two, %x : i2, i2
  %low = comb.concat %x, %two : i2, i2
  %pattern = comb.mux %s, %high, %low : i4
  %hit = comb.icmp weq %op, %pattern : i4
  %miss = comb.icmp wne %op, %high : i4
  hw.output %hit, %miss : i1, i1
}
// -----
// assertions keep their timing, and report sampled values
// STEP: clk=0 n=7 clk=1
// PRINTS: saw 7
// HAS: assert #0 (
// HAS: assume final (
// YOSYS: proc
// LINT
hw.module @top(in %clk: i1, in %n: i4) {
  %seven = hw.constant 7 : i4
  %ok = comb.icmp ne %n, %seven : i4
  %seen = sv.system.sampled %n : i4
  sv.assert.concurrent posedge %clk, %ok message "saw %0d"(%seen) : i4
  sv.always posedge %clk {
    sv.assert %ok, observed label "soon"
    sv.assume %ok, final
  }
}
// -----
// two read-write ports are one block RAM, and an idle port follows the word that it last read
// STEP: clk=0 en=1 w1=1 a1=3 d1='h1111 w2=0 a2=3 d2=0 clk=1 -> q2='h1111
// STEP: clk=0 d1='h2222 w2=1 a2=4 d2='h4444 clk=1 -> q2='h2222
// STEP: clk=0 w1=0 a1=4 a2=3 d2='h3333 clk=1 -> q1='h4444 q2='h3333
// STEP: clk=0 en=0 a1=9 a2=9 clk=1 -> q1='h4444 q2='h3333
// YOSYS: synth_ecp5 -top top -run :map_ffram; select -assert-count 1 t:DP16KD
hw.module @top(
  in %clk: !seq.clock, in %en: i1, in %w1: i1, in %a1: i10, in %d1: i16, in %w2: i1, in %a2: i10, in %d2: i16,
  out q1: i16, out q2: i16
) {
  %m = seq.firmem 1, 1, undefined, port_order : <1000 x 16>
  %q1 = seq.firmem.read_write_port %m[%a1] = %d1 if %w1, clock %clk enable %en : <1000 x 16>
  %q2 = seq.firmem.read_write_port %m[%a2] = %d2 if %w2, clock %clk enable %en : <1000 x 16>
  hw.output %q1, %q2 : i16, i16
}
