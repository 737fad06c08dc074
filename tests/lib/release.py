"""Swaps the installed slotmem for a released one, which mk/upgrade.mk builds, and back."""

import shutil
import unittest
from pathlib import Path

from .system import read_or_empty

RELEASED = Path("/opt/released/92e705a")
EARLIER = Path("/opt/released/75f4a4c")
CURRENT = Path("/opt/current")
INSTALLED = ("usr/bin/slotmem", "usr/lib/collectd/*slotmem.so", "usr/libexec/slotmem/*",
             "usr/share/slotmem/**/*", "usr/share/collectd/types.db.d/slotmem.db")


def files(root: Path) -> set[Path]:
    return {path.relative_to(root) for pattern in INSTALLED for path in root.glob(pattern)
            if path.is_file()}


def copy(source: Path, target: Path) -> None:
    """Renames each file into place, as dpkg does, so running programs keep their old code."""
    for name in files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(source / name, target / f"{name}.new")).replace(target / name)


def switch(old: Path, new: Path) -> None:
    copy(new, Path("/"))
    for name in files(old) - files(new):
        (Path("/") / name).unlink(missing_ok=True)


def require(release: Path = RELEASED) -> None:
    """Skips where the release could not be built, and keeps a copy of the build under test."""
    if why := read_or_empty(f"{release}.missing"):
        raise unittest.SkipTest("; ".join(reversed(why.splitlines())))
    assert files(release), f"{release} is missing: run make test-stage"
    if not CURRENT.exists():
        copy(Path("/"), CURRENT)


def install_released(release: Path = RELEASED) -> None:
    switch(CURRENT, release)


def upgrade(release: Path = RELEASED) -> None:
    switch(release, CURRENT)
