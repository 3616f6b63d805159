# Draws the manual's pictures. It needs gatewright, Graphviz and cocotb.
all: crates.svg schedule.svg cone.svg die.svg die-wave.svg

%.svg: %.dot
	dot -Tsvg $< -o $@

cone.svg: ../../examples/fifo.mlir
	gatewright cone $< --output empty | gatewright graph - -o $@

die.svg: build/die.mlir
	gatewright graph $< -o $@

die-wave.svg: build/die.mlir build/test_die.py wave.py
	cd build && gatewright cocotb die.mlir --top die --module test_die --wave die.vcd
	python3 wave.py build/die.vcd clock reset roll face wraps > $@

# The tutorial has each of its files in the code block after "Save this as".
build/%: ../tutorial.md
	mkdir -p build
	sed -n '/^Save this as `$*`/,/^```$$/p' $< | sed '1,3d;$$d' > $@

.PHONY: all
.DELETE_ON_ERROR:
