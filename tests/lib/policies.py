"""The shipped policies, with their sizes and times scaled to a test's."""

from pathlib import Path


def policy(name: str, changes: dict[str, str]) -> str:
    text = Path(f"/usr/share/slotmem/collectd/{name}.conf").read_text()
    for shipped, scaled in changes.items():
        assert shipped in text, f"{name}.conf no longer says {shipped}"
        text = text.replace(shipped, scaled)
    return text.replace("DryRun true", "DryRun false")
