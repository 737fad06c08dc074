"""Daemons that must stay up. Every wait asks here, so that none outlasts what it waits for."""

import signal
import sys
from typing import Callable

HARMLESS = (0, signal.SIGSTOP, signal.SIGCONT, signal.SIGHUP)

_checks: dict[object, Callable[[], str | None]] = {}
_signalled: set[int] = set()


class DaemonDied(Exception):
    """It is no AssertionError, which a wait would take for "not yet"."""


def _note_signal(event: str, arguments: tuple) -> None:
    if event == "os.kill" and arguments[1] not in HARMLESS:
        _signalled.add(arguments[0])


# Python reports each os.kill and Popen.send_signal, so a test need not announce its own kills.
sys.addaudithook(_note_signal)


def ended_by_the_test(pid: int) -> bool:
    return pid in _signalled


def add(key: object, check: Callable[[], str | None]) -> None:
    """`check` says who has died, if anybody has. It replaces an earlier one under that key."""
    _checks[key] = check


def drop(key: object) -> None:
    _checks.pop(key, None)


def death() -> str | None:
    return next(filter(None, (check() for check in list(_checks.values()))), None)
