"""A core in Amaranth's simulator, whose time passes whenever a test waits for it."""

from collections import deque

import numpy as np
from amaranth.sim import Simulator

from lqpkit.feature import Feature
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.driver import Driver
from lqpkit_hw.formats import Packet
from lqpkit_hw.ip import IpCore
from lqpkit_hw.video import pack_video
from random_models import random_model

CONFIG = CoreConfig(lanes=2, max_width=12, max_height=6)
PERIOD = 1e-8


def small_model(tau=20, seed=0):
    return random_model(Feature("hv3", "split", tau, words=5), seed=seed)


def noise(seed, height=CONFIG.max_height, width=CONFIG.max_width):
    return np.random.default_rng(seed).integers(0, 100, (height, width), np.uint8)


class LiveCore:
    """It is also a `Bus`, which notes the last response in `refused`."""

    def __init__(self, model, config=CONFIG, camera_period=None):
        self.model, self.config, self.ip = model, config, IpCore(model, config)
        self.video, self.packets, self.clock = deque(), [], 0
        self._inputs, self.outputs = {"m_axis_tready": 1}, {}
        self._simulator = Simulator(self.ip)
        self._simulator.add_clock(PERIOD, domain=self.ip.domain)
        self._simulator.add_testbench(self._bench)
        self.camera, self._camera_period = deque(), camera_period  # (vsync, de, data) a clock
        if config.camera:
            self._simulator.add_testbench(self._camera_bench)
        self.driver = Driver(self, model)

    def set(self, **inputs):
        self._inputs |= inputs

    def wait(self, clocks=1):
        end = self.clock + clocks
        while self.clock < end:
            self._simulator.advance()

    def until(self, condition):
        for _ in range(5000):
            if condition():
                return
            self.wait()
        raise AssertionError("the core hangs")

    def reset(self):
        self.video.clear()
        self.set(aresetn=0)
        self.wait()
        self.set(aresetn=1)
        self.packets.clear()

    def send(self, *images):
        for image in images:
            beats = pack_video(image[None], self.model.features[0], self.config.lanes)
            self.video += zip(beats.data, beats.user.tolist(), beats.last.tolist(), strict=True)

    def histograms(self, count):
        """The next frames' results, or the status of those that are bad."""
        self.until(lambda: len(self.packets) >= count)
        packets, self.packets[:count] = self.packets[:count], []
        decode = self.ip.core.ports[0].format.decode
        return [decode(p, 0, 0).tolist() if p.status.good else p.status.faults for p in packets]

    def write(self, address, value, strobes=0b1111):
        self.set(s_axil_awaddr=address, s_axil_wdata=value, s_axil_wstrb=strobes)
        self._transfer(["s_axil_awvalid", "s_axil_wvalid"], "s_axil_awready", "s_axil_b")

    def read(self, address):
        self.set(s_axil_araddr=address)
        self._transfer(["s_axil_arvalid"], "s_axil_arready", "s_axil_r")
        return self.outputs["s_axil_rdata"]

    def _transfer(self, valids, ready, response):
        self.set(**dict.fromkeys([*valids, f"{response}ready"], 1))
        self.until(lambda: self.outputs.get(ready))
        self.set(**dict.fromkeys(valids, 0))
        self.until(lambda: self.outputs[f"{response}valid"])
        self.refused = self.outputs[f"{response}resp"] == 0b10

    async def _camera_bench(self, context):
        pins = self.ip.cam_vsync, self.ip.cam_de, self.ip.cam_data
        while True:
            for pin, level in zip(pins, self.camera.popleft() if self.camera else (), strict=False):
                context.set(pin, level)
            for level in 0, 1:
                context.set(self.ip.cam_pclk, level)
                await context.delay(self._camera_period / 2)

    async def _bench(self, context):
        """`outputs` are those that the latest clock edge saw."""
        ip, beats = self.ip, []
        names = [name for name, member in ip.signature.members.items() if member.flow.name == "Out"]
        while True:
            await context.negedge(ip.aclk)
            offered = bool(self.video)
            if offered:
                data, user, last = self.video[0]
                self.set(s_axis_tdata=int.from_bytes(data, "little"))
                self.set(s_axis_tuser=user, s_axis_tlast=last)
            if not self.config.camera:
                self.set(s_axis_tvalid=offered)
            while self._inputs:
                name, value = self._inputs.popitem()
                context.set(getattr(ip, name), value)
            seen = self.outputs = {name: context.get(getattr(ip, name)) for name in names}
            if offered and seen["s_axis_tready"]:
                self.video.popleft()
            if not context.get(ip.aresetn):
                beats = []
            elif seen["m_axis_tvalid"] and context.get(ip.m_axis_tready):
                beats.append(seen["m_axis_tdata"])
                if seen["m_axis_tlast"]:
                    data = np.array(beats, "<u4")[:, None].view(np.uint8)
                    self.packets.append(Packet(data, np.zeros(len(data))))
                    beats = []
            self.clock += 1
