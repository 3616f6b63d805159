// Checks the circuit against the standard library's gcd.

#include "Vgcd.h"

#include <cstdio>
#include <numeric>

static void cycle(Vgcd &dut) {
  for (int level : {0, 1}) {
    dut.clock = level;
    dut.eval();
  }
}

int main() {
  Vgcd dut;
  dut.reset = 1;
  cycle(dut);
  dut.reset = 0;

  int pairs = 0;
  for (int a = 1; a < 2000; a += 37) {
    for (int b = 1; b < 2000; b += 41, pairs++) {
      dut.a = a;
      dut.b = b;
      dut.load = 1;
      cycle(dut);
      dut.load = 0;
      for (int patience = 2 * (a + b); !dut.done && patience > 0; patience--)
        cycle(dut);
      if (!dut.done || dut.result != std::gcd(a, b)) {
        std::printf("gcd(%d, %d) is not %d\n", a, b, dut.result);
        return 1;
      }
    }
  }
  std::printf("%d pairs agree\n", pairs);
}
