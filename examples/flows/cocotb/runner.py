"""An ordinary script for cocotb's Python runner, but for its import, which was from `cocotb_tools.runner`.

Run it as `PYTHONPATH=$(gatewright cocotb-files) python runner.py`.
"""

from gatewright_cocotb import get_runner

runner = get_runner("icarus")
runner.build(sources=["../../fifo.mlir"], hdl_toplevel="fifo")
runner.test(hdl_toplevel="fifo", test_module="test_fifo")
