"""Fills the folder."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from amaranth.hdl import Shape
from amaranth.lib.wiring import In

from lqpkit.files import PathLike, atomic_folder
from lqpkit.model import Model
from lqpkit_hw import registers
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import export_core
from lqpkit_hw.external.image import PlacedTable, memory_checksum, memory_image, memory_layout
from lqpkit_hw.external.reader import ID_BITS
from lqpkit_hw.folder.vectors import make_vectors
from lqpkit_hw.ip import axi_ports
from lqpkit_hw.results import result_ports
from lqpkit_hw.status import FRAME_NUMBER_AT, Fault
from lqpkit_hw.tables import table_images


class Port(NamedTuple):
    name: str
    is_input: bool
    bits: int


class MemoryFacts(NamedTuple):
    size: int
    checksum: int
    tables: list[PlacedTable]
    id_bits: int = ID_BITS


def write_ip(model: Model, folder: PathLike, config: CoreConfig | None = None) -> list[Path]:
    """Write the core's Verilog and everything that goes with it. Returns the files' paths."""
    files = _ip_files(model, config or CoreConfig.for_model(model))
    with atomic_folder(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [Path(folder) / name for name in files]


def table_image(model: Model, config: CoreConfig) -> bytes:
    """Little-endian 32-bit words: the shape, the thresholds, then each table's words."""
    known = registers.register_map(model, config)
    thresholds = [r.reset for r in known.values() if r.address >= registers.THRESHOLDS_AT]
    parts = [[known["shape"].reset, *thresholds]]
    tables = [image.words for image in table_images(model, config)]
    return b"".join(np.asarray(part, "<u4").tobytes() for part in (*parts, *tables))


def register_table(rows: Iterable[registers.Register]) -> str:
    """The registers in Markdown."""
    return _templates().get_template("registers.md.jinja").render(rows=rows)


def _ip_files(model: Model, config: CoreConfig) -> dict[str, str | bytes]:
    export, name = export_core(model, config), config.name
    vectors, register_map = make_vectors(model, config), registers.register_map(model, config)
    image = table_image(model, config)
    memory, facts = {}, None
    if config.memory == "external":
        codes = memory_image(model)
        memory[f"{name}_memory.bin"] = codes.tobytes()
        facts = MemoryFacts(len(codes), memory_checksum(codes), memory_layout(model))
    members = {"aclk": In(1), "aresetn": In(1), **axi_ports(model, config)}
    ports = [Port(n, m.flow is In, Shape.cast(m.shape).width) for n, m in members.items()]
    context = {
        "version": version("lqpkit"),
        "name": name,
        "model": model,
        "feature": model.features[0],
        "config": config,
        "latency": export.latency,
        "ports": ports,
        "interfaces": _by_interface(ports),
        "results": result_ports(model, config),
        "registers": register_map,
        "register_names": {register.address: n for n, register in register_map.items()},
        "register_table": register_table(register_map.values()),
        "address_bits": registers.ADDRESS_BITS,
        "thresholds": [r for r in register_map.values() if r.address >= registers.THRESHOLDS_AT],
        "tables": table_images(model, config),
        "image_words": len(image) // 4,
        "faults": list(Fault),
        "frame_number_at": FRAME_NUMBER_AT,
        "vectors": vectors,
        "memory": facts,
    }
    rendered = {
        f"{name}.h": "core.h",
        f"{name}.md": "datasheet.md",
        f"{name}.core": "fusesoc.core",
        f"{name}.sdc": "timing.sdc",
        "tb.v": "tb.v",
    }
    return {
        f"{name}.v": export.verilog,
        f"{name}_tables.bin": image,
        **memory,
        **{f: _templates().get_template(f"{t}.jinja").render(context) for f, t in rendered.items()},
        **{beats.file: beats.text for beats in (vectors.video, *vectors.results)},
    }


def _by_interface(ports: Iterable[Port]) -> dict[str, list[Port]]:
    interfaces: dict[str, list[Port]] = {}
    for port in ports:
        interfaces.setdefault(port.name.rpartition("_")[0], []).append(port)
    return interfaces


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("lqpkit_hw.folder"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
