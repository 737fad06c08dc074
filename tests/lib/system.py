"""Waiting, commands, users and processes."""

import os
import pwd
import resource
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

from . import watch

MIB = 1 << 20
DEADLINE = float(os.environ.get("SLOTMEM_DEADLINE", "90"))

T = TypeVar("T")


def cpu_seconds() -> float:
    """This thread's, and that of the commands that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + children.ru_utime + children.ru_stime


def wait_for(condition: Callable[[], T | None], what: str = "a condition",
             deadline: float = DEADLINE, every: float = 0.1) -> T:
    """Returns the condition's first true result. An AssertionError in it means "not yet", and
    the death of a daemon ends the wait.

    Each of HTCondor's tools takes 20 ms of CPU to start. So as a wait goes on, a costly condition
    is tried less often, down to 4% of a core. An `every` below the default is always kept."""
    started = time.monotonic()
    died = None
    while True:
        cpu_before = cpu_seconds()
        try:
            result = condition()
            if result:
                return result
            last = repr(result)
        except AssertionError as error:
            last = str(error)
        if died:
            raise watch.DaemonDied(f"{died}, in the wait for {what}; last: {last}")
        # The condition gets one more try, as it may be waiting for just this death.
        if died := watch.death():
            continue
        waited = time.monotonic() - started
        if waited > deadline:
            raise AssertionError(f"waited {deadline:g} s for {what}; last: {last}")
        thrifty = min(25 * (cpu_seconds() - cpu_before), waited / 3, 1)
        time.sleep(every if every < 0.1 else max(every, thrifty))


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


def write_whole(path: Path, text: str) -> None:
    """A daemon may be reading its config at any time, and would exit if it found half a file."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)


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
