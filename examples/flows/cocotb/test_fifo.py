"""Tests the queue of fifo.mlir against Python's own."""

import random
from collections import deque

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge


@cocotb.test()
async def keeps_order(dut):
    dut.push.value = dut.pop.value = 0
    Clock(dut.clk, 10, "ns").start()
    model = deque()
    for _ in range(1000):
        await FallingEdge(dut.clk)
        assert dut.empty.value == (len(model) == 0)
        assert dut.full.value == (len(model) == 4)
        pushes = len(model) < 4 and random.random() < 0.5
        pops = len(model) > 0 and random.random() < 0.5
        data = random.randrange(256)
        dut.push.value, dut.pop.value, dut.data.value = pushes, pops, data
        if pops:
            assert dut.head.value == model.popleft()
        if pushes:
            model.append(data)
