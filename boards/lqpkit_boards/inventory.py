"""The memories and multipliers in a core, and the device's blocks that they will take."""

from dataclasses import dataclass
from functools import lru_cache

from amaranth.hdl import Fragment, _ir, _nir

from lqpkit.model import Model
from lqpkit_boards.devices import BlockRam, Device
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.ip import AxiCore

SPRAM_DEPTH, SPRAM_WIDTH = 16384, 16
DUAL_PORT_WIDTH = 18
MULTIPLIER_BITS = 18


@dataclass(frozen=True)
class Memory:
    name: str  # its path under the core's top module
    depth: int
    width: int
    readers: int
    single_port: bool  # reads and writes share an address

    def blocks(self, ram: BlockRam) -> int:
        shapes = ram.shapes
        if min(self.readers, ram.readers) > 1:
            shapes = tuple(shape for shape in shapes if shape[1] <= DUAL_PORT_WIDTH)
        blocks = min(-(-self.depth // depth) * -(-self.width // width) for depth, width in shapes)
        copies = -(-self.readers // ram.readers)
        small = self.depth * self.width * self.readers < ram.least_bits * blocks * copies
        return 0 if small else blocks * copies


@dataclass(frozen=True)
class Inventory:
    """`in_spram` are tables that the bitstream leaves empty, for the host to load."""

    block_rams: int
    multipliers: int
    in_spram: tuple[Memory, ...]
    latency: int


@lru_cache(maxsize=4)  # choosing a configuration and building it both ask
def take_inventory(model: Model, config: CoreConfig, device: Device, taken: int = 0) -> Inventory:
    """SPRAM is used only where block RAM, of which `taken` are needed elsewhere, runs out."""
    core = AxiCore(model, config)
    netlist = _ir.build_netlist(Fragment.get(core, None), ports=[], name="axi")
    ram = device.family.ram
    memories = sorted(_memories(netlist), key=lambda memory: -memory.blocks(ram))
    blocks = taken + sum(memory.blocks(ram) for memory in memories)
    moved = [
        memory
        for memory in memories
        if blocks > device.capacity.bram
        and memory.single_port
        and memory.depth <= SPRAM_DEPTH
        and memory.width <= SPRAM_WIDTH
    ][: device.sprams]
    blocks -= sum(memory.blocks(ram) for memory in moved)
    products = [c for c in netlist.cells if isinstance(c, _nir.Operator) and c.operator == "*"]
    return Inventory(blocks, sum(map(_multipliers, products)), tuple(moved), core.core.latency)


def _memories(netlist: _nir.Netlist) -> list[Memory]:
    readers = [cell for cell in netlist.cells if isinstance(cell, _nir.SyncReadPort)]
    writers = [cell for cell in netlist.cells if isinstance(cell, _nir.SyncWritePort)]
    memories = []
    for index, cell in enumerate(netlist.cells):
        if isinstance(cell, _nir.Memory):
            reads = [port.addr for port in readers if port.memory == index]
            writes = [port.addr for port in writers if port.memory == index]
            name = ".".join([*netlist.modules[cell.module_idx].name, cell.name])
            single_port = len(reads) == 1 and reads == writes
            memories.append(Memory(name, cell.depth, cell.width, len(reads), single_port))
    return memories


def _multipliers(product: _nir.Operator) -> int:
    """None for a shift, or for a factor of one bit."""
    sizes = [
        len({net for net in factor if net != _nir.Net.from_const(0)}) for factor in product.inputs
    ]
    constants = [sum(factor) for factor in product.inputs if factor.is_const]
    if 1 in constants or (min(sizes) < 2 and not constants):
        return 0
    return -(-sizes[0] // MULTIPLIER_BITS) * -(-sizes[1] // MULTIPLIER_BITS)
