"""`slotmem setup` on a machine that is laid out as Debian's packages leave it."""

import json
import shutil
from pathlib import Path

from .collectd import Collectd
from .system import run

COLLECTD_FILE = Path("/etc/collectd/collectd.conf")
COLLECTD_DIR = Path("/etc/collectd/collectd.conf.d")
INCLUDE = f'<Include "{COLLECTD_DIR}">\n  Filter "*.conf"\n</Include>\n'
TERMS = Path("/etc/condor/slotmem.d/zzzz-slotmem.conf")
HOOK = Path("/etc/condor/config.d/00-slotmem.conf")
RECORD = Path("/etc/slotmem/setup.json")
SHIPPED = Path("/usr/share/slotmem")
ALL = ("--policy", "strict,elastic,self-healing", "--live")

Tree = dict[Path, tuple[int, bytes | None]]


def setup(*arguments: str | Path) -> str:
    return run("slotmem", "setup", *arguments).stdout


def fresh_collectd(more: str = "") -> Collectd:
    """A collectd, not yet started, whose config is the machine's and has no policy."""
    shutil.rmtree(COLLECTD_DIR, ignore_errors=True)
    COLLECTD_DIR.mkdir(parents=True)
    (COLLECTD_DIR / "slotmem.conf").write_text("LoadPlugin slotmem\n")
    collectd = Collectd("")
    collectd.config_file = COLLECTD_FILE
    collectd.configure(more + INCLUDE)
    return collectd


def tree(top: Path = Path("/etc")) -> Tree:
    """HTCondor's own tools write known_hosts when they first meet a daemon. Of /etc, this takes
    only the names at the top, and the directories that setup has to do with."""
    paths = list(top.rglob("*")) if top != Path("/etc") else [
        *top.iterdir(), *(path for name in ("collectd", "condor", "slotmem", "systemd", "site.d")
                          for path in (top / name).rglob("*"))]
    return {path: (path.lstat().st_mode, path.read_bytes() if path.is_file() else None)
            for path in paths if not path.is_symlink() and path.name != "known_hosts"}


def differences(before: Tree, top: Path = Path("/etc")) -> list[str]:
    after = tree(top)
    return sorted(str(path) for path in {*before, *after} if before.get(path) != after.get(path))


def modes() -> dict[str, str]:
    """What the running collectd does with each action."""
    saved = json.loads(Path("/run/slotmem/actions.json").read_text())
    return {action["name"]: "dry" if action["dry_run"] else "live" for action in saved["actions"]}
