"""A real Prometheus on loopback, and the requests that Grafana makes of it."""

import json
import re
import subprocess
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from lib.system import DEADLINE, read, wait_for

from . import grafana
from .grafana import Window

EXAMPLES = Path("/usr/share/slotmem/prometheus")
ADDRESS = "127.0.0.1:9090"


def request(url: str, parameters: dict[str, Any], post: bool = True) -> Any:
    encoded = urllib.parse.urlencode(parameters)
    try:
        with urllib.request.urlopen(url if post else f"{url}?{encoded}",
                                    encoded.encode() if post else None, timeout=1200) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        raise ValueError(f"{parameters}: {error.read().decode()[-2000:]}") from None


def spawn(log: Path, *command: str) -> subprocess.Popen[bytes]:
    with open(log, "ab") as out:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)


class Prometheus:
    def __init__(self, directory: Path, config: str, *flags: str) -> None:
        (directory / "prometheus.yml").write_text(config)
        self.log = directory / "log"
        self.process = spawn(
            self.log, "prometheus", f"--config.file={directory}/prometheus.yml",
            "--query.timeout=20m", f"--storage.tsdb.path={directory}/data",
            f"--web.listen-address={ADDRESS}", *flags)
        wait_for(lambda: "ready to receive" in read(self.log) or self.process.poll() is not None,
                 "Prometheus to start", 4 * DEADLINE)
        assert self.process.poll() is None, f"Prometheus did not start:\n{read(self.log)}"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def get(self, path: str, parameters: dict[str, Any]) -> Any:
        return request(f"http://{ADDRESS}/api/v1/{path}", parameters, "query" in path)["data"]

    def instant(self, expr: str, time: float | str = "") -> list[dict[str, Any]]:
        return self.get("query", {"query": expr, "time": time})["result"]

    def ask(self, query: grafana.Query, variables: dict[str, str], window: Window) -> list[Any]:
        """A variable's values, or the series of any other query."""
        expr = grafana.fill(query.expr, variables, window)
        if query.kind == "instant":
            return self.instant(expr, window.end)
        if query.kind == "range":
            return self.get("query_range", {"query": expr, **window._asdict()})["result"]
        if call := re.fullmatch(r"query_result\((.+)\)", expr):
            lines = (",".join(f'{label}="{text}"' for label, text in one["metric"].items())
                     for one in self.instant(call[1], window.end))
            return sorted(found for line in lines for found in re.findall(query.regex, line)[:1])
        call = re.fullmatch(r"label_values\((.+), (\w+)\)", expr)
        assert call, expr
        return self.get(f"label/{call[2]}/values",
                        {"match[]": call[1], "start": window.start, "end": window.end})

    def with_hidden(self, dashboard: dict[str, Any], chosen: dict[str, str],
                    window: Window) -> dict[str, str]:
        """Adds the variables that the dashboard works out by itself, in their order."""
        variables = dict(chosen)
        for query in grafana.queries(dashboard):
            if query.regex:
                values = self.ask(query, variables, window)
                any_of = "|".join(values).replace(".", r"\\.")
                variables[query.name.removeprefix("variable/")] = \
                    values[0] if len(values) == 1 else f"({any_of})"
        return variables


def start_with_example(scrape_seconds: int) -> Prometheus:
    """The shipped config and rules, with another target and a faster pace."""
    directory = Path(tempfile.mkdtemp())
    for rules in EXAMPLES.glob("slotmem-*.yml"):
        text = rules.read_text()
        if "records" in rules.name:
            text = re.sub(r"\b5m\b", f"{3 * scrape_seconds}s", text)
        (directory / rules.name).write_text(text)
    config = (EXAMPLES / "prometheus.yml").read_text()
    config = config.replace("node1.example.org", "127.0.0.1").replace("30s", f"{scrape_seconds}s")
    config = f"global: {{evaluation_interval: {2 * scrape_seconds}s}}\n{config}"
    return Prometheus(directory, config)
