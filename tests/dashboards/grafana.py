"""Reads the installed dashboards, and fills in their queries as Grafana would."""

import json
import re
from pathlib import Path
from typing import Any, Iterator, NamedTuple

DIRECTORY = Path("/usr/share/slotmem/grafana/dashboards")
VARIABLE = re.compile(r"\$\{?([a-z_]+)")


class Query(NamedTuple):
    name: str  # PANEL/QUERY, variable/NAME or annotation/NAME
    kind: str  # instant, range or variable
    expr: str
    legend: str = ""


def dashboards() -> dict[str, dict[str, Any]]:
    paths = sorted(DIRECTORY.glob("*.json"))
    assert paths, f"no dashboard is in {DIRECTORY}"
    return {path.stem.removeprefix("slotmem-"): json.loads(path.read_text()) for path in paths}


def queries(dashboard: dict[str, Any]) -> Iterator[Query]:
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            yield Query(f"variable/{variable['name']}", "variable", variable["query"])
    for annotation in dashboard["annotations"].get("list", []):
        yield Query(f"annotation/{annotation['name']}", "range", annotation["expr"],
                    annotation["titleFormat"])
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            name = f"{panel['title']}/{target['refId']}".removesuffix("/Value")
            yield Query(name, "instant" if target["instant"] else "range", target["expr"],
                        target.get("legendFormat", ""))


def fill(expr: str, variables: dict[str, str]) -> str:
    return VARIABLE.sub(lambda match: variables[match[1]], expr)
