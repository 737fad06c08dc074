"""What the tests of the daemon beside the schedd share with its trials."""

import contextlib
import json
import os
import signal
import time

from . import drop_ins
from .condor import CONFIG_DIR, DROP_IN, LOG_DIR, Job
from .system import pids, read, read_or_empty, run, wait_for, write_whole

SCHEDD_DROP_IN = DROP_IN.parent / "50-slotmem-schedd.conf"
LIVENESS = LOG_DIR / "slotmem-resizer.json"
SITE = """
POLLING_INTERVAL = 1
PERIODIC_EXPR_INTERVAL = 1
PERIODIC_EXPR_TIMESLICE = 0.5
"""


def configure(mode: str, more: str = "") -> None:
    """Installs the access point's drop-in, and the site's settings."""
    write_whole(CONFIG_DIR / "45-learn.conf", f"SLOTMEM_LEARN = {mode}\n{more}\n")
    drop_ins.install(submit="learn")


def daemons() -> list[int]:
    """The daemon, if it runs. Each call of a tool forks it for a moment, so it is the oldest."""
    return pids("-o", "-f", "^/usr/bin/slotmem learn --follow")


def next_pass() -> str:
    """Returns the daemon's liveness file, once it has been written again. SIGHUP makes the daemon
    look at every job and write it at once, where it would otherwise take up to 5 s."""
    LIVENESS.unlink(missing_ok=True)
    for pid in daemons():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGHUP)
    return wait_for(lambda: read(LIVENESS), "the daemon's next pass", every=0.05)


def switch(mode: str, more: str = "", in_force: str = "") -> None:
    """Waits until the daemon and the schedd have both taken the settings."""
    serial = str(time.monotonic_ns())
    configure(mode, f"{more}\nSWITCHED = {serial}")
    run("condor_reconfig")
    wait_for(lambda: run("condor_config_val", "-schedd", "SWITCHED").stdout.strip() == serial,
             "the schedd's reconfig")
    next_pass()  # This one may have begun under the old settings.
    wait_for(lambda: f"learning is {in_force or mode}" in next_pass(), f"learning to be {mode}")


def decisions() -> list[dict[str, str]]:
    lines = read_or_empty(LOG_DIR / "slotmem-learn.jsonl").split("\n")[:-1]
    return [json.loads(line) for line in lines]


def cluster(job: Job) -> str:
    return job.id.partition(".")[0]


def of_idle(job: Job, expression: str = "RequestMemory") -> list[str]:
    """Its value in each idle job of that cluster."""
    return run("condor_q", "-allusers", "-constraint",
               f"ClusterId == {cluster(job)} && JobStatus == 1", "-af", expression
               ).stdout.splitlines()


def ended(job: Job) -> int:
    return job.events().count("Job terminated.")
