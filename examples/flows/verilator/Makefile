# Compiles gcd.mlir, and runs it in Verilator under a C++ testbench.
GATEWRIGHT ?= gatewright

run: build/obj/Vgcd
	$<

build/obj/Vgcd: build/rtl/filelist.f testbench.cpp
	verilator -Wall --cc --exe --build -CFLAGS -std=c++17 --Mdir build/obj -F $< $(abspath testbench.cpp)

build/rtl/filelist.f: ../../gcd.mlir
	$(GATEWRIGHT) verilog $< --split build/rtl

.PHONY: run
