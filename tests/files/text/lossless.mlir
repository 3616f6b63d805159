// RUN: opt %s
// RUN: opt %s --mlir-print-op-generic
!pixel = !hw.struct<red: i4, "odd name": !hw.array<2xi4>>
#file = #hw.output_file<"rtl/", excludeFromFileList>
module attributes {tool.version = "1\0A\FF", tool.table = dense<[1, 2]> : tensor<2xi8>} {
  hw.module private @m<N: i32 = 4>(in %p: !pixel loc(#here), out "a b": !pixel {tool.flag} loc("name"), in %0 "": i1)
      attributes {output_file = #file} {
    %late:2 = "tool.op"(%early, %p) <{kind = #tool.kind<fast>}> ({
    ^entry(%x: !tool.token<"}">):
      "tool.jump"(%x)[^exit] : (!tool.token<"}">) -> () // a comment with a }
    ^exit:
      "tool.end"() : () -> ()
    }) {weight = 1.5e3 : f32, sizes = array<i32: 1, -2>} : (i70, !pixel) -> (i1, !pixel) loc(fused<"why">[#here, unknown])
    %early = hw.constant -0x10000000000000000 : i70 loc(callsite("f" at "g.py":1:2 to :9))
    hw.output %late#1 : !pixel
  } loc(#here)
}
#here = loc("Design.scala":12:3)
