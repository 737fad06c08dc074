"""Real InfluxDB and Graphite on loopback, with the shipped settings at a faster pace.

`ask` gives a variable's values, or each series by its name, as a list of values with None in gaps.
"""

import os
import re
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from lib.system import DEADLINE, read, run, tail, wait_for

from . import grafana
from .grafana import Window
from .server import request, spawn

SHARED = Path("/usr/share/slotmem")
POINT_SECONDS = 3
# The network plugin flushes at collectd's own interval, as it does with the shipped settings.
WRITERS = re.sub(r"\w+\.example\.org", "127.0.0.1",
                 read(SHARED / "influxdb/collectd-influxdb.conf").replace("val 10", "val 0.5")
                 + read(SHARED / "graphite/collectd-graphite.conf"))

Answer = list[str] | dict[str, list[float | None]]


class Store:
    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp())
        self.log = self.directory / "log"
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self, port: int, *command: str) -> None:
        def listening() -> bool:
            with socket.socket() as probe:
                assert probe.connect_ex(("127.0.0.1", port)) == 0, tail(self.log, 20)
            return True
        self.processes.append(spawn(self.log, *command))
        wait_for(listening, f"{command[0]} to start", 4 * DEADLINE, every=0.5)

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()


class InfluxDB(Store):
    def __init__(self) -> None:
        super().__init__()
        config = self.directory / "influxdb.conf"
        config.write_text(f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:8088"
            [meta]
            dir = "{self.directory}/meta"
            [data]
            dir = "{self.directory}/data"
            wal-dir = "{self.directory}/wal"
            query-log-enabled = false
            [http]
            log-enabled = false
            {read(SHARED / "influxdb/influxdb.conf")}
            batch-timeout = "1s"
        """)
        self.start(8086, "influxd", "-config", str(config))
        wait_for(lambda: "Listening on UDP" in read(self.log), "InfluxDB's collectd input")
        request("http://127.0.0.1:8086/query", {"q": "CREATE DATABASE collectd"})

    def ask(self, query: grafana.Query, variables: dict[str, str], window: Window) -> Answer:
        text = grafana.fill(query.expr, variables, window)
        answer, = request("http://127.0.0.1:8086/query", {"db": "collectd", "q": text})["results"]
        assert "error" not in answer, (text, answer)
        series: list[Any] = answer.get("series", [])
        if query.kind == "variable":
            return [row[1] for one in series for row in one["values"]]
        tag = query.legend.partition("$tag_")[2]
        found = {one["tags"][tag] if tag else "": [row[1] for row in one["values"]]
                 for one in series}
        assert len(found) == len(series), f"two series would look the same: {series}"
        return found


class Graphite(Store):
    def __init__(self) -> None:
        super().__init__()
        schemas = read(SHARED / "graphite/storage-schemas.conf")
        Path("/etc/carbon/storage-schemas.conf").write_text(
            re.sub(r"60s:\w+", f"{POINT_SECONDS}s:2h", schemas))
        config = Path("/etc/carbon/carbon.conf")
        config.write_text(re.sub(r"(?m)^(MAX_CREATES_PER_MINUTE|MAX_UPDATES_PER_SECOND) = .*",
                                 r"\1 = inf", read(config)))
        with open("/etc/graphite/local_settings.py", "a") as settings:
            settings.write(f"SECRET_KEY = '{os.urandom(16).hex()}'\nTIME_ZONE = 'UTC'\n")
        self.start(2003, "carbon-cache", f"--config={config}", "--nodaemon",
                   f"--pidfile={self.directory}/pid", "start")
        run("install", "-d", "/var/log/graphite")
        run("graphite-manage", "migrate", "--skip-checks")
        self.start(8080, "graphite-manage", "runserver", "--noreload", "--skip-checks",
                   "127.0.0.1:8080")

    def ask(self, query: grafana.Query, variables: dict[str, str], window: Window) -> Answer:
        text = grafana.fill(query.expr, variables, window)
        if query.kind == "variable":
            return [one["text"] for one in
                    request("http://127.0.0.1:8080/metrics/find", {"query": text})]
        series = request("http://127.0.0.1:8080/render", {
            "target": text, "from": window.start, "until": window.end, "format": "json",
            "maxDataPoints": query.points or 500})
        named = not text.startswith("alias(")
        found = {one["target"] if named else "": [value for value, _ in one["datapoints"]]
                 for one in series}
        assert len(found) == len(series), f"two series would look the same: {series}"
        return found
