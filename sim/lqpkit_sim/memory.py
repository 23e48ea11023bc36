"""The settings of the memory behind a simulated core's AXI4 read master."""

from dataclasses import dataclass
from typing import Any

from lqpkit.errors import InputError, require_choice, require_range

MEMORY_MODELS = ("fixed", "litedram")
OKAY, SLVERR, DECERR = 0, 2, 3
PAUSE_ADDRESSES, PAUSE_DATA = 30, 31  # the memory's bits in a word of `Script.pauses`


@dataclass(frozen=True)
class Memory:
    """
    latency:   clocks from taking an address to offering its data.
    interval:  clocks from taking one address to taking the next.
    model:     `fixed`, with those two numbers, or `litedram`: the ULX3S's SDRAM and its controller.
    """

    latency: int = 40
    interval: int = 4
    model: str = "fixed"

    def __post_init__(self) -> None:
        require_range("memory-latency", self.latency, 1, 10_000)
        require_range("memory-interval", self.interval, 1, 1000)
        require_choice("memory-model", self.model, MEMORY_MODELS)

    @classmethod
    def take(cls, settings: dict[str, Any], config: Any) -> "Memory":
        """Take `memory_latency` and the like out of `settings`, which hold the core's too."""
        found = {n: settings.pop(f"memory_{n}", None) for n in ("latency", "interval", "model")}
        given = {name: value for name, value in found.items() if value is not None}
        if given and (config.memory if config else settings.get("memory")) != "external":
            raise InputError(f"--memory-{next(iter(given))} needs --memory external")
        if given.get("model") == "litedram":
            from lqpkit_hw.external.sdram import SDRAM_WIDTH

            if len(given) > 1:
                raise InputError("LiteDRAM sets its own latency and interval; leave those out")
            if not config:
                settings.setdefault("memory_width", SDRAM_WIDTH)
        return cls(**given)
