hw.module @radio(in %clock: i1) {
  "power.domain"() {name = "sleepy"} : () -> ()
  sv.always posedge %clock {
    "power.domain"() {name = "sleepy"} : () -> ()
  }
}
hw.module @timer() {
  "power.domain"() {name = "always_on"} : () -> ()
}
