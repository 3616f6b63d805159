# An ordinary cocotb Makefile, but for its last line, which was:
#     include $(shell cocotb-config --makefiles)/Makefile.sim
VERILOG_SOURCES = ../../fifo.mlir
COCOTB_TOPLEVEL = fifo
COCOTB_TEST_MODULES = test_fifo

include $(shell gatewright cocotb-files)/Makefile.sim
