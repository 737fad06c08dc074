"""Times the dashboards' queries on a simulated pool.

Usage: python3 -m bench.dashboards_scale [NODES]"""

import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

from dashboards import grafana, simulation
from dashboards.grafana import Window
from dashboards.server import Prometheus
from lib.system import stat_fields

REPEATS = 3
CHOSEN = {"pool": "slotmem", "owner": ".+", "node": simulation.host(0), "slot": "slot1_1",
          "job": "1234.0", "every": "2m"}
RANGES = {"now-1h": 3600, "now-30d": 30 * 86400}


def cpu_seconds(server: Prometheus) -> float:
    return sum(map(int, stat_fields(server.process.pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def report(server: Prometheus, title: str, work: Callable[[], Any]) -> None:
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.monotonic(), cpu_seconds(server)
        work()
        walls.append(time.monotonic() - wall)
        cpus.append(cpu_seconds(server) - cpu)
    print(f"{title:24} {statistics.median(walls):7.2f} {statistics.median(cpus):7.2f}", flush=True)


def load(server: Prometheus, dashboard: dict[str, Any]) -> None:
    """As a browser does: the hidden variables in turn, and then six queries at once."""
    seconds = RANGES[dashboard["time"]["from"]]
    window = Window(simulation.END - seconds, simulation.END, simulation.WINDOW.step)
    variables = server.with_hidden(dashboard, CHOSEN, window)

    def ask(query: grafana.Query) -> None:
        step = max(window.step, seconds // query.points) if query.points else window.step
        server.ask(query, variables, window._replace(step=step))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(ask, [query for query in grafana.queries(dashboard) if not query.regex]))


def main(nodes: int) -> None:
    server = simulation.start(nodes)
    print(f"{'Dashboard':24}  wall s   CPU s")
    for name, dashboard in grafana.dashboards().items():
        report(server, name, lambda: load(server, dashboard))
    server.stop()
    print(f"Medians of {REPEATS}. Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    if sys.argv[1:] and not (sys.argv[1].isdigit() and 1 <= int(sys.argv[1]) <= 1000):
        sys.exit("NODES must be from 1 to 1000: more would not fit in 8 GiB.")
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
