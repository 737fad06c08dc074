"""Sets up a scene for `screenshots`. Usage: python3 -m dashboards.shots SCENE NODES

It prints its network namespace and the pictures to take, and keeps the servers until stdin ends.
Where a picture is reached by clicks, taking it also proves those links.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from . import grafana, simulation, stores
from .grafana import Window
from .scene import Scene
from .server import Prometheus

Shot = dict[str, Any]
SOURCES = "prometheus", "influxdb", "graphite"


def shot(name: str, uid: str, window: Window, *clicks: tuple[str, str], **chosen: str) -> Shot:
    variables = "".join(f"&var-{variable}={value}" for variable, value in chosen.items())
    return {"name": name, "clicks": clicks,
            "url": f"/d/{uid}?from={window.start}000&to={window.end}000&interval={window.step}s"
                   + variables}


def everything(scene: str, source: str, window: Window, **chosen: str) -> list[Shot]:
    return [shot(scene + one["uid"].removeprefix("slotmem"), one["uid"], window, **chosen)
            for one in grafana.dashboards(source).values()]


def pool(stack: ExitStack) -> list[Shot]:
    scene = Scene(stack)
    window = Window(scene.window.start - 330, int(time.time()) - 2, stores.POINT_SECONDS)
    shots = [
        *everything("pool", "prometheus", scene.window, node=scene.node, slot=scene.bob,
                    job=f"{scene.clusters['bob']}.0", every="1s"),
        *everything("pool", "influxdb", window, node=scene.node),
        shot("pool-graphite-pool", "slotmem-graphite-pool", window),
        shot("pool-graphite-node", "slotmem-graphite-pool", window, ("Most stranded", "node1")),
        shot("pool-influxdb-failed", "slotmem-influxdb-pool", window, ("Failed actions", "1")),
    ]
    # This scene has something to show in every table.
    return [{**one, "filled": True} for one in shots]


def empty(stack: ExitStack) -> list[Shot]:
    for server in Prometheus(Path(tempfile.mkdtemp()), ""), stores.InfluxDB(), stores.Graphite():
        stack.callback(server.stop)
    window = Window(int(time.time()) - 3600, int(time.time()), 30)
    return [one for source in SOURCES for one in everything("empty", source, window)]


def simulated_shots() -> list[Shot]:
    window, silent = simulation.WINDOW, simulation.host(simulation.SILENT)
    return [
        shot("simulated-pool", "slotmem-pool", window),
        shot("simulated-silent", "slotmem-pool", window, ("Nodes in trouble", silent)),
        shot("simulated-oom-kills", "slotmem-pool", window, ("OOM kills", "")),
        shot("simulated-job", "slotmem-job", window, job="1234.0"),
        shot("simulated-node", "slotmem-job", window, ("Where it ran", "wn-"), job="1234.0"),
        shot("simulated-slot", "slotmem-node", window, ("Slots", "slot1_1")),
        shot("simulated-accounting", "slotmem-pool", window, ("Jobs saved", "")),
        shot("simulated-owners", "slotmem-owners", window),
    ]


def simulated(stack: ExitStack) -> list[Shot]:
    stack.callback(simulation.start(int(sys.argv[2])).stop)
    return simulated_shots()


if __name__ == "__main__":
    with ExitStack() as daemons:
        shots = {"pool": pool, "empty": empty, "simulated": simulated}[sys.argv[1]](daemons)
        print(os.stat("/proc/self/ns/net").st_ino, json.dumps(shots), flush=True)
        sys.stdin.read()
