"""A made-up pool, written straight into Prometheus's storage.

Node and owner series and what the rules record cover the dashboards' default hour, and the
accounting records a month. Only two nodes have an hour of their slots' series. On the others, the
dashboards read just their newest sample.
"""

import math
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, TextIO

from lib.system import MIB

from .grafana import Window
from .server import Prometheus

GIB = 1024 * MIB
SLOTS, RAM, RESERVE = 64, 256 * GIB, 8 * GIB
OWNERS, OWNERS_ON_A_NODE = 200, 5
# The second half of one of Prometheus's two-hour blocks, at the example's scrape interval.
END = 1_700_006_400 - 60
WINDOW = Window(END - 3600, END, 30)
HOUR = range(WINDOW.start, END + 1, WINDOW.step)
MONTH = range(END - 30 * 86400, END, 300)
# The nodes' numbers, modulo 250.
SILENT, CLOGGED, STARTD_DOWN, STALLED = 3, 5, 7, 9

Value = float | Callable[[int], float]
# The slot, collectd's type, the value's name, and the value.
Series = tuple[str, str, str, Value]


class Job(NamedTuple):
    owner: str
    cluster: int
    proc: int
    allocated: int
    size: int
    began: int

    def id(self, at: int) -> float:
        """Before it began, its slot ran a job of one cluster that filled the pool."""
        return (self.cluster if at >= self.began else 1000) * 1e6 + self.proc

    def used(self, at: int) -> float:
        """It has loaded most of its data after a few minutes."""
        return self.size * (1 - 0.9 * math.exp(-((at - self.began) % 7200) / 600))


def host(number: int) -> str:
    return f"wn-r{number // 40:02}-{number:04}.compute.physics.example.org"


def swell(size: float) -> Callable[[int], float]:
    """Values that never change would compress, and decode, too well."""
    return lambda at: size * (0.96 + 0.04 * math.cos((END - at) / 500))


def event(chance: random.Random, odds: int) -> Callable[[int], float]:
    """A counter that moves within the hour on one node in so many."""
    when = chance.randrange(WINDOW.start, WINDOW.start + odds * 3600)
    return lambda at: int(at > when)


