// RUN: equiv %s %s --top nested --top-b flat --counterexample -
// RUN: sim %s --top nested --vectors boxes.csv
// RUN: sim %s --top flat --vectors boxes.csv

hw.module.extern @box(in %x: i1, out y: i1)

hw.module private @wrapper(in %x: i1, out y: i1) {
  %true = hw.constant true
  %n = comb.xor %x, %true : i1
  %y = hw.instance "u" @box(x: %n: i1) -> (y: i1)
  hw.output %y : i1
}

hw.module @nested(in %a: i1, out o: i1) {
  %y = hw.instance "w" @wrapper(x: %a: i1) -> (y: i1)
  hw.output %y : i1
}

hw.module @flat(in %a: i1, out o: i1) {
  %true = hw.constant true
  %n = comb.xor %a, %true : i1
  %y = hw.instance "w/u" @box(x: %n: i1) -> (y: i1)
  %o = comb.and %y, %a : i1
  hw.output %o : i1
}
