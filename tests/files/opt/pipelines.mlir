// RUN: opt %s --dump-pass-pipeline -p 'builtin.module( any(cse), hw-flatten-modules{hw-inline-public hw-inline-all=false}, optimize )'
// RUN: opt %s -p 'hw.module(canonicalise)'
// RUN: opt %s -p 'hw.modul(cse)'
// RUN: opt %s -p 'check-comb-loops{wran}'
// RUN: opt %s -p 'check-comb-loops{warn=maybe}'
// RUN: opt %s -p 'hw.module(hw-dedup)'
// RUN: opt %s -p lower-seq-fifo
// RUN: opt %s -p 'hw.module(cse'
// RUN: opt %s --run-reproducer
hw.module @m() {}
