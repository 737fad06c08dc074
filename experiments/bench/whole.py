"""One full node for compare-whole, with or without slotmem. It prints its results as JSON."""

import json
import statistics
import sys
import time
import urllib.request
from pathlib import Path
from typing import Callable

from lib import drop_ins, prometheus, release
from lib.condor import Daemons, Mailbox, Pool
from lib.policies import policy
from lib.system import pids, run, wait_for

from .measure import slots_seen
from .monitors import CROWD, PROCESSES, InCollectd, cpu_seconds

INTERVAL, SCRAPE_SECONDS, WARM_UP_SECONDS = 10, 30, 40
QUERIES, CLOSINGS = 15, 5
DAEMONS = {"startd": "condor_startd", "starters": "condor_starter",
           "collector": "condor_collecto", "classad": "slotmem"}


def wait_advertised() -> None:
    """Jobs that come before the collector knows the node would wait for the next negotiation."""
    wait_for(lambda: run("condor_status", "-af", "Name").stdout, "the collector to have the node")


def fill_node(slots: int, seconds: int, steady: Path, with_slotmem: bool) -> Pool:
    """HTCondor's regular updates come once in each measurement, as they do in 300 s by default."""
    Daemons.configure(f"NUM_CPUS = {slots}\nMEMORY = {slots * 256}\nUPDATE_INTERVAL = {seconds}\n"
                      f"STARTER_UPDATE_INTERVAL = {seconds}\nNEGOTIATOR_INTERVAL = 60\n"
                      "SCHEDD_INTERVAL = 20\nRESERVED_SWAP = 0\n")
    drop_ins.install(execute="elastic" if with_slotmem else None)
    Daemons.start()
    pool = Pool()
    pool.wait_ready()
    wait_advertised()
    pool.submit_script(f"exec {CROWD} wobble {steady}", memory=128, count=slots)
    wait_for(lambda: len(pids("-x", "crowd")) == slots, "the jobs", 1500, every=5)
    return pool


def shares(collectd: InCollectd, seconds: int) -> dict[str, float]:
    """Each part's share of one core, while collectd is scraped as prometheus.yml has it."""
    parts = {name: pids("-x", program) for name, program in DAEMONS.items()}
    parts["collectd"] = [collectd.process.pid]
    before = {name: sum(map(cpu_seconds, found)) for name, found in parts.items()}
    began = time.monotonic()
    for scrape in range(1, seconds // SCRAPE_SECONDS + 1):
        time.sleep(max(0, began + scrape * SCRAPE_SECONDS - time.monotonic()))
        with urllib.request.urlopen(f"http://127.0.0.1:{prometheus.PORT}/metrics") as reply:
            assert b"collectd_" in reply.read()
    return {name: (sum(map(cpu_seconds, found)) - before[name]) / (time.monotonic() - began)
            for name, found in parts.items()}


def seconds_for(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def query_seconds(pool: Pool) -> float:
    address = pool.startd_address()
    return statistics.median(seconds_for(lambda: run("condor_status", "-direct", address))
                             for _ in range(QUERIES))


def start_slotmem(pool: Pool, slots: int) -> InCollectd:
    collectd = InCollectd(policy("elastic"), INTERVAL, prometheus.CONFIG)
    wait_for(lambda: sum(bool(slot["used_ratio"]) for slot in slots_seen()) == slots,
             "slotmem to see the jobs", 600, every=2)
    wait_for(lambda: run("condor_status", "-direct", pool.startd_address(), "-af",
                         "SlotmemUsed >= 0").stdout.count("true") == slots,
             "every slot to have its figure", 600, every=5)
    return collectd


def answer(result: object) -> None:
    """Prints a result, and waits until the next step is asked for."""
    print(json.dumps(result))
    sys.stdin.readline()


def whole_cost(load: str, slots: int, seconds: int, with_slotmem: bool) -> None:
    """The load is changing or steady."""
    steady = Mailbox().path / "steady"
    pool = fill_node(slots, seconds, steady, with_slotmem)
    if load == "steady":
        steady.touch()
    collectd = (start_slotmem(pool, slots) if with_slotmem
                else InCollectd(PROCESSES, INTERVAL, prometheus.CONFIG))
    answer("ready")
    time.sleep(WARM_UP_SECONDS)
    answer(shares(collectd, seconds))
    answer(query_seconds(pool))


def gate_seconds(slots: int) -> None:
    """Prints each time from the command until the startd says that the gate has closed."""
    pool = fill_node(slots, 300, Mailbox().path / "steady", True)
    start_slotmem(pool, slots)
    time.sleep(WARM_UP_SECONDS)
    ask = ["condor_status", "-direct", pool.startd_address(), "-snapshot", "-limit", "1",
           "-af", "SlotmemHealthy"]

    def turn(command: str, healthy: str) -> None:
        run("slotmem", "gate", command)
        wait_for(lambda: healthy in run(*ask).stdout, f"the gate to {command}", every=0.01)
    times = []
    for _ in range(CLOSINGS):
        times.append(seconds_for(lambda: turn("close", "false")))
        turn("open", "true")
        time.sleep(INTERVAL * (1 + 1 / CLOSINGS))  # So that each falls elsewhere between samples.
    answer(times)


def main(build: str, load: str, slots: str, seconds: str = "0") -> None:
    """The build is this, released or none."""
    if build == "released":
        release.require()
        release.install_released()
    if load == "gate":
        gate_seconds(int(slots))
    else:
        whole_cost(load, int(slots), int(seconds), build != "none")


if __name__ == "__main__":
    main(*sys.argv[1:])
