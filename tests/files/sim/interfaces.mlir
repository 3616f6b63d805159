// RUN: sim %s --cycles 1
// A loop makes a lane for each count, which gives 0x321. Nothing drives `up`, so it is zero.
sv.interface @link {
  sv.interface.signal @down : i12
  sv.interface.signal @up : i12
  sv.interface.modport @child (input @down, output @up)
}
hw.module private @idle(in %bus: !sv.modport<@link::@child>, in %x: i12, out y: i12) {
  hw.output %x : i12
}
hw.module @top(out lanes: i12, out up: i12) {
  %one = hw.constant 1 : i4
  %all = sv.wire : !hw.inout<array<3xi4>>
  sv.generate.for %i : i4 = 0 to 3 step 1 name "lane" {
    %lane = sv.array_index_inout %all[%i] : !hw.inout<array<3xi4>>, i4
    %value = comb.add %i, %one : i4
    sv.assign %lane, %value : i4
  }
  %array = sv.read_inout %all : !hw.inout<array<3xi4>>
  %bits = hw.bitcast %array : (!hw.array<3xi4>) -> i12
  %bus = sv.interface.instance : !sv.interface<@link>
  sv.interface.signal.assign %bus(@link::@down) = %bits : i12
  %down = sv.interface.signal.read %bus(@link::@down) : i12
  %up = sv.interface.signal.read %bus(@link::@up) : i12
  %port = sv.modport.get %bus @child : !sv.interface<@link> -> !sv.modport<@link::@child>
  %y = hw.instance "idle" @idle(bus: %port: !sv.modport<@link::@child>, x: %down: i12) -> (y: i12)
  hw.output %y, %up : i12, i12
}
