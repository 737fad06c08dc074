"""A real Prometheus on loopback, and the requests that Grafana makes of it."""

import json
import re
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

from lib.system import DEADLINE, read, wait_for

from . import grafana

EXAMPLES = Path("/usr/share/slotmem/prometheus")
ADDRESS = "127.0.0.1:9090"


class Window(NamedTuple):
    """A dashboard's time range, in whole seconds."""
    start: int
    end: int
    step: int


class Prometheus:
    def __init__(self, directory: Path, config: str) -> None:
        (directory / "prometheus.yml").write_text(config)
        self.log = directory / "log"
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(
                ["prometheus", f"--config.file={directory}/prometheus.yml", "--query.timeout=20m",
                 f"--storage.tsdb.path={directory}/data", f"--web.listen-address={ADDRESS}"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(lambda: "ready to receive" in read(self.log) or self.process.poll() is not None,
                 "Prometheus to start", 4 * DEADLINE)
        assert self.process.poll() is None, f"Prometheus did not start:\n{read(self.log)}"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def get(self, path: str, parameters: dict[str, Any]) -> Any:
        url = f"http://{ADDRESS}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with urllib.request.urlopen(url, timeout=1200) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            raise ValueError(f"{parameters}: {error.read().decode()}") from None

    def instant(self, expr: str, time: float | str = "") -> list[dict[str, Any]]:
        return self.get("query", {"query": expr, "time": time})["result"]

    def ask(self, query: grafana.Query, variables: dict[str, str], window: Window) -> list[Any]:
        """A variable's values, or the series of any other query."""
        expr = grafana.fill(query.expr, {**variables, "__interval": f"{window.step}s",
                                         "__range": f"{window.end - window.start}s"})
        if query.kind == "instant":
            return self.instant(expr, window.end)
        if query.kind == "range":
            return self.get("query_range", {"query": expr, **window._asdict()})["result"]
        call = re.fullmatch(r"label_values\((.+), (\w+)\)", expr)
        assert call, expr
        return self.get(f"label/{call[2]}/values",
                        {"match[]": call[1], "start": window.start, "end": window.end})


def start_with_example(scrape_seconds: int) -> Prometheus:
    """The shipped config and rules, with another target and a faster pace."""
    directory = Path(tempfile.mkdtemp())
    for rules in EXAMPLES.glob("slotmem-*.yml"):
        shutil.copy(rules, directory)
    config = (EXAMPLES / "prometheus.yml").read_text()
    config = config.replace("node1.example.org", "127.0.0.1").replace("30s", f"{scrape_seconds}s")
    config = f"global: {{evaluation_interval: {2 * scrape_seconds}s}}\n{config}"
    return Prometheus(directory, config)
