"""What `cocotb_runner` hands to `cocotb_bench`, through a private temporary folder."""

from dataclasses import dataclass

from lqpkit_sim.script import Script

JOB_FILE, TRACE_FILE = "job.pickle", "trace.pickle"


@dataclass(frozen=True)
class Job:
    script: Script
    ports: list[tuple[str, int]]  # the prefix and TDATA width of each result port
