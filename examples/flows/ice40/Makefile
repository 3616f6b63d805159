# Makes a bitstream for the iCEstick with Yosys, nextpnr and IceStorm. `iceprog build/hello.bin` loads it.
GATEWRIGHT ?= gatewright

build/hello.bin: build/hello.asc
	icepack $< $@

build/hello.asc: build/hello.json icestick.pcf
	nextpnr-ice40 --quiet --hx1k --package tq144 --freq 12 --json $< --pcf icestick.pcf --asc $@

build/hello.json: build/hello.sv
	yosys -q -p 'read_verilog -sv $<; synth_ice40 -top hello -json $@'

# The flip-flops of an iCE40 start at zero, so the design needs no reset.
build/hello.sv: hello.mlir
	mkdir -p build
	$(GATEWRIGHT) verilog $< --init zero --check -o $@

# Turns the bitstream back into Verilog, and listens to that in Icarus. Yosys rewrites it in between,
# since icebox_vlog declares each port twice, which Icarus refuses.
listen: build/hello.bin listen.sv
	iceunpack $< build/unpacked.asc
	icebox_vlog -s -p icestick.pcf -n hello build/unpacked.asc > build/unpacked.v
	yosys -q -p 'read_verilog build/unpacked.v; proc; write_verilog build/board.v'
	iverilog -g2012 -o build/listen listen.sv build/board.v
	vvp -n build/listen

.PHONY: listen
.DELETE_ON_ERROR:
