"""The guest as a node whose MEMORY is its RAM, and whose slots add up to that."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, Sequence

from guest.node import named, start_condor
from lib.collectd import Collectd
from lib.condor import Pool
from lib.policies import policy
from lib.slotmem import ram_bytes
from lib.system import MIB, read, run, stat_fields, wait_for

INTERVAL = 10
# HTCondor rounds each request up to a multiple of this, so jobs can fill the node to the last MiB.
QUANTUM = 128
MEMORY = ram_bytes() // MIB // QUANTUM * QUANTUM
SERVICE = Path("/sys/fs/cgroup/system.slice/condor.service")
JOBS = SERVICE / "htcondor"
GUARANTEED = "lending: idle memory"


def start(policy_name: str | None, settings: str = "") -> Pool:
    print(f"MEMORY = {MEMORY} on {ram_bytes() // MIB} MiB of RAM, Linux {os.uname().release}")
    start_condor(f"MEMORY = {MEMORY}\nNUM_CPUS = {MEMORY // QUANTUM}\nCLAIM_WORKLIFE = 1200\n"
                 f"DISABLE_SWAP_FOR_JOB = true\n{settings}", policy_name)
    return Pool()


def allocated(pool: Pool) -> int:
    """The MiB of all dynamic slots, as the startd has them."""
    sizes = run("condor_status", "-direct", pool.startd_address(), "-af",
                "ifThenElse(DynamicSlot =?= true, Memory, 0)").stdout.split()
    assert sizes, "the startd gave no slot"
    return sum(map(int, sizes))


def assert_full(pool: Pool) -> None:
    assert (mib := allocated(pool)) == MEMORY, f"only {mib} of {MEMORY} MiB are allocated"


def start_lender() -> Collectd:
    collectd = Collectd(policy("elastic"), INTERVAL).start()
    collectd.wait_line(GUARANTEED)
    return collectd


def setting(cgroup: Path, name: str) -> float:
    """In MiB, and infinite for "max"."""
    return float(read(cgroup / name).replace("max", "inf")) / MIB


def counter(path: Path | str, name: str) -> int:
    return int(dict(line.split() for line in read(path).splitlines())[name])


def daemons() -> list[int]:
    """The startd's cron job and the daemon beside the schedd."""
    def both() -> list[int]:
        found = {read(f"/proc/{pid}/cmdline").split("\0")[1]: pid for pid in named("slotmem")}
        assert {"classad", "learn"} <= found.keys(), found
        return [found["classad"], found["learn"]]
    return wait_for(both, "slotmem's daemons")


@contextmanager
def stopped(pids: list[int], mortal: Sequence[int] = ()) -> Iterator[None]:
    """Of the processes that are stopped meanwhile, only those in `mortal` may die."""
    def send(number: signal.Signals) -> None:
        for pid in *pids, *mortal:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    send(signal.SIGSTOP)
    try:
        wait_for(lambda: all(stat_fields(pid)[:1] == ["T"] for pid in pids), "slotmem to stop",
                 every=0.02)
        yield
        assert all(stat_fields(pid)[:1] == ["T"] for pid in pids), "one of slotmem's has died"
    finally:
        send(signal.SIGCONT)
