"""slotmem's part of HTCondor's config, as `slotmem setup` writes it."""

import functools
import tempfile
from pathlib import Path

from .system import run, write_whole

FILES = (Path("/etc/condor/slotmem.d/zzzz-slotmem.conf"),
         Path("/etc/condor/config.d/00-slotmem.conf"))

_policies: dict[str, str | None] = {"execute": None, "submit": None}


@functools.cache
def written_by_setup(policies: str, roles: str) -> list[str]:
    """With --root, setup leaves collectd and the running daemons to the test."""
    with tempfile.TemporaryDirectory() as root:
        run("slotmem", "setup", "--root", root, "--policy", policies, "--role", roles, "--live")
        return [Path(f"{root}{path}").read_text() for path in FILES]


def install(**policies: str | None) -> None:
    """Takes a policy, or None, for the roles `execute` and `submit`. A role that is not named
    keeps what it has. The daemons read the files at their next start or reconfig."""
    _policies.update(policies)
    chosen = {role: policy for role, policy in _policies.items() if policy}
    if chosen:
        texts = written_by_setup(",".join(sorted(set(chosen.values()))), ",".join(chosen))
        for path, text in zip(FILES, texts):
            path.parent.mkdir(exist_ok=True)
            write_whole(path, text)
    else:
        for path in reversed(FILES):
            path.unlink(missing_ok=True)
