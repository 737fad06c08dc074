"""All that slotmem adds to a full node with cgroups while it lends, and how long a job waits for a
loan. This build and the release take turns on the same jobs. Fails on a regression."""

import argparse
import math
import os
import re
import signal
import statistics
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from bench.monitors import CROWD, PROCESSES, InCollectd
from bench.verdict import Figure, conclude
from bench.whole import SCRAPE_SECONDS, shares, start_slotmem, wait_advertised
from guest.node import cgroup_of, named, wait_gone
from lib import drop_ins, prometheus, release
from lib.condor import Job, Pool
from lib.slotmem import forget
from lib.system import DEADLINE, MIB, alive, parent, run, wait_for

from . import full_node
from .full_node import INTERVAL, MEMORY, QUANTUM, setting

SLOTS = MEMORY // QUANTUM
WARM_UP_SECONDS = 15
TARGET_MS = 100
# The job waits just under memory.high. The clock starts when it has about 2 MiB left.
BORROW = (f"touch {QUANTUM - 11} report @ready$$ wait @go$$ touch 8 report @begun$$ touch 32 "
          "report @done$$ hold")


def install(build: str) -> None:
    """The jobs run on. The startd starts the cron job again, from the new files."""
    (release.install_released if build == "released" else release.upgrade)()
    drop_ins.written_by_setup.cache_clear()
    drop_ins.install(execute="elastic")
    old = named("slotmem")
    run("condor_reconfig", "-startd")
    for pid in old:
        os.kill(pid, signal.SIGKILL)
        wait_gone(pid)
    forget()
    wait_for(lambda: named("slotmem"), "the cron job")


@contextmanager
def lending(build: str, pool: Pool) -> Iterator[InCollectd]:
    install(build)
    collectd = start_slotmem(pool, len(named("crowd")))
    if build == "this":
        wait_for(lambda: all(limit(cgroup_of(pid)) < QUANTUM for pid in named("crowd")),
                 "the lender to set memory.high")
    yield collectd
    collectd.process.terminate()
    collectd.process.wait()


def cost(collectd: InCollectd, seconds: int) -> dict[str, float]:
    time.sleep(WARM_UP_SECONDS)
    return shares(collectd, seconds)


def limit(cgroup: Path) -> float:
    return min(setting(cgroup, "memory.high"), setting(cgroup, "memory.max"))


def wait_lent(cgroup: Path) -> float:
    """Returns when the loan came, or the cgroup went. A round of wait_for takes too long here."""
    deadline = time.monotonic() + DEADLINE
    with (suppress(OSError), open(cgroup / "memory.high", "rb") as high,
          open(cgroup / "memory.max", "rb") as most):
        while any(float(os.pread(file.fileno(), 32, 0).replace(b"max", b"inf")) <= QUANTUM * MIB
                  for file in (high, most)):
            assert time.monotonic() < deadline, "no loan came"
            time.sleep(0.003)
    return time.monotonic()


def loan_ms(jobs: Job, crowd: int) -> float:
    """Ends the job's first program, upon which it borrows. One that dies has waited for ever."""
    job, cgroup = parent(crowd), cgroup_of(crowd)
    os.kill(crowd, signal.SIGTERM)
    jobs.mailbox.wait(f"ready{job}")
    assert limit(cgroup) <= QUANTUM, "the job has a loan before it needs one"
    # The host is slow to back a page that the guest has never used, so the job gets used ones.
    run("memload", "touch", "200")
    jobs.mailbox.send(f"go{job}")
    lent_at = wait_lent(cgroup)
    wait_for(lambda: jobs.mailbox.reports(f"done{job}") or not alive(job), "the job to grow")
    if not alive(job):
        print("A job was killed:", *re.findall("memory: usage.*", run("dmesg").stdout)[-1:])
        return math.inf
    return (lent_at - jobs.mailbox.wait(f"begun{job}").seconds) * 1000


def time_loans(build: str, jobs: Job, count: int) -> float:
    waits = [loan_ms(jobs, crowd) for crowd in named("crowd")[:count]]
    print(f"{build}: ms to a loan:", *(f"{wait:.0f}" for wait in waits))
    return statistics.median(waits)


def end_borrowers(jobs: Job) -> None:
    for path in jobs.mailbox.path.glob("done*"):
        os.kill(jobs.mailbox.wait(path.name).pid, signal.SIGTERM)


def fill_node(seconds: int) -> tuple[Pool, Job]:
    """HTCondor's regular updates come once in each measurement, as they do in 300 s by default."""
    pool = full_node.start(None, f"UPDATE_INTERVAL = {seconds}\nNEGOTIATOR_INTERVAL = 60\n"
                           f"STARTER_UPDATE_INTERVAL = {seconds}\nSCHEDD_INTERVAL = 60\n"
                           "CLAIM_WORKLIFE = 0")
    wait_advertised()
    jobs = pool.submit_script(f"{CROWD} wobble @never; exec memload {BORROW}", QUANTUM, count=SLOTS)
    wait_for(lambda: len(named("crowd")) == SLOTS, "the jobs", 600, every=2)
    full_node.assert_full(pool)
    return pool, jobs


def compare_costs(pool: Pool, seconds: int) -> Figure:
    collectd = InCollectd(PROCESSES, INTERVAL, prometheus.CONFIG)
    without = cost(collectd, seconds)
    collectd.stop()
    print("none:", *(f"{part} {share:.2%};" for part, share in without.items()))
    ratios = {}
    for build in "released", "this":
        with lending(build, pool) as collectd:
            parts = {part: share - (without[part] if part != "collectd" else 0)
                     for part, share in cost(collectd, seconds).items()}
        print(f"{build} adds:", *(f"{part} {share:.2%};" for part, share in parts.items()))
        ratios[build] = sum(parts.values()) / without["collectd"]
    return Figure(f"the whole cost at {SLOTS} slots, against the processes plugin,", "{:.2f} times",
                  ratios["this"], ratios["released"], ratios["released"], noise=0.1)


def compare_waits(pool: Pool, jobs: Job) -> Figure:
    with lending("this", pool):
        full_node.assert_full(pool)
        ours = time_loans("this", jobs, SLOTS // 2)
        # The release lends only what is not allocated, so half of the jobs must end first.
        end_borrowers(jobs)
        wait_for(lambda: full_node.allocated(pool) == (SLOTS - SLOTS // 2) * QUANTUM, "room")
    with lending("released", pool):
        wait_for(lambda: all(setting(cgroup_of(pid), "memory.max") > QUANTUM
                             for pid in named("crowd")), "the release to lend")
        released = time_loans("released", jobs, SLOTS // 2)
    return Figure("the median time to a loan", "{:.0f} ms", ours, released, TARGET_MS, slack=10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, metavar="N",
                        choices=range(SCRAPE_SECONDS, 601, SCRAPE_SECONDS),
                        help="of each measurement, a multiple of 30 (default: %(default)s)")
    parser.add_argument("--only", choices=["cost", "wait"])
    options = parser.parse_args()
    release.require()
    # With only 127.0.0.1, write_prometheus takes the machine to have no IPv4, and does not listen.
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    pool, jobs = fill_node(options.seconds)
    figures = [compare_costs(pool, options.seconds)] if options.only != "wait" else []
    if options.only != "cost":
        figures.append(compare_waits(pool, jobs))
    return conclude(figures)


if __name__ == "__main__":
    sys.exit(main())
