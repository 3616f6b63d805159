// RUN: opt %s -p 'hw.module(cse,dce)' --mlir-print-ir-after-change --mlir-pass-statistics
// RUN: opt %s -p 'hw.module(cse),cse' --mlir-pass-statistics --mlir-pass-statistics-display=list --mlir-print-debuginfo
// RUN: opt %s -p 'hw.module(dce)' --mlir-print-ir-before=dce --mlir-print-ir-module-scope
// RUN: opt %s -p 'cse,hw-keep-top' --mlir-print-ir-after-failure
hw.module @twins(in %a: i1, out o: i1) {
  %0 = comb.parity %a : i1
  %1 = comb.parity %a : i1
  hw.output %1 : i1
}
hw.module @empty() {}
