// RUN: opt %s
sim.func.dpi private @old(in %x : i32, out y : i8 {sim.func.explicitly_returned})
sim.func.dpi @c_code(in %x : i32, inout %y : i7, return r : i8) attributes {verilogName = "in_c"}
sv.func private @declared(in %name : !hw.string, out fd : i32 {sv.func.explicitly_returned})
sv.func @defined(in %a : i8, out b : i8) {
  sv.return %a : i8
}
sv.func.dpi.import linkage "in_c" @declared
sv.reserve_names ["taken"]
sv.package @types {
  hw.typedecl @word : i12
} {hw.verilogName = "Types"}
sv.interface @stream attributes {comment = "a stream"} {
  sv.interface.signal @data : i8
  sv.interface.modport @sink (input @data)
}
sv.verbatim.source private @delay.v<WIDTH: i32> attributes {content = "…", output_file = #hw.output_file<"delay.v">, verilogName = "delay"}
sv.verbatim.module private @delay<WIDTH: i32>(in %d : i4, out q : i4) attributes {source = @delay.v}
hw.module @top<MODE: i8>(in %a: i1, in %x: i32, in %y: i7, in %clock: !seq.clock) attributes {output_filelist = #hw.output_filelist<"top.list">} {
  %bus = sv.interface.instance sym @bus : !sv.interface<@stream>
  %sink = sv.modport.get %bus @sink : !sv.interface<@stream> -> !sv.modport<@stream::@sink>
  %data = sv.interface.signal.read %bus(@stream::@data) : i8
  sv.interface.signal.assign %bus(@stream::@data) = %data : i8
  %y2, %r = sim.func.dpi.call @c_code(%x, %y) clock %clock enable %a : (i32, i7) -> (i7, i8)
  %found, %value = sim.plusargs.value "n=%d" : i5
  sv.initial {
    sv.case %a : i1
    case %found: {
      %b = sv.func.call.procedural @defined(%data) : (i8) -> i8
    }
    case b1: {
      sv.exit
    }
  }
  sv.generate "mode" : {
    sv.generate.case #hw.param.decl.ref<"MODE"> : i8 [
      case (0 : i8, "zero") {}
      case (unit, "other") {}
    ]
    sv.generate.for %i : i32 = 0 to 10 : i32 step 1 name "lane" {}
  }
}
