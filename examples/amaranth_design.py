"""The core inside an Amaranth design, which names the commonest word of each frame.

    python examples/amaranth_design.py

`Core` has streams and a settings port, and needs no processor. For AXI ports and registers, use
`lqpkit_hw.AxiCore` in its place.
"""

import numpy as np
from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

import lqpkit
from lqpkit_hw import Core, CoreConfig

WIDTH, HEIGHT = 24, 16


class CommonestWord(wiring.Component):
    """Video in, a pixel a clock. After each good frame, `found` pulses with the fullest bin."""

    def __init__(self, model: lqpkit.Model) -> None:
        self.model = model
        self.core = Core(model, CoreConfig(max_width=WIDTH, max_height=HEIGHT))
        video = stream.Signature(self.core.i.payload.shape())
        super().__init__({"video": In(video), "found": Out(1), "word": Out(range(model.bins))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        wiring.connect(m, wiring.flipped(self.video), core.i)
        m.d.comb += core.settings.eq(
            core.settings.shape().const(
                {
                    "width": WIDTH,
                    "height": HEIGHT,
                    "region": {"right": WIDTH, "bottom": HEIGHT},
                    "thresholds": {"feature0": self.model.features[0].thresholds},
                }
            )
        )

        beat = core.histogram.payload
        position = Signal.like(self.word)
        most = Signal.like(beat.data)
        m.d.comb += core.histogram.ready.eq(1)
        m.d.sync += self.found.eq(0)
        with m.If(core.histogram.valid & beat.last):  # the status, whose low byte has the faults
            m.d.sync += [self.found.eq(beat.data[:8] == 0), position.eq(0), most.eq(0)]
        with m.Elif(core.histogram.valid):
            m.d.sync += position.eq(position + 1)
            with m.If(beat.data > most):
                m.d.sync += [most.eq(beat.data), self.word.eq(position)]
        return m


def main() -> None:
    model = lqpkit.load("default")
    design = CommonestWord(model)
    rows, columns = np.indices((HEIGHT, WIDTH))
    image = ((rows + columns) % 8 * 30).astype(np.uint8)

    async def camera(context: SimulatorContext) -> None:
        context.set(design.video.valid, 1)
        for (y, x), pixel in np.ndenumerate(image):
            beat = {"data": [[int(pixel)]], "first": x == y == 0, "last": x == WIDTH - 1}
            context.set(design.video.payload, beat)
            await context.tick().until(design.video.ready)
        context.set(design.video.valid, 0)
        (word,) = await context.tick().sample(design.word).until(design.found)
        print(f"hardware: word {word}")

    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(camera)
    simulator.run()
    print(f"model: word {model.histogram(image).argmax()}")


if __name__ == "__main__":
    main()
