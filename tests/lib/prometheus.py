"""Reads write_prometheus's scrape as strictly as Prometheus does."""

import re
import urllib.request

PORT = 9103
CONFIG = f"""
LoadPlugin write_prometheus
<Plugin write_prometheus>
  Host "127.0.0.1"
  Port {PORT}
</Plugin>
"""

LABEL = r'([a-zA-Z_][a-zA-Z0-9_]*)="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf"(?P<metric>[a-zA-Z_:][a-zA-Z0-9_:]*)"
                    rf"\{{(?P<labels>{LABEL}(?:,{LABEL})*)\}} (?P<value>\S+)(?: \d+)?")

Sample = tuple[str, dict[str, str], float]


def parse(body: bytes) -> list[Sample]:
    """Raises on invalid UTF-8, a malformed line or a repeated series."""
    samples = []
    seen = set()
    for line in body.decode("utf-8").split("\n"):
        if line == "" or line.startswith("#"):
            continue
        match = SAMPLE.fullmatch(line)
        if match is None or (match["metric"], match["labels"]) in seen:
            raise ValueError(f"a malformed or repeated line in the scrape: {line!r}")
        seen.add((match["metric"], match["labels"]))
        samples.append((match["metric"], dict(re.findall(LABEL, match["labels"])),
                        float(match["value"])))
    return samples


def scrape() -> list[Sample]:
    with urllib.request.urlopen(f"http://127.0.0.1:{PORT}/metrics", timeout=60) as reply:
        return parse(reply.read())
