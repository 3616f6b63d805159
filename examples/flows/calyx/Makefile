# Takes a Calyx kernel from source to results: `make` needs no other tool, and `make icarus` runs the Verilog.
GATEWRIGHT ?= gatewright
KERNEL = ../../calyx/dot_product

results:
	$(GATEWRIGHT) sim $(KERNEL).futil --data $(KERNEL).json

# Each `@external` memory loads NAME.dat, and at the end dumps NAME.out.
icarus: build/kernel.sv testbench.sv
	printf '%x\n' 1 2 3 4 > build/a.dat
	printf '%x\n' 5 6 7 8 > build/b.dat
	printf '%x\n' 0 > build/result.dat
	iverilog -g2012 -o build/kernel $^
	vvp -n build/kernel +DATA=build
	cat build/result.out

# The depfile adds whatever the kernel imports.
build/kernel.sv: $(KERNEL).futil
	mkdir -p build
	$(GATEWRIGHT) verilog $< -o $@ --depfile build/kernel.d

-include build/kernel.d

.PHONY: results icarus