def slot_series(slot: str, job: Job) -> Iterator[Series]:
    lent = GIB if job.size > job.allocated else 0
    types: dict[str, dict[str, Value]] = {
        "slot_bytes": {
            "used": job.used, "peak": job.used, "requested": job.allocated - 48 * MIB,
            "allocated": job.allocated, "limit": job.allocated + lent, "lent": lent,
            "exceeded": lambda at: max(0, job.used(at) - job.allocated),
            "kernel": 9 * MIB, "shared": 0, "cache": 200 * MIB, "swap": 0},
        "slot_ratio": {"used": lambda at: job.used(at) / job.allocated, "stall": 0},
        "slot_seconds": {"running": lambda at: (at - job.began) % 7200,
                         "exceeded": 60 if lent else 0, "to_limit": 86400},
        "slot_processes": {"live": 3, "defunct": 0},
        "slot_job": {"cluster": lambda at: job.id(at) // 1e6, "proc": job.proc},
        "slot_owner": {job.owner: 1},
        "process_bytes": {"python3": lambda at: job.used(at) * 0.7, "rest": 0,
                          "root.exe": lambda at: job.used(at) * 0.3},
    }
    for kind, values in types.items():
        yield from ((slot, kind, name, value) for name, value in values.items())


def owner_bytes(jobs: list[Job], leftover: int) -> Counter[tuple[str, str]]:
    sums: Counter[tuple[str, str]] = Counter({("leftover", job.owner): 0 for job in jobs})
    sums["leftover", jobs[0].owner] = leftover
    for job in jobs:
        sums.update({("requested", job.owner): job.allocated - 48 * MIB,
                     ("allocated", job.owner): job.allocated, ("used", job.owner): job.size})
    return sums


def node_series(role: int, jobs: list[Job], leftover: int,
                chance: random.Random) -> Iterator[Series]:
    used, allocated = swell(sum(job.size for job in jobs)), sum(job.allocated for job in jobs)
    over = [job.size - job.allocated for job in jobs if job.size > job.allocated]
    beyond = [job for count, job in enumerate(jobs, 1)
              if sum(older.allocated for older in jobs[:count]) > RAM - RESERVE]
    free = max(0, RAM - RESERVE - allocated)

    def available(at: int) -> float:
        return max(GIB, RAM - 4 * GIB - used(at) - leftover)

    types: dict[str, dict[str, Value]] = {
        "node_bytes": {
            "total": RAM, "available": available, "headroom": lambda at: available(at) - RESERVE,
            "allocated": swell(allocated), "unallocated": free, "jobs_used": used,
            "idle": swell(sum(max(0, job.allocated - job.size) for job in jobs)),
            "exceeded": sum(over), "lent": len(over) * GIB, "stranded": free, "leftover": leftover,
            "opportunistic": swell(sum(job.size for job in beyond)),
            "suspect": 0, "other": 4 * GIB, "swap_total": 0, "swap_free": 0},
        "node_ratio": {"zombie_pressure": leftover / RAM, "stall": 0.3 * (role == STALLED)},
        "node_slots": {"running": len(jobs), "exceeded": len(over), "opportunistic": len(beyond)},
        "core_seconds_total": {"gained": lambda at: len(beyond) * (at - WINDOW.start),
                               "lost": lambda at: len(beyond) * (at - WINDOW.start) // 200},
        "node_processes": {"leftover": int(leftover > 0), "defunct": 0, "unreadable": 0},
        "sample_seconds": {"": 0.02}, "startd_up": {"": int(role != STARTD_DOWN)},
        "oom_kills_total": {"": event(chance, 100)},
        "jobs_saved_total": {"": event(chance, 10)}, "jobs_lost_total": {"": event(chance, 100)},
        **{f"actions_{outcome}_total": {name: event(chance, odds) for name in ("lend", "drain")}
           for outcome, odds in (("done", 20), ("failed", 500), ("refused", 100), ("dry_run", 99))},
    }
    for kind, values in types.items():
        yield from (("node", kind, name, value) for name, value in values.items())
    for (kind, owner), size in owner_bytes(jobs, leftover).items():
        yield "node", f"owner_{kind}_bytes", owner, swell(size)


def write(out: TextIO, head: str, value: Value, times: range) -> None:
    out.write("".join([f"{head} {value(at) if callable(value) else value:.12g} {at}\n"
                       for at in times]))


def write_nodes(out: TextIO, nodes: int) -> tuple[int, Counter[tuple[str, str]]]:
    """Returns the number of series, and the owners' sums."""
    chance = random.Random(1)
    procs = Counter[int]()
    sums = Counter[tuple[str, str]]()
    count = 0
    for number in range(nodes):
        role = number % 250
        owners = chance.sample(range(OWNERS), OWNERS_ON_A_NODE)
        jobs = []
        for slot in range(SLOTS):
            owner = owners[slot % len(owners)]
            cluster, allocated = 2000 + 10 * owner + chance.randrange(10), (2 + owner % 4) * GIB
            share = 1.1 if chance.random() < 0.002 else chance.uniform(0.1, 0.3 + owner % 7 / 10)
            jobs.append(Job(f"user{owner}", cluster, procs[cluster], allocated,
                            int(share * allocated), END - chance.randrange(600, 7200)))
            procs[cluster] += 1
        if number == 0:
            jobs[0] = Job(jobs[0].owner, 1234, 0, 2 * GIB, 2600 * MIB, END - 2400)
        hour = HOUR[:-40] if role == SILENT else HOUR
        leftover = 150 * GIB if role == CLOGGED else 0
        series = list(node_series(role, jobs, leftover, chance))
        for slot, job in enumerate(jobs, 1):
            series += slot_series(f"slot1_{slot}", job)
            write(out, f'slot:slotmem_job:id{{instance="{host(number)}",job="slotmem",'
                  f'slotmem="slot1_{slot}"}}', job.id, hour[::2])
        for part, kind, name, value in series:
            labels = f'instance="{host(number)}",job="slotmem",slotmem="{part}"'
            labels += name and f',type="{name}"'
            whole = part == "node" or number in (0, SILENT)
            write(out, f"collectd_slotmem_{kind}{{{labels}}}", value, hour if whole else hour[-1:])
        count += len(series)
        sums.update(owner_bytes(jobs, leftover))
    return count, sums


def write_accounting(out: TextIO, sums: Counter[tuple[str, str]]) -> None:
    """What the recording rules would have kept."""
    def every(period: int) -> Callable[[int], float]:
        chance = random.Random(period)
        return lambda at: int(chance.randrange(period) == 0)

    for name, period in ("saved", 3), ("lost", 27):
        write(out, f'job:slotmem_jobs_{name}:increase5m{{job="slotmem"}}', every(period), MONTH)
    for owner in sorted({owner for _, owner in sums}):
        number = int(owner.removeprefix("user"))
        unused = (sums["allocated", owner] - sums["used", owner]) * MONTH.step
        records: dict[str, Value] = {
            "wasted_byte_seconds:increase5m":
                lambda at: unused * (1 + math.sin(at / (90000 + 2000 * number))) / 2,
            "advised_bytes:max5m":
                16 * MIB * math.ceil((2 + number % 4) * 64 * (0.3 + number % 7 / 10) * 1.2),
            "slot_peak_bytes:max": (2 + number % 4) * GIB * (0.3 + number % 7 / 10),
            "slot_requested_bytes:max": (2 + number % 4) * GIB - 48 * MIB,
        }
        if number % 9 == 0:
            records["jobs_stopped:increase5m"] = every(100 + 7 * number)
        for name, value in records.items():
            write(out, f'job_owner:slotmem_{name}{{job="slotmem",owner="{owner}"}}', value, MONTH)


def load(text: Path) -> None:
    with open(text, "a") as out:
        out.write("# EOF\n")
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet",
                    "--max-block-duration=2000h", text, text.with_name("data")], check=True)
    text.unlink()


def start(nodes: int) -> Prometheus:
    # Go collects harder at the first limit, and the kernel refuses memory at the second.
    os.environ["GOMEMLIMIT"] = "5GiB"
    resource.setrlimit(resource.RLIMIT_DATA, (7 * GIB, 7 * GIB))
    text = Path(tempfile.mkdtemp()) / "input"
    with open(text, "w") as out:
        count, sums = write_nodes(out, nodes)
        unused = {("unused", owner): max(0, size - sums["used", owner])
                  for (kind, owner), size in sums.items() if kind == "allocated"}
        for (kind, owner), size in {**sums, **unused}.items():
            write(out, f'job_owner:slotmem_{kind}_bytes:sum{{job="slotmem",owner="{owner}"}}',
                  swell(size), HOUR[::2])
    print(f"{nodes} nodes of {SLOTS} slots: {count} series. Loading them...", file=sys.stderr)
    load(text)
    with open(text, "w") as out:
        write_accounting(out, sums)
    load(text)
    # Compaction would take CPU time from the queries.
    return Prometheus(text.parent, "", "--storage.tsdb.retention.time=60d",
                      "--storage.tsdb.max-block-duration=2h")
