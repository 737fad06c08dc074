"""Runs one seeded queue of jobs that mostly wait, three times: with MEMORY at the RAM, with MEMORY
at three times that, and the same under the policy. It runs in a guest of 2 GiB."""

import argparse
import random
import re
import sys
import time
from typing import NamedTuple

from guest import overcommit_node as node
from guest.node import start_condor
from lib.collectd import Collectd
from lib.condor import MEMLOAD, Job, Pool
from lib.slotmem import forget, ram_bytes
from lib.system import MIB, wait_for

LEAST_GAIN = 1.5
REQUESTS = 256, 384, 384, 512


class Result(NamedTuple):
    seconds: float
    succeeded: int
    held: int
    second_runs: int
    opportunistic: int


def draw(seed: int, count: int, seconds: float) -> list[str]:
    """A job holds a tenth to a third of its request, and nearly all of it for a moment."""
    dice = random.Random(seed)
    rows = []
    for _ in range(count):
        request = dice.choice(REQUESTS)
        held, wait = int(request * dice.uniform(0.1, 0.3)), seconds * dice.uniform(0.75, 1.25)
        before = wait * dice.uniform(0.1, 0.9)
        rows.append(f"{request} touch {held} sleep {before:.1f} "
                    f"spike {int(0.9 * request) - held} 2 sleep {wait - before:.1f}")
    return rows


def submit(pool: Pool, rows: list[str]) -> Job:
    lists = {name: ",".join(f'"{row.split(" ", 1)[part]}"' for row in rows)
             for part, name in enumerate(("REQUESTS", "STEPS"))}
    return pool.submit("", extra="".join(f"{name} = {{{text}}}[$(Process)]\n"
                                         for name, text in lists.items()) +
                       f"executable = {MEMLOAD}\nrequest_memory = $STRING(REQUESTS)\n"
                       "arguments = $STRING(STEPS)", count=len(rows))


def count_events(job: Job, code: str) -> int:
    return len(re.findall(rf"^{code} \(", job.events(), re.MULTILINE))


def run_side(rows: list[str], factor: int, has_policy: bool,
             options: argparse.Namespace) -> Result:
    start_condor(f"{node.SETTINGS}\nMEMORY = {factor * (ram_bytes() // MIB)}",
                 "overcommit" if has_policy else None)
    forget()
    pool = Pool()
    collectd: Collectd | None = None
    if has_policy:
        collectd = node.start_collectd(10, reserve=options.reserve, WarmUpTime=options.warm_up)
    began = time.monotonic()
    queue = submit(pool, rows)

    def has_ended() -> bool:
        held = 0 if has_policy else count_events(queue, "012")
        return count_events(queue, "005") + held >= len(rows)
    wait_for(has_ended, "the queue to end", deadline=1500, every=1)
    result = Result(time.monotonic() - began,
                    queue.events().count("Normal termination (return value 0)"),
                    count_events(queue, "012") - count_events(queue, "013"),
                    count_events(queue, "001") - len(rows),
                    len(node.decisions("opportunistic")) if has_policy else 0)
    if collectd:
        collectd.stop()
    pool.clear()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=30, help="(default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=60,
                        help="how long a job waits, on average (default: %(default)s)")
    parser.add_argument("--warm-up", type=float, default=6,
                        help="WarmUpTime, scaled as the jobs are (default: %(default)s)")
    parser.add_argument("--reserve", default="10%", help="Reserve (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rows = draw(options.seed, options.jobs, options.seconds)
    print(f"{'MEMORY':32}{'seconds':>8}{'pace':>6}{'exit 0':>8}{'held':>6}{'second runs':>13}"
          f"{'opportunistic':>15}")
    results = []
    for name, factor, has_policy in (("the RAM", 1, False), ("3 times the RAM", 3, False),
                                     ("3 times the RAM, and the policy", 3, True)):
        results.append(result := run_side(rows, factor, has_policy, options))
        pace = result.succeeded / result.seconds / (results[0].succeeded / results[0].seconds)
        print(f"{name:32}{result.seconds:8.0f}{pace:6.2f}{result.succeeded:8}{result.held:6}"
              f"{result.second_runs:13}{result.opportunistic:15}")
    if result.succeeded < len(rows) or result.held or pace < LEAST_GAIN:
        sys.exit(f"FAIL: every job must succeed under the policy, {LEAST_GAIN} times as fast")


if __name__ == "__main__":
    main()
