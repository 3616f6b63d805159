// logic outside a process sees the blocking assignments within it
// STEP: clk=0 a=5 clk=1 -> first=12 second=26
// LINT
hw.module @top(in %clk: i1, in %a: i8, out first: i8, out second: i8) {
  %one = hw.constant 1 : i8
  %t = sv.reg : !hw.inout<i8>
  %p = sv.reg : !hw.inout<i8>
  %q = sv.reg : !hw.inout<i8>
  %now = sv.read_inout %t : !hw.inout<i8>
  %next = comb.add %now, %one : i8
  %twice = comb.add %next, %next : i8
  sv.always posedge %clk {
    sv.bpassign %t, %a : i8
    sv.passign %p, %twice : i8
    sv.bpassign %t, %twice : i8
    sv.passign %q, %twice : i8
  }
  %first = sv.read_inout %p : !hw.inout<i8>
  %second = sv.read_inout %q : !hw.inout<i8>
  hw.output %first, %second : i8, i8
}
// -----
// a loop keeps the bound and the value that were read before it
// STEP: n=3 -> y=12
hw.module @top(in %n: i4, out y: i4) {
  %zero = hw.constant 0 : i4
  %one = hw.constant 1 : i4
  %x = sv.reg : !hw.inout<i4>
  %now = sv.read_inout %x : !hw.inout<i4>
  sv.alwayscomb {
    sv.bpassign %x, %n : i4
    %before = sv.read_inout %x : !hw.inout<i4>
    sv.for %i = %zero to %now step %one : i4 {
      %sum = comb.add %now, %before : i4
      sv.bpassign %x, %sum : i4
    }
  }
  hw.output %now : i4
}
// -----
// an initial process waits for no wire
// STEP: -> y='h9
hw.module @top(out y: i4) {
  %seed = hw.constant 0x32 : i8
  %x = sv.reg init %seed : !hw.inout<i8>
  %r = sv.reg : !hw.inout<i4>
  %now = sv.read_inout %x : !hw.inout<i8>
  %triple = comb.add %now, %now, %now : i8
  %high = comb.extract %triple from 4 : (i8) -> i4
  sv.initial {
    sv.bpassign %x, %seed : i8
    sv.bpassign %r, %high : i4
  }
  %y = sv.read_inout %r : !hw.inout<i4>
  hw.output %y : i4
}
// -----
// the index of a write has the value of its moment, however many terms it has
// FLAGS: --init zero --lowering-options=maximumNumberOfTermsPerExpression=1
// STEP: clk=0 a=1 d=7 clk=1 -> y='h0070
// STEP: clk=0 a=3 d=9 clk=1 -> y='h0970
hw.module @top(in %clk: i1, in %a: i2, in %d: i4, out y: !hw.array<4xi4>) {
  %one = hw.constant 1 : i2
  %head = sv.reg : !hw.inout<i2>
  %slots = sv.reg : !hw.inout<array<4xi4>>
  sv.always posedge %clk {
    %old = sv.read_inout %head : !hw.inout<i2>
    sv.bpassign %head, %a : i2
    %index = comb.add %old, %one : i2
    %slot = sv.array_index_inout %slots[%index] : !hw.inout<array<4xi4>>, i2
    sv.passign %slot, %d : i4
  }
  %y = sv.read_inout %slots : !hw.inout<array<4xi4>>
  hw.output %y : !hw.array<4xi4>
}
// -----
// temporaries and counters within a branch make no latch
// STEP: a='h1 go=1 -> y='h9
// YOSYS: proc; select -assert-none t:$dlatch
// LINT
hw.module @top(in %a: i4, in %go: i1, out y: i4) {
  %zero = hw.constant 0 : i2
  %one = hw.constant 1 : i2
  %two = hw.constant 2 : i2
  %x = sv.reg : !hw.inout<i4>
  sv.alwayscomb {
    sv.bpassign %x, %a : i4
    sv.if %go {
      sv.for %i = %zero to %two step %one : i2 {
        %now = sv.read_inout %x : !hw.inout<i4>
        %sum = comb.add %now, %a : i4
        %square = comb.mul %sum, %sum : i4
        sv.bpassign %x, %square : i4
      }
    }
  }
  %y = sv.read_inout %x : !hw.inout<i4>
  hw.output %y : i4
}
// -----
// a process that holds some bits is a latch
// STEP: open=1 d=2 -> y='ha
// STEP: open=0 d=1 -> y='h9
// YOSYS: proc; select -assert-count 1 t:$dlatch
// LINT
hw.module @top(in %open: i1, in %d: i2, out y: !hw.array<2xi2>) {
  %false = hw.constant false
  %true = hw.constant true
  %x = sv.reg : !hw.inout<array<2xi2>>
  %low = sv.array_index_inout %x[%false] : !hw.inout<array<2xi2>>, i1
  %high = sv.array_index_inout %x[%true] : !hw.inout<array<2xi2>>, i1
  sv.alwayscomb {
    sv.bpassign %low, %d : i2
    sv.if %open { sv.bpassign %high, %d : i2 }
  }
  %y = sv.read_inout %x : !hw.inout<array<2xi2>>
  hw.output %y : !hw.array<2xi2>
}
// -----
// `always @*` runs though it reads only constants and its own variables
// FLAGS: --lowering-options=noAlwaysComb
// STEP: -> y=6
// LINT
hw.module @top(out y: i4) {
  %three = hw.constant 3 : i4
  %x = sv.reg : !hw.inout<i4>
  %y = sv.read_inout %x : !hw.inout<i4>
  sv.alwayscomb {
    sv.bpassign %x, %three : i4
    %twice = comb.add %y, %y : i4
    sv.bpassign %x, %twice : i4
  }
  hw.output %y : i4
}
// -----
// an asynchronous reset acts from time 0
// STEP: clk=0 reset=1 reset_n=0 d=1 -> p=5 q=6
// STEP: reset=0 reset_n=1 clk=1 -> p=1 q=1
// YOSYS: proc; select -assert-count 2 t:$adff
// LINT
hw.module @top(in %clk: !seq.clock, in %reset: i1, in %reset_n: i1, in %d: i4, out p: i4, out q: i4) {
  %true = hw.constant true
  %five = hw.constant 5 : i4
  %six = hw.constant 6 : i4
  %inverse = comb.xor %reset_n, %true : i1
  %p = seq.firreg %d clock %clk reset async %reset, %five preset 2 : i4
  %q = seq.firreg %d clock %clk reset async %inverse, %six : i4
  hw.output %p, %q : i4, i4
}
// -----
// the test of an inverted reset stays in its process, though other logic shares it
// STEP: clk=0 reset_n=1 d=1 clk=1 -> q=1
// STEP: reset_n=0 -> q=0 busy=1
// YOSYS: proc; select -assert-count 1 t:$adff
hw.module @top(in %clk: i1, in %reset_n: i1, in %d: i1, out q: i1, out busy: i1) {
  %true = hw.constant true
  %false = hw.constant false
  %busy = comb.xor %reset_n, %true : i1
  %r = sv.reg : !hw.inout<i1>
  sv.always posedge %clk, negedge %reset_n {
    sv.if %busy { sv.passign %r, %false : i1 } else { sv.passign %r, %d : i1 }
  }
  %q = sv.read_inout %r : !hw.inout<i1>
  hw.output %q, %busy : i1, i1
}
// -----
// `--init zero` comes before the design's own initial values
// FLAGS: --init zero
// STEP: i=0 -> y=0
// STEP: i=1 -> y=9
// YOSYS: synth
hw.module @top(in %i: i1, out y: i4) {
  %true = hw.constant true
  %nine = hw.constant 9 : i4
  %words = sv.reg : !hw.inout<uarray<2xi4>>
  %last = sv.array_index_inout %words[%true] : !hw.inout<uarray<2xi4>>, i1
  sv.initial { sv.bpassign %last, %nine : i4 }
  %word = sv.array_index_inout %words[%i] : !hw.inout<uarray<2xi4>>, i1
  %y = sv.read_inout %word : !hw.inout<i4>
  hw.output %y : i4
}
