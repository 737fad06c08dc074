"""Times the dashboards' queries on a simulated pool. Usage: python3 -m dashboards.scale [NODES]

Node and owner series get the dashboards' whole hour. Slot series get only the last minute, as the
Pool and Owners dashboards read only their newest sample. So Node and Slot are not timed.
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

from lib.system import MIB, stat_fields

from . import grafana
from .server import Prometheus, Window

GIB = 1024 * MIB
SLOTS = 64
OWNERS, OWNERS_ON_A_NODE = 200, 5
REPEATS = 3
# The second half of one of Prometheus's two-hour blocks, at the example's scrape interval.
END = 1_700_006_400 - 60
WINDOW = Window(END - 3600, END, 30)
VARIABLES = {"pool": "slotmem", "owner": ".+"}

# The slot, collectd's type, the value's name, and the value.
Series = tuple[str, str, str, float]


def slot_series(slot: str, owner: str, used: int) -> Iterator[Series]:
    over = max(0, used - 2 * GIB)
    types = {
        "slot_bytes": {"used": used, "peak": used, "requested": 2000 * MIB, "allocated": 2 * GIB,
                       "limit": 4 * GIB, "exceeded": over, "shared": 0, "cache": GIB, "swap": 0},
        "slot_ratio": {"used": used / (2 * GIB), "stall": 0},
        "slot_seconds": {"running": 3600, "exceeded": 60 if over else 0, "to_limit": 86400},
        "slot_processes": {"live": 3, "defunct": 0},
        "slot_job": {"cluster": 1, "proc": 0},
        "slot_owner": {owner: 1},
        "process_bytes": {"python3": used // 2, "root.exe": used // 2, "rest": 0},
    }
    for kind, values in types.items():
        yield from ((slot, kind, name, value) for name, value in values.items())


def node_series(jobs: list[tuple[str, int]], leftover: int) -> Iterator[Series]:
    used = sum(size for _, size in jobs)
    over = [size - 2 * GIB for _, size in jobs if size > 2 * GIB]
    available = 156 * GIB - used - leftover
    types = {
        "node_bytes": {"total": 160 * GIB, "available": available, "headroom": available - 8 * GIB,
                       "allocated": 128 * GIB, "unallocated": 24 * GIB, "jobs_used": used,
                       "exceeded": sum(over), "stranded": 24 * GIB, "leftover": leftover,
                       "suspect": 0, "other": 4 * GIB, "swap_total": 0, "swap_free": 0},
        "node_ratio": {"zombie_pressure": leftover / (160 * GIB), "stall": 0},
        "node_slots": {"running": len(jobs), "exceeded": len(over)},
        "node_processes": {"leftover": int(leftover > 0), "defunct": 0, "unreadable": 0},
        "sample_seconds": {"": 0.02}, "startd_up": {"": 1}, "oom_kills_total": {"": 0},
        **{f"actions_{outcome}_total": {"vacate": 0, "drain": 0}
           for outcome in ("done", "failed", "refused", "dry_run")},
    }
    for kind, values in types.items():
        yield from (("node", kind, name, value) for name, value in values.items())
    for owner in dict(jobs):
        sizes = [size for name, size in jobs if name == owner]
        yield "node", "owner_requested_bytes", owner, len(sizes) * 2000 * MIB
        yield "node", "owner_allocated_bytes", owner, len(sizes) * 2 * GIB
        yield "node", "owner_used_bytes", owner, sum(sizes)
        yield "node", "owner_leftover_bytes", owner, leftover if owner == jobs[0][0] else 0


def samples(node: str, series: Series, chance: random.Random) -> str:
    slot, kind, name, value = series
    labels = f'instance="{node}",job="slotmem",slotmem="{slot}"' + (name and f',type="{name}"')
    head = f"collectd_slotmem_{kind}{{{labels}}}"
    times = range(WINDOW.start if slot == "node" else END - WINDOW.step, END + 1, WINDOW.step)
    if kind.endswith("_total"):
        event = chance.randrange(WINDOW.start, WINDOW.start + 10 * 3600)
        return "".join(f"{head} {int(at > event)} {at}\n" for at in times)
    # Values that never change would compress, and decode, too well.
    jitter = 4096 if name in ("available", "headroom", "jobs_used") or "used" in kind else 0
    return "".join(f"{head} {value + jitter * (at % 997)} {at}\n" for at in times)


def simulate(path: Path, nodes: int) -> int:
    """Writes OpenMetrics text. Returns the number of series."""
    chance = random.Random(1)
    count = 0
    with open(path, "w") as out:
        for number in range(nodes):
            owners = [f"user{n}" for n in chance.sample(range(OWNERS), OWNERS_ON_A_NODE)]
            jobs = [(owners[slot % len(owners)],
                     3 * GIB if chance.random() < 0.002 else chance.randrange(2 * GIB))
                    for slot in range(SLOTS)]
            series = list(node_series(jobs, 50 * GIB if number % 50 == 0 else 0))
            for slot, job in enumerate(jobs, 1):
                series += slot_series(f"slot1_{slot}", *job)
            out.writelines(samples(f"node{number}.example.org", one, chance) for one in series)
            count += len(series)
        out.write("# EOF\n")
    return count


def cpu_seconds(server: Prometheus) -> float:
    return sum(map(int, stat_fields(server.process.pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def timed(server: Prometheus, queries: list[grafana.Query]) -> tuple[float, float, int]:
    """Median wall and CPU seconds, and the series returned. Six at once, as from a browser."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.monotonic(), cpu_seconds(server)
        with ThreadPoolExecutor(6) as pool:
            results = list(pool.map(lambda query: server.ask(query, VARIABLES, WINDOW), queries))
        walls.append(time.monotonic() - wall)
        cpus.append(cpu_seconds(server) - cpu)
    return statistics.median(walls), statistics.median(cpus), sum(map(len, results))


def report(server: Prometheus, name: str) -> None:
    queries = list(grafana.queries(grafana.dashboards()[name]))
    panels: dict[str, list[grafana.Query]] = {}
    for query in queries:
        panels.setdefault(query.name.partition("/")[0], []).append(query)
    print(f"\n{name:34} queries  wall s   CPU s  series", flush=True)
    for title, group in {**panels, "whole dashboard": queries}.items():
        wall, cpu, series = timed(server, group)
        print(f"{title:34} {len(group):7} {wall:7.2f} {cpu:7.2f} {series:7}", flush=True)


def main(nodes: int) -> None:
    # Go collects harder at the first limit, and the kernel refuses memory at the second.
    os.environ["GOMEMLIMIT"] = "5GiB"
    resource.setrlimit(resource.RLIMIT_DATA, (7 * GIB, 7 * GIB))
    directory = Path(tempfile.mkdtemp())
    count = simulate(directory / "input", nodes)
    print(f"{nodes} nodes of {SLOTS} slots: {count} series. Loading them...", flush=True)
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "openmetrics", directory / "input",
                    directory / "data"], check=True)
    (directory / "input").unlink()
    server = Prometheus(directory, "")
    jobs = server.instant('count(collectd_slotmem_slot_bytes{type="used"})', END)
    assert [int(one["value"][1]) for one in jobs] == [nodes * SLOTS], jobs
    for name in "pool", "owners":
        report(server, name)
    server.stop()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"\nMedians of {REPEATS}. Peak memory {peak / GIB:.1f} GiB. "
          f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    if sys.argv[1:] and not (sys.argv[1].isdigit() and 1 <= int(sys.argv[1]) <= 1000):
        sys.exit("NODES must be from 1 to 1000: more would not fit in 8 GiB.")
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
