"""Trials of learning on a real pool. Usage: python3 -m bench.learning TRIAL RECORDS"""

import os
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
    {"raise": try_raising, "lower": try_lowering, "replay": try_replay}[sys.argv[1]]()
