"""What the tests of loans and `requeue` share, in pools and in the guest."""

import re

from . import drop_ins, policies
from .condor import Job
from .system import wait_for

REQUEUE = "/usr/libexec/slotmem/requeue"

# Jobs may take three days to retire, and the startd would rather suspend than preempt.
SITE = """
MAXJOBRETIREMENTTIME = 72 * 3600
WANT_SUSPEND = true
SUSPEND = false
POLLING_INTERVAL = 1
PERIODIC_EXPR_INTERVAL = 1
PERIODIC_EXPR_TIMESLICE = 0.5
"""


def add_drop_ins() -> None:
    drop_ins.install(submit="elastic")


def remove_drop_ins() -> None:
    drop_ins.install(submit=None)


def policy(reserve: str | None = None) -> str:
    """The shipped policy, live. A Reserve of 100% leaves no headroom on any machine."""
    return policies.policy("elastic", **({"Reserve": reserve} if reserve else {}))


def runs(job: Job) -> int:
    return job.events().count("Job executing")


def slot_sizes(job: Job) -> list[int]:
    """The MiB of each run's slot."""
    return [int(size) for size in re.findall(r"^\s+Memory = (\d+)$", job.events(), re.MULTILINE)]


def wait_held(job: Job, count: int = 1) -> str:
    """Returns the reason, as its owner sees it."""
    return wait_for(lambda: re.findall(r"Job was held\.\n\s*(.*\n.*)", job.events())[count - 1:],
                    f"hold {count} of job {job.id}")[0]
