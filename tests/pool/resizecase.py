"""A pool whose startd holds a job as `requeue` would, if its ad says that it needs more."""

import json

from lib import learning
from lib.system import run, wait_for
from pool.case import PoolCase

KILLED = ("Error from slot1_1@himem01: Job has gone over cgroup memory limit of {} megabytes. "
          "Last measured usage: {} megabytes.  Consider resubmitting with a higher request_memory.")
STOPS = """
    STARTER_INITIAL_UPDATE_INTERVAL = 1
    PREEMPT = JobPid > 0 && TARGET.Needs > Memory
    WANT_HOLD = true
    WANT_HOLD_SUBCODE = 102
    WANT_HOLD_REASON = strcat("slotmem: the job used ", min({TARGET.Needs, 2 * Memory}), \\
        " MiB of memory and was allocated ", Memory, " MiB")
"""


def ads(tool, *words):
    return json.loads(run(tool, *words, "-json").stdout.strip() or "[]")


def additions(ad):
    """What slotmem has put into the ad, beside its measurements."""
    return {name: value for name, value in ad.items()
            if name.startswith("Slotmem") and value is not None
            and not name.endswith("Usage") and name not in ("SlotmemLearn", "SlotmemGroup")}


def daemon():
    return wait_for(learning.daemons, "the daemon")[0]


def explained(job):
    return " ".join(run("slotmem", "explain", job.id, user=job.owner).stdout.split())


class ResizeCase(PoolCase):
    # On a claim that is reused, a job would start in the larger slot of the job before it.
    CONFIG = learning.SITE + STOPS + "MEMORY = 2048\nCLAIM_WORKLIFE = 0"

    @classmethod
    def setUpClass(cls):
        learning.configure("off")
        super().setUpClass()

    def logs(self):
        return f"{super().logs()}\n{learning.decisions()[-20:]}"

    def edit(self, job, **values):
        run("condor_qedit", job.id, *(f"{name}={value}" for name, value in values.items()),
            user=job.owner)

    def held(self, reason, code=34, memory=200, extra="requirements = false", **attributes):
        """A job that has not run, and whose ad says that it was held so."""
        job = self.pool.submit("hold", memory, extra=f"hold = true\n{extra}")
        self.edit(job, HoldReason=f'"{reason}"', HoldReasonCode=code, **attributes)
        return job

    def killed(self, limit=256, **more):
        return self.held(KILLED.format(limit, limit), **more)

    def wait_released(self, job, mib):
        wait_for(lambda: job.ad()["JobStatus"] != 5, f"the release of job {job.id}")
        self.assertEqual(job.ad()["RequestMemory"], mib)

    def wait_stays(self, job, why):
        wait_for(lambda: "slotmem leaves it held" in str(job.ad().get("HoldReason")),
                 f"the cause in the reason of job {job.id}")
        self.assertIn(why, job.ad()["HoldReason"])
        self.assertRegex(explained(job), f"It stays held.*{why}")

    def assert_left(self, *jobs):
        """Once a later hold has been dealt with, these have had their turn too."""
        last = self.killed(64, memory=64)
        wait_for(lambda: last.ad()["JobStatus"] == 1, "a later job's release")
        self.assertEqual([(job.ad()["JobStatus"], additions(job.ad())) for job in jobs],
                         [(5, {})] * len(jobs))
