#include "svdpi.h"

extern "C" short sum_all(const svOpenArrayHandle values, int* total) {
  for (int i = 0; i < svSize(values, 1); i++) *total += (i + 1) * *static_cast<char*>(svGetArrElemPtr1(values, i));
  return static_cast<short>(svSize(values, 1));
}
