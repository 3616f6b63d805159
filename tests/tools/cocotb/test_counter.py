import cocotb
from cocotb.clock import Clock
from cocotb.handle import Force, Release
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, ReadOnly, RisingEdge, Timer


async def start(dut, step):
    dut.step.value = step
    dut.counter["value"].value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)


@cocotb.test()
async def an_edge_sees_the_old_value(dut):
    await start(dut, 2)
    await RisingEdge(dut.clk)
    assert (get_sim_time("ns"), dut.count.value) == (5, 0)
    await ReadOnly()
    assert dut.count.value == 2


@cocotb.test()
async def plusargs(dut):
    await start(dut, int(cocotb.plusargs["step"]))
    await ClockCycles(dut.clk, 5)
    assert dut.count.value == 12


@cocotb.test()
async def handles(dut):
    assert {"clk", "step", "counter", "rom"} <= {handle._name for handle in dut}
    assert (len(dut.count), dut.DEPTH.value) == (8, 4)


@cocotb.test()
async def a_memory_has_two_names(dut):
    dut.rom[2].value = 7
    dut.rom_ext.Memory[3].value = 9
    for at, word in [(2, 7), (3, 9)]:
        dut.at.value = at
        await Timer(1, "ns")
        assert dut.word.value == dut.rom[at].value == word


@cocotb.test()
async def force_and_release(dut):
    await start(dut, 1)
    dut.counter.sum.value = Force(40)
    await ClockCycles(dut.clk, 3)
    await FallingEdge(dut.clk)
    assert dut.count.value == 40
    dut.counter.sum.value = Release()
    await FallingEdge(dut.clk)
    assert dut.count.value == 41


@cocotb.test()
async def a_deposit_lasts_until_the_driver_changes(dut):
    await start(dut, 1)
    await Timer(1, "ns")
    dut.counter.sum.value = 20
    await FallingEdge(dut.clk)
    assert dut.count.value == 20
    await FallingEdge(dut.clk)
    assert dut.count.value == 21
