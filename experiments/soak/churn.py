"""Samples a churning pool as fast as collectd can, and checks that nothing in it grows.

Usage: python3 -m soak.churn SAMPLES
"""

import os
import re
import sys
import time
from typing import NamedTuple

from lib import slotmem
from lib.condor import Daemons, Pool
from lib.system import DEADLINE, read, read_or_empty, run, stat_fields, wait_for
from pool.staging import ShimmedCollectd

INTERVAL = 0.002
PARTS = 10
# The first parts bring each table to its size. After them, a byte a sample would pass the heap's
# limit. Resident memory is a high-water mark, which each burst in collectd's write queue can raise.
WARM_PARTS = 3
MOST_HEAP_GROWTH_KIB = 64
MOST_RESIDENT_GROWTH_KIB = 1024

# Only the heartbeat is written, as csv would cost more than the samples. The jobs' values
# still go through the cache, and must not expire there between two late samples.
CONFIG = """
Timeout 1000
LoadPlugin match_regex
<Chain "PostCache">
  <Rule>
    <Match "regex">
      TypeInstance "^total$"
    </Match>
    Target "write"
  </Rule>
  Target "stop"
</Chain>
""" + slotmem.config(
    slotmem.alert("large", 'Above "slot_bytes-used" "6M"')
    + slotmem.alert("clogged", 'Above "node_bytes-leftover" "2M"'),
    slotmem.action("job", 'On "large"', 'Exec "/bin/echo" "seen"')
    + slotmem.action("node", 'On "clogged"', 'Exec "/bin/true"', 'ExecOnClear "/bin/true"'))

STREAMS = (("alice", "touch 8 fork 3 sleep 2"),
           ("bob", "sysv 8 programs 5 5 0.4"),
           ("carol", "detach touch 4 sleep 4 -- sleep 1 exit 1"))


class Reading(NamedTuple):
    samples: int
    heap_kib: int
    resident_kib: int
    descriptors: int
    threads: int


def take_reading(collectd):
    pid = collectd.process.pid
    status = read(f"/proc/{pid}/status")
    kib = sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", status)))
    files = (collectd.folder / "csv").glob("*/slotmem-node/node_bytes-total-*")
    return Reading(sum(path.read_bytes().count(b"\n") - 1 for path in files),
                   collectd.heap_bytes() // 1024, kib,
                   len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task")))


def watch(collectd, until):
    """One part. Scripts and questions come and go, so it gives their lowest figures."""
    readings = [take_reading(collectd)]
    while readings[-1].samples < until:
        def sampled_again():
            reading = take_reading(collectd)
            return reading.samples > readings[-1].samples and reading
        readings.append(wait_for(sampled_again, "another sample", 5 * DEADLINE, every=0.5))
    return Reading(*map(min, zip(*readings)))._replace(samples=readings[-1].samples)


def main(samples):
    Daemons.configure()
    Daemons.start()
    pool = Pool()
    pool.wait_ready()
    for owner, steps in STREAMS:
        pool.submit(steps, owner=owner, count=samples, extra="max_materialize = 2")
    collectd = ShimmedCollectd(CONFIG, INTERVAL).start()
    began = time.monotonic()
    parts = []
    print(" samples  seconds  jobs ended  heap KiB  resident KiB  descriptors  threads")
    for part in range(1, PARTS + 1):
        parts.append(now := watch(collectd, samples * part // PARTS))
        jobs = read_or_empty(slotmem.JOURNAL).count("\n")
        print(f"{now.samples:8} {time.monotonic() - began:8.0f} {jobs:11} {now.heap_kib:9} "
              f"{now.resident_kib:13} {now.descriptors:12} {now.threads:8}", flush=True)
    cpu = sum(map(int, stat_fields(collectd.process.pid)[11:13])) / os.sysconf("SC_CLK_TCK")
    status = collectd.stop()
    run("condor_rm", "-all")
    warm, last = parts[WARM_PARTS - 1], parts[-1]
    heap, resident = last.heap_kib - warm.heap_kib, last.resident_kib - warm.resident_kib
    scripts = len(collectd.lines(": done"))
    checks = {
        f"{jobs} jobs ended and {scripts} scripts ran": min(jobs, scripts) >= PARTS,
        f"the heap grew by {heap} KiB": heap <= MOST_HEAP_GROWTH_KIB,
        f"resident memory grew by {resident} KiB": resident <= MOST_RESIDENT_GROWTH_KIB,
        "descriptors are flat": last.descriptors <= warm.descriptors,
        "threads are flat": last.threads <= warm.threads,
        f"collectd exited with {status}, after {cpu:.0f} s of CPU": status == 0,
    }
    for name, good in checks.items():
        print("PASS" if good else "FAIL", name)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
