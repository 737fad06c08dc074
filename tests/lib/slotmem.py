"""The installed product: its command, its files, and pieces of config for its plugins."""

import json
import shutil
from pathlib import Path
from typing import Any

from .system import MIB, run

RUNTIME = Path("/run/slotmem")
JOURNAL = Path("/var/lib/slotmem/jobs.jsonl")
VACATE = "/usr/libexec/slotmem/vacate"
DRAIN = "/usr/libexec/slotmem/drain"
UNDRAIN = "/usr/libexec/slotmem/undrain"


def status(user: str | None = None) -> dict[str, Any]:
    return json.loads(run("slotmem", "status", "--json", user=user).stdout)


def forget() -> None:
    """Removes all that slotmem has stored."""
    for directory in RUNTIME, JOURNAL.parent:
        shutil.rmtree(directory, ignore_errors=True)


def tolerance(size: float) -> float:
    """How far `used` may be from the truth."""
    return max(0.02 * size, 4 * MIB)


def block(kind: str, name: str, *lines: str) -> str:
    return "\n".join([f'<{kind} "{name}">', *lines, f"</{kind}>", ""])


def alert(name: str, *lines: str) -> str:
    return block("Alert", name, *lines)


def action(name: str, *lines: str) -> str:
    return block("Action", name, *lines)


def plugin(name: str, *lines: str) -> str:
    return f"LoadPlugin {name}\n" + (block("Plugin", name, *lines) if lines else "")


def config(alerts: str = "", actions: str = "", dry_run: bool = False) -> str:
    text = plugin("slotmem", alerts) if alerts else plugin("slotmem")
    if actions:
        text += plugin("notify_slotmem", f"DryRun {str(dry_run).lower()}", actions)
    return text


def ram_bytes() -> int:
    return int(Path("/proc/meminfo").read_text().split()[1]) * 1024
