"""The memory of the cocotb bench."""

from collections.abc import Callable, Iterator
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge
from cocotbext import axi

from lqpkit_sim.fixed_memory import FixedMemory
from lqpkit_sim.memory import OKAY, PAUSE_ADDRESSES, PAUSE_DATA
from lqpkit_sim.script import Op, Script, Step


class Pins:
    def __init__(self, dut: Any) -> None:
        self._dut = dut

    def __getitem__(self, name: str) -> Any:
        return getattr(self._dut, name).value

    def __setitem__(self, name: str, value: int) -> None:
        getattr(self._dut, name).value = int(value)


class CocotbMemory:
    """`FixedMemory` or, in a script with pauses, cocotbext-axi's RAM with the same contents."""

    def __init__(self, dut: Any, script: Script, pauses: Callable[..., Iterator[bool]]) -> None:
        self._pins, self._contents = Pins(dut), FixedMemory(script, len(dut.m_axi_rdata))
        self._ram = None
        if not script.pauses.any():
            cocotb.start_soon(self._serve(dut.aclk))
            return
        bus = axi.AxiReadBus.from_prefix(dut, "m_axi")
        self._ram = ram = axi.AxiRamRead(bus, dut.aclk, size=1 << len(dut.m_axi_araddr))
        ram.read = self._read
        ram.ar_channel.queue_occupancy_limit = ram.r_channel.queue_occupancy_limit = 64
        ram.ar_channel.set_pause_generator(pauses(1 << PAUSE_ADDRESSES, stalls=False))
        ram.r_channel.set_pause_generator(pauses(1 << PAUSE_DATA, stalls=False))

    @property
    def moving(self) -> bool:
        return bool(self._pins["m_axi_rvalid"] == 1 and self._pins["m_axi_rready"] == 1)

    def perform(self, step: Step) -> None:
        self._contents.perform(step)
        if self._ram and step.op == Op.RESET and step.mask:
            for part in self._ram, self._ram.ar_channel, self._ram.r_channel:
                part.assert_reset()

    def _read(self, address: int, length: int) -> bytes:
        data, response = self._contents.read(address)
        if response != OKAY:
            raise OSError("the RAM answers this with SLVERR")
        return data.to_bytes(length, "little")

    async def _serve(self, clock: Any) -> None:
        clocks = 0
        while True:
            self._contents.drive(self._pins, clocks)
            await RisingEdge(clock)
            self._contents.sample(self._pins, clocks)
            clocks += 1
