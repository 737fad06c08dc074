"""Runs one load on a real pool, and prints what each monitor cost as a line of JSON."""

import json
import os
import signal
import statistics
import sys
import time

from lib.condor import Daemons, Mailbox, Pool
from lib.system import read, run, wait_for

from .monitors import (CROWD, NEARLY_NOTHING, PROCESSES, SLOTMEM, Exporter, InCollectd, Monitor,
                       StatPass)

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
FAULT_MIB, FAULT_ROUNDS = 8192, 12


def start_pool() -> Pool:
    in_guest = "SLOTMEM_GUEST" in os.environ
    Daemons.configure("NUM_CPUS = 64\nMEMORY = 65536\nUPDATE_INTERVAL = 300\n"
                      "NEGOTIATOR_INTERVAL = 20\nSCHEDD_INTERVAL = 20\n"
                      "ENABLE_URL_TRANSFERS = false", cgroups=in_guest)
    if in_guest:
        run("systemctl", "start", "condor")
    else:
        Daemons.start()
    pool = Pool()
    pool.wait_ready()
    return pool


def slots_seen() -> list[dict]:
    return json.loads(read("/run/slotmem/snapshot.json") or "{}").get("slots", [])


def cost(monitors: dict[str, Monitor], interval: float, samples: int) -> dict[str, dict]:
    before = {name: monitor.cpu_seconds() for name, monitor in monitors.items()}
    began = time.monotonic()
    for sample in range(1, samples + 1):
        for monitor in monitors.values():
            monitor.sample()
        time.sleep(max(0, began + sample * interval - time.monotonic()))
    return {name: {"cpu_seconds": (monitor.cpu_seconds() - before[name]) / samples,
                   "resident_bytes": monitor.resident_bytes()}
            for name, monitor in monitors.items()}


def compare(load: str, interval: float, samples: int) -> dict:
    slots, arguments = LOADS[load]
    processes = slots * int(arguments.split()[1])
    start_pool().submit_script(f"exec {CROWD} {arguments}", memory=512, count=slots)
    wait_for(lambda: int(run("pgrep", "-c", "-x", "crowd", check=False).stdout) >= processes,
             "the load", 900, every=3)
    monitors: dict[str, Monitor] = {"stat": StatPass()}
    for name, plugins in ("slotmem", SLOTMEM), ("processes", PROCESSES), ("bare", NEARLY_NOTHING):
        monitors[name] = InCollectd(plugins, interval)
        time.sleep(interval / 4)  # So that their samples do not meet.
    cost(monitors, interval, WARM_UP_SAMPLES)
    result = cost(monitors, interval, samples)
    seen = slots_seen()
    assert sum(slot["live_processes"] for slot in seen) >= processes, "slotmem missed the load"
    assert all(slot["used_ratio"] and bool(slot["cgroup"]) == (load == "cgroups") for slot in seen)
    # By itself: a scrape can take longer than the interval.
    result.update(cost({"exporter": Exporter()}, 0, EXPORTER_SCRAPES))
    return result


def slowdown(request_mib: int) -> dict:
    """Rounds alternate between a collectd that samples every second and one that is stopped."""
    rounds = Mailbox().path / "rounds"
    start_pool().submit_script(f"exec {CROWD} fault {FAULT_MIB} >{rounds}", memory=request_mib)
    collectd = InCollectd(SLOTMEM, 1)

    def next_round() -> float:
        count = read(rounds).count("\n")
        line = wait_for(lambda: read(rounds).split("\n")[count:-1], "a round", 600, every=0.05)[0]
        began, ended = map(float, line.split())
        return ended - began

    next_round()
    next_round()
    times: dict[signal.Signals, list[float]] = {signal.SIGCONT: [], signal.SIGSTOP: []}
    for _ in range(FAULT_ROUNDS):
        for state, seconds in times.items():
            collectd.process.send_signal(state)
            seconds.append(next_round())
    assert slots_seen()[0]["peak_bytes"] > FAULT_MIB << 19, "slotmem missed the load"
    alone = statistics.median(times[signal.SIGSTOP])
    return {"alone_seconds": alone, "sampled_seconds": statistics.median(times[signal.SIGCONT]),
            "spread": statistics.stdev(times[signal.SIGSTOP]) / alone}


def main(load: str, interval: str, samples: str) -> None:
    requests = {"fault": FAULT_MIB + 1024, "offender": 1024}
    print(json.dumps(slowdown(requests[load]) if load in requests
                     else compare(load, float(interval), int(samples))))


if __name__ == "__main__":
    main(*sys.argv[1:])
