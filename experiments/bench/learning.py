"""Trials of learning on a real pool. Usage: python3 -m bench.learning TRIAL RECORDS"""

import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench import report
from lib import elastic, learning, policies
from lib.collectd import Collectd
from lib.condor import Daemons, Pool
from lib.system import wait_for

LONG = 1800


@contextmanager
def pool_with(mode: str, config: str, policy: str = "") -> Iterator[Pool]:
    learning.configure(mode)
    Daemons.configure(learning.SITE + config, drop_in=bool(policy))
    Daemons.start()
    Pool().wait_ready()
    collectd = Collectd(policy) if policy else None
    if collectd:
        collectd.start()
    yield Pool()
    if collectd:
        collectd.stop()
    Daemons.stop()


def try_raising() -> None:
    config = "NUM_CPUS = 2\nCLAIM_WORKLIFE = 0"
    with pool_with("up", config, elastic.policy("100%")) as pool:
        job = pool.submit("touch 300 sleep 5", 100, count=12)
        wait_for(lambda: learning.ended(job) == 12, "all to end", LONG)
        stopped = re.findall(r"^012 \(\d+\.(\d+)", job.events(), re.MULTILINE)
        print(f"12 of 12 finished; {len(set(stopped))} were stopped, {len(stopped)} times in all")


def try_lowering() -> None:
    for mode in "off", "both":
        with pool_with(mode, "MEMORY = 2048", policies.policy("watch-only")) as pool:
            began = time.monotonic()
            job = pool.submit("touch 100 sleep 5", 1024, count=60)
            wait_for(lambda: learning.ended(job) == 60, "all to end", LONG, every=0.5)
            sizes = elastic.slot_sizes(job)
            print(f"{mode}: 60 of 60 finished in {time.monotonic() - began:.0f} s; runs by MiB:",
                  {size: sizes.count(size) for size in sorted(set(sizes))})


def mixed_groups(count: int) -> dict[str, list[str]]:
    """What each job of each group does, in a slot of 384 MiB."""
    dice = random.Random(1)
    slot = "$(sed -n 's/^Memory = //p' $_CONDOR_MACHINE_AD)"
    uses = {"alike": [dice.randint(40, 50) for _ in range(count)],
            "largest first": [max(600 - 70 * n, 40) for n in range(count)],
            "smallest first": [20 + 300 * n // count for n in range(count)],
            "heavy-tailed": [min(int(30 * dice.paretovariate(1)), 450) for _ in range(count)]}
    groups = {name: [f"memload touch {mib} sleep 8" for mib in each] for name, each in uses.items()}
    groups["self-sizing"] = [f"memload touch 60 sleep 8; (({slot} / 4 >= 60))"] * count
    groups["failing"] = [f"memload touch 40 sleep 8; exit {dice.choice([0, 0, 0, 1, 2])}"
                         for _ in range(count)]
    return groups


def run_mix(mode: str, count: int) -> dict[str, dict[str, str]]:
    config = "MEMORY = 8192\nNUM_CPUS = 24\nCLAIM_WORKLIFE = 0\nCONCURRENCY_LIMIT_DEFAULT = 3"
    with pool_with(mode, config, elastic.policy("100%")) as pool:
        jobs = {name: pool.submit_script(
            "case $1 in\n" + "".join(f"{n}) {line};;\n" for n, line in enumerate(lines)) + "esac",
            384, extra=f"arguments = $(Process)\nconcurrency_limits = group{place}", count=count)
            for place, (name, lines) in enumerate(mixed_groups(count).items())}
        wait_for(lambda: all(learning.ended(job) == count for job in jobs.values()), "all to end",
                 LONG, every=1)
        assert mode != "both" or "requeued" in jobs["self-sizing"].events(), learning.decisions()
        assert "Job was held" in jobs["largest first"].events(), "no job was stopped"
        for name, job in jobs.items():
            sizes = elastic.slot_sizes(job)
            print(f"{mode}, {name}: runs by MiB:",
                  {size: sizes.count(size) for size in sorted(set(sizes))})
        return {name: dict(re.findall(r"(?m)^005 \(\d+\.(\d+).*\n\s+(.*)", job.events()))
                for name, job in jobs.items()}


def try_mix() -> None:
    count = 12
    off, *others = (run_mix(mode, count) for mode in ("off", "up", "both"))
    assert all(len(endings) == count for endings in off.values()), off
    assert all(endings == off for endings in others), (off, others)
    print(f"Each of {count * len(off)} jobs ended alike under off, up and both.")


def try_replay() -> None:
    with pool_with("off", ""):
        report.write_history(int(sys.argv[2]))
    history = subprocess.Popen(["condor_history", "-long", "-file", report.HISTORY],
                               stdout=subprocess.PIPE)
    replay = subprocess.Popen(["slotmem", "replay", "--json", "-"], stdin=history.stdout,
                              stdout=subprocess.DEVNULL)
    for name, process in ("slotmem replay", replay), ("condor_history", history):
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"{name} ended with {status}"
        print(f"{name}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
              f"{usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    {"raise": try_raising, "mix": try_mix,
     "lower": try_lowering, "replay": try_replay}[sys.argv[1]]()
