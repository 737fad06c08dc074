"""Runs one load on a real pool, and prints what each monitor cost as a line of JSON."""

import bisect
import json
import math
import os
import signal
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

from lib.condor import Daemons, Mailbox, Pool
from lib.system import read, run, wait_for

from .monitors import (CROWD, NEARLY_NOTHING, PROCESSES, RELEASED, RELEASED_RUN_DIR, SLOTMEM,
                       Exporter, InCollectd, Monitor, StatPass, cache_cost, memory_bytes)

# Slots, and each one's arguments.
LOADS = {
    "idle": (64, "idle 32 1024"),
    "busy": (64, "busy 32 1024 47"),
    "cgroups": (8, "idle 250 16"),
    "small": (64, "idle 32 16"),
    "large": (64, "idle 320 16"),
}
WARM_UP_SAMPLES = 4
EXPORTER_SCRAPES = 2
FAULT_MIB, UNBROKEN_SECONDS = 8192, 150


class Piece(NamedTuple):
    ended: float
    seconds: float
    cpu_seconds: float


def pace(pieces: list[Piece]) -> float:
    return statistics.fmean(piece.seconds for piece in pieces)


def wait(pieces: list[Piece]) -> float:
    """The time off the CPU, as a share of the time on it."""
    return pace(pieces) / statistics.fmean(piece.cpu_seconds for piece in pieces) - 1


def start_pool() -> Pool:
    in_guest = "SLOTMEM_GUEST" in os.environ
    Daemons.configure("NUM_CPUS = 64\nMEMORY = 65536\nUPDATE_INTERVAL = 300\n"
                      "NEGOTIATOR_INTERVAL = 20\nSCHEDD_INTERVAL = 20", cgroups=in_guest)
    if in_guest:
        run("systemctl", "start", "condor")
    else:
        Daemons.start()
    pool = Pool()
    pool.wait_ready()
    return pool


def slots_seen(run_dir: str = "/run/slotmem") -> list[dict]:
    return json.loads(read(f"{run_dir}/snapshot.json"))["slots"]


def cost(monitors: dict[str, Monitor], interval: float, samples: int) -> dict[str, dict]:
    before = {name: monitor.cpu_seconds() for name, monitor in monitors.items()}
    began = time.monotonic()
    for sample in range(1, samples + 1):
        for monitor in monitors.values():
            monitor.sample()
        time.sleep(max(0, began + sample * interval - time.monotonic()))
    return {name: {"cpu_seconds": (monitor.cpu_seconds() - before[name]) / samples,
                   "resident_bytes": memory_bytes(monitor.process.pid, "Rss"),
                   "anonymous_bytes": memory_bytes(monitor.process.pid, "Anonymous")}
            for name, monitor in monitors.items()}


def compare(load: str, interval: float, samples: int, peers: list[str]) -> dict:
    slots, arguments = LOADS[load]
    processes = slots * int(arguments.split()[1])
    start_pool().submit_script(f"exec {CROWD} {arguments}", memory=512, count=slots)
    wait_for(lambda: int(run("pgrep", "-c", "-x", "crowd", check=False).stdout) >= processes,
             "the load", 900, every=3)
    monitors: dict[str, Monitor] = {"stat": StatPass()}
    configs = {"slotmem": SLOTMEM, "released": RELEASED, "processes": PROCESSES,
               "bare": NEARLY_NOTHING}
    for name, plugins in configs.items():
        monitors[name] = InCollectd(plugins, interval)
        time.sleep(interval / (len(configs) + 1))  # So that their samples do not meet.
    cost(monitors, interval, WARM_UP_SAMPLES)
    result = cost(monitors, interval, samples)
    for seen in slots_seen(), slots_seen(RELEASED_RUN_DIR):
        assert sum(slot["live_processes"] for slot in seen) >= processes, "slotmem missed the load"
        assert all(slot["used_ratio"] and bool(slot["cgroup"]) == (load == "cgroups")
                   for slot in seen)
    if "exporter" in peers:
        # It runs by itself, since a scrape can take longer than the interval.
        result.update(cost({"exporter": Exporter()}, 0, EXPORTER_SCRAPES))
    for monitor in monitors.values():
        monitor.stop()
    return {**result, "cache": cache_cost(slots)}


def slowdown(log: Path, plugins: str, run_dir: str, pairs: int) -> dict:
    """The job's pace wanders, so it is compared between short windows in which collectd runs or is
    stopped. Its waiting comes from an unbroken run, as a stopped collectd saves up exact reads."""
    collectd = InCollectd(plugins, 1)
    wait_for(lambda: any((slot["peak_bytes"] or 0) >= (FAULT_MIB - 64) << 20 and slot["used_ratio"]
                         for slot in slots_seen(run_dir)), "slotmem to see the load", 600)
    edges = []
    for state, seconds in [(signal.SIGCONT, UNBROKEN_SECONDS),
                           *[(signal.SIGSTOP, 1), (signal.SIGCONT, 1)] * pairs,
                           (signal.SIGSTOP, 1)]:
        edges.append(time.monotonic())
        collectd.process.send_signal(state)
        time.sleep(seconds)
    collectd.stop()
    windows: list[list[Piece]] = [[] for _ in edges[1:]]
    for line in read(log).split("\n")[:-1]:
        piece = Piece(*map(float, line.split()))
        if edges[0] <= piece.ended < edges[-1]:
            windows[bisect.bisect(edges, piece.ended) - 1].append(piece)
    unbroken, stopped, running = windows[0], windows[1::2], windows[2::2]
    # Logarithms, since noise alone would raise the mean of the ratios.
    slower = [math.log(pace(sampled) / pace(alone)) for sampled, alone in zip(running, stopped)]
    return {"slower": statistics.fmean(slower),
            "margin": 2 * statistics.stdev(slower) / len(slower) ** 0.5,
            "waiting": wait(unbroken) - wait(sum(stopped, []))}


def slowdowns(request_mib: int, pairs: int) -> dict:
    """This build and the release watch the same job in turn."""
    log = Mailbox().path / "pieces"
    start_pool().submit_script(f"exec {CROWD} fault {FAULT_MIB} >{log}", memory=request_mib)
    return {"slotmem": slowdown(log, SLOTMEM, "/run/slotmem", pairs),
            "released": slowdown(log, RELEASED, RELEASED_RUN_DIR, pairs)}


def main(load: str, interval: str, samples: str, pairs: str, *peers: str) -> None:
    requests = {"fault": FAULT_MIB + 1024, "offender": 1024}
    print(json.dumps(slowdowns(requests[load], int(pairs)) if load in requests
                     else compare(load, float(interval), int(samples), list(peers))))


if __name__ == "__main__":
    main(*sys.argv[1:])
