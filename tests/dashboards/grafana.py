"""Reads the installed dashboards, and fills in their queries as Grafana would."""

import json
import re
from pathlib import Path
from typing import Any, Iterator, NamedTuple

DIRECTORY = Path("/usr/share/slotmem/grafana/dashboards")
VARIABLE = re.compile(r"\$(?:\{([a-z_]+)\}|([a-zA-Z_]+))")


class Query(NamedTuple):
    name: str  # PANEL/QUERY, variable/NAME or annotation/NAME
    kind: str  # instant, range or variable
    expr: str
    legend: str = ""
    points: int = 0  # The most steps that the panel asks for.
    regex: str = ""  # What a variable takes from each result.


class Window(NamedTuple):
    """A dashboard's time range, in whole seconds, and the data source's shortest step."""
    start: int
    end: int
    step: int


def dashboards(source: str = "prometheus") -> dict[str, dict[str, Any]]:
    directory = DIRECTORY if source == "prometheus" else DIRECTORY.with_name(source)
    paths = sorted(directory.glob("*.json"))
    assert paths, f"no dashboard is in {directory}"
    return {path.stem.rpartition("-")[2]: json.loads(path.read_text()) for path in paths}


def queries(dashboard: dict[str, Any]) -> Iterator[Query]:
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            yield Query(f"variable/{variable['name']}", "variable", variable["query"],
                        regex=variable.get("regex", "").strip("/"))
    for annotation in dashboard["annotations"].get("list", []):
        yield Query(f"annotation/{annotation['name']}", "range", annotation["expr"],
                    annotation["titleFormat"])
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield Query(f"{panel['title']}/{target['refId']}".removesuffix("/Value"),
                        "range" if panel["type"] == "timeseries" else "instant",
                        target.get("expr") or target.get("query") or target["target"],
                        target.get("legendFormat") or target.get("alias", ""),
                        panel.get("maxDataPoints", 0))


def variables_in(expr: str) -> set[str]:
    return {braced or bare for braced, bare in VARIABLE.findall(expr)}


def fill(expr: str, variables: dict[str, str], window: Window) -> str:
    start, end, step = window
    known = {**variables, "__interval": f"{step}s", "__range": f"{end - start}s",
             "__to": f"{end}000",
             "timeFilter": f"time >= {start}000ms and time <= {end}000ms"}
    return VARIABLE.sub(lambda match: known[match[1] or match[2]], expr)
