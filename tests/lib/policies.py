"""The shipped policies, as `slotmem setup` installs them."""

import functools
import os
import tempfile
from pathlib import Path

from .slotmem import plugin
from .system import run


@functools.cache
def written_by_setup(name: str, live: bool, build: int) -> str:
    """`build` only keeps the cached texts apart, since a test may install a released build."""
    with tempfile.TemporaryDirectory() as root:
        run("slotmem", "setup", "--root", root, "--policy", name, "--role", "execute",
            *(["--live"] if live else []))
        path, = Path(root).glob(f"etc/collectd*/**/slotmem-{name}.conf")
        return path.read_text()


def policy(*names: str, live: bool = True, **settings: object) -> str:
    """The installed build's policies, and then a site's own block with settings such as
    MinRunTime=2. To change anything else, add an alert or action of the same name, as a site
    would."""
    build = os.stat("/usr/bin/slotmem").st_mtime_ns
    text = "".join(written_by_setup(name, live, build) for name in names)
    return text + plugin("slotmem", *(f'{name} "{value}"' for name, value in settings.items()))
