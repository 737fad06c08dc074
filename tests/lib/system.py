"""Waiting, commands, users and processes."""

import os
import pwd
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

MIB = 1 << 20
DEADLINE = float(os.environ.get("SLOTMEM_DEADLINE", "90"))

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str = "a condition",
             deadline: float = DEADLINE, every: float = 0.1) -> T:
    """Returns the condition's first true result. An AssertionError in it means "not yet"."""
    end = time.monotonic() + deadline
    while True:
        try:
            result = condition()
            if result:
                return result
            last = repr(result)
        except AssertionError as error:
            last = str(error)
        if time.monotonic() > end:
            raise AssertionError(f"waited {deadline:g} s for {what}; last: {last}")
        time.sleep(every)


def as_user(name: str | None) -> dict[str, Any]:
    """Arguments that make subprocess run a command as that user, or as the caller for None."""
    if name is None:
        return {}
    entry = pwd.getpwnam(name)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": [], "cwd": entry.pw_dir,
            "env": {**os.environ, "HOME": entry.pw_dir, "USER": name, "LOGNAME": name}}


def run(*command: str | Path, user: str | None = None, check: bool = True,
        **options: Any) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="backslashreplace",
                          **{"timeout": DEADLINE, **as_user(user), **options})
    if check and done.returncode != 0:
        raise AssertionError(f"{command} exited with {done.returncode}: {done.stdout}{done.stderr}")
    return done


def add_user(name: str) -> None:
    try:
        pwd.getpwnam(name)
    except KeyError:
        run("useradd", "--create-home", "--shell", "/bin/bash", name)


def read(path: Path | str) -> str:
    """A file's text. A missing file is an AssertionError, which to wait_for means "not yet"."""
    try:
        return Path(path).read_text(errors="backslashreplace")
    except (FileNotFoundError, ProcessLookupError) as error:
        raise AssertionError(f"cannot read {path}: {error.strerror}") from None


def read_or_empty(path: Path | str) -> str:
    """For a file whose absence is an answer, such as that of a process which may have gone."""
    try:
        return Path(path).read_text(errors="backslashreplace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def tail(path: Path, lines: int) -> str:
    return "\n".join([f"--- {path}", *read_or_empty(path).splitlines()[-lines:], ""])


def stat_fields(pid: int) -> list[str]:
    """/proc/PID/stat from the state on; empty if the process has gone."""
    assert int(pid) > 0 and os.path.exists("/proc/self/stat"), f"cannot look for process {pid}"
    return read_or_empty(f"/proc/{pid}/stat").rpartition(") ")[2].split()


def alive(pid: int) -> bool:
    return stat_fields(pid)[:1] not in ([], ["Z"])


def parent(pid: int) -> int:
    return int(stat_fields(pid)[1])


def pids(*pgrep_options: str) -> list[int]:
    """pgrep exits with 1 when nothing matches, but also for a name too long ever to match."""
    done = run("pgrep", *pgrep_options, check=False)
    assert done.returncode in (0, 1) and not done.stderr, f"{done.args} failed: {done.stderr}"
    return [int(pid) for pid in done.stdout.split()]
