"""What the tests of `grow` and `requeue` share, in pools and in the guest."""

import re
import shutil

from . import policies
from .condor import CONFIG_DIR, DROP_IN, Job
from .system import wait_for

GROW = "/usr/libexec/slotmem/grow"
REQUEUE = "/usr/libexec/slotmem/requeue"
DROP_INS = [DROP_IN.parent / "50-slotmem-schedd.conf"]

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
    for path in DROP_INS:
        shutil.copy(path, CONFIG_DIR)


def remove_drop_ins() -> None:
    for path in DROP_INS:
        (CONFIG_DIR / path.name).unlink(missing_ok=True)


def policy(reserve: str = "10%") -> str:
    """The shipped policy, acting. A Reserve of 100% leaves no headroom on any machine."""
    return policies.policy("elastic", {'"10%"': f'"{reserve}"'})


def runs(job: Job) -> int:
    return job.events().count("Job executing")


def slot_sizes(job: Job) -> list[int]:
    """The MiB of each run's slot."""
    return [int(size) for size in re.findall(r"^\s+Memory = (\d+)$", job.events(), re.MULTILINE)]


def wait_held(job: Job, count: int = 1) -> str:
    """Returns the reason, as its owner sees it."""
    return wait_for(lambda: re.findall(r"Job was held\.\n\s*(.*\n.*)", job.events())[count - 1:],
                    f"hold {count} of job {job.id}")[0]
