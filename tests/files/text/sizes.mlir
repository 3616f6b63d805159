// RUN: opt %s
hw.module @m(in %a: !hw.array<18446744073709551615xi0>, in %b: !seq.hlmem<9223372036854775808xi1>) {
  %m = seq.firmem 0, 1, undefined, port_order : <9223372036854775808 x 1>
}
