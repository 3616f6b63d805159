// RUN: opt %s --run-reproducer
hw.module @m(out o: i1) {
  %loop = comb.parity %loop : i1
  hw.output %loop : i1
}

{-#
  external_resources: {
    mlir_reproducer: {
      pipeline: "builtin.module(check-comb-loops)",
      disable_threading: false
    }
  }
#-}
