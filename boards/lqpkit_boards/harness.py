"""A top level with three pins, for routing a core that has more ports than a package."""

from dataclasses import dataclass

from amaranth.hdl import Value
from amaranth.lib import wiring

from lqpkit_boards.devices import Resources

TOP = "routing_harness"
CLOCK = "clock"
FOLD = 3  # outputs that one LUT4 folds into the signature, beside the stage before


@dataclass(frozen=True)
class Harness:
    """A shift register drives every input, and a chain of XORs observes every output.

    The core stays a module of its own in synthesis, so none of its logic can be pruned or merged
    with the harness.
    """

    core: str
    clock: str
    inputs: tuple[tuple[str, int], ...]  # names and widths
    outputs: tuple[tuple[str, int], ...]

    @classmethod
    def around(cls, component: wiring.Component, name: str, clock: str) -> "Harness":
        ports: dict[wiring.Flow, list[tuple[str, int]]] = {wiring.In: [], wiring.Out: []}
        for path, member, value in component.signature.flatten(component):
            port = "__".join(map(str, path))
            if port != clock:
                ports[member.flow].append((port, len(Value.cast(value))))
        return cls(name, clock, tuple(ports[wiring.In]), tuple(ports[wiring.Out]))

    @property
    def _input_bits(self) -> int:
        return sum(width for _, width in self.inputs)

    @property
    def _stages(self) -> int:
        return -(-sum(width for _, width in self.outputs) // FOLD)

    @property
    def cost(self) -> Resources:
        return Resources(lut=self._stages, ff=self._input_bits + self._stages)

    @property
    def verilog(self) -> str:
        connections = [
            f".{self.clock}({CLOCK})",
            *_slices("stimulus", self.inputs),
            *_slices("response", self.outputs),
        ]
        observed = sum(width for _, width in self.outputs)
        ports = ",\n    ".join(connections)
        return f"""\
module {TOP} (input {CLOCK}, input serial_in, output serial_out);
  reg [{self._input_bits - 1}:0] stimulus;
  reg [{self._stages - 1}:0] signature;
  wire [{observed - 1}:0] response;
  wire [{self._stages}:0] earlier = {{signature, 1'b0}};
  wire [{FOLD * self._stages - 1}:0] padded = response;
  integer n;
  always @(posedge {CLOCK}) begin
    stimulus <= {{stimulus, serial_in}};
    for (n = 0; n < {self._stages}; n = n + 1)
      signature[n] <= ^{{earlier[n], padded[{FOLD} * n +: {FOLD}]}};
  end
  assign serial_out = earlier[{self._stages}];
  (* keep_hierarchy *) {self.core} core (
    {ports}
  );
endmodule
"""


def _slices(bus: str, ports: tuple[tuple[str, int], ...]) -> list[str]:
    connections, start = [], 0
    for name, width in ports:
        if width:
            connections.append(f".{name}({bus}[{start} +: {width}])")
        start += width
    return connections
