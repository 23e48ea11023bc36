"""100,000 small frames with random faults through the compiled simulator.

python benchmarks/soak.py [--model default] [--lanes 1] [--frames 100000] [--seed 0]
"""

import argparse
import time

from lqpkit_hw import CoreConfig
from lqpkit_sim import soak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--lanes", type=int, default=1)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    config = CoreConfig(options.lanes, outputs=("codes", "histogram"))
    wall, cpu = time.perf_counter(), time.process_time()
    result = soak(options.model, config, options.frames, seed=options.seed)
    for name, count in (*result.events.most_common(), *result.tally.items()):
        print(f"{name:<22}{count:>12,}")
    print(*result.problems[:20], sep="\n")
    print(
        f"{len(result.problems)} problems (target 0) in {time.perf_counter() - wall:.0f} s, "
        f"{time.process_time() - cpu:.0f} s of CPU"
    )
    raise SystemExit(bool(result.problems))


if __name__ == "__main__":
    main()
