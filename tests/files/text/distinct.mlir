// RUN: opt %s --pass-pipeline='hw.module(cse,canonicalize{ max-iterations=10 top-down=true})'
// RUN: opt %s --pass-pipeline=hw-memory-sim{repl-seq-mem=true}

#name = "second"
#first = distinct[0]<>
hw.module @top(in %a: i4, out y: i4) attributes {test.id = #first} {
  %y = comb.mul %a, %a {test.owners = [#first, distinct[1]<#name>]} : i4
  hw.output %y : i4
}
