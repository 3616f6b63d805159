"""Three designs in PyCDE 0.12. Running this prints the MLIR of the one that its argument names."""

import sys
import tempfile

from pycde import AppID, Clock, Input, Module, Output, Reset, System, fsm, generator
from pycde.constructs import Reg
from pycde.seq import FIFO, Counter
from pycde.types import Array, Bit, SInt, StructType, UInt


class Toll(fsm.Machine):
    coin = Input(Bit)
    push = Input(Bit)

    locked = fsm.State(initial=True)
    open = fsm.State()
    alarm = fsm.State()
    locked.set_transitions((open, lambda ports: ports.coin), (alarm, lambda ports: ports.push))
    open.set_transitions((locked, lambda ports: ports.push))
    alarm.set_transitions((locked, lambda ports: ports.coin & ~ports.push))


class Turnstile(Module):
    """A coin lets one person through, and a push without one sets off the alarm."""

    clk = Clock()
    rst = Reset()
    coin = Input(Bit)
    push = Input(Bit)
    open = Output(Bit)
    alarm = Output(Bit)
    passed = Output(UInt(4))

    @generator
    def build(ports):
        toll = Toll(coin=ports.coin, push=ports.push, clk=ports.clk, rst=ports.rst)
        passes = toll.is_open & ports.push
        counter = Counter(4)(
            clk=ports.clk, rst=ports.rst, clear=Bit(0), increment=passes, appid=AppID("passed")
        )
        ports.open = toll.is_open
        ports.alarm = toll.is_alarm
        ports.passed = counter.out


class Average(Module):
    """The mean of the last three signed samples, and that times an unsigned gain."""

    clk = Clock()
    rst = Reset()
    x = Input(SInt(8))
    gain = Input(UInt(3))
    mean = Output(SInt(8))
    scaled = Output(SInt(11))
    falling = Output(Bit)

    @generator
    def build(ports):
        x1 = ports.x.reg(ports.clk, ports.rst, name="x1")
        x2 = x1.reg(ports.clk, ports.rst, name="x2")
        mean = ((ports.x + x1 + x2) / UInt(2)(3)).as_sint(8)
        ports.mean = mean
        ports.scaled = mean * ports.gain
        ports.falling = ports.x < x1


Point = StructType({"x": SInt(4), "y": SInt(4)})
Position = Array(SInt(6), 2)


class Track(Module):
    """Steps wait in a queue, and move a position when they are taken from it."""

    clk = Clock()
    rst = Reset()
    step = Input(Point)
    put = Input(Bit)
    take = Input(Bit)
    axis = Input(Bit)
    at = Output(SInt(6))
    empty = Output(Bit)

    @generator
    def build(ports):
        queue = FIFO(Point, 4, ports.clk, ports.rst)
        queue.push(ports.step, ports.put & ~queue.full)
        moves = ports.take & ~queue.empty
        step = queue.pop(moves)
        position = Reg(Position, ports.clk, ports.rst, rst_value=[-3, 5], ce=moves, name="position")
        position.assign(Position([(position[0] + step.x).as_sint(6), (position[1] + step.y).as_sint(6)]))
        ports.at = position[ports.axis]
        ports.empty = queue.empty


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        system = System([globals()[sys.argv[1]]], output_directory=folder)
        system.generate()
        system.print()
