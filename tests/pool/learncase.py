"""A pool that learns. Most siblings bring their peak along, so that no collectd is needed."""

import itertools

from lib import learning
from lib.learning import cluster, of_idle
from lib.system import run, wait_for
from pool.case import PoolCase

GROUPS = itertools.count()


def steady_at(peak):
    """A sample that happens to meet such a short job must not make it look barely measured."""
    return f"+SlotmemPeakUsage = {peak}\n+SlotmemPriorPeakUsage = {peak}"


def outgrew(mib):
    """What a job's ad has once the kernel has killed an earlier run of it."""
    return f'''+LastHoldReasonCode = 34
               +LastHoldReason = "Job has gone over cgroup memory limit of {mib} megabytes."'''


class LearnCase(PoolCase):
    DROP_IN = True
    CONFIG = learning.SITE + """
        MEMORY = 2100
        SLOTMEM_STOP_GRACE = 2
        START = (TARGET.RequestMemory <= 128 || TARGET.Picky =!= true) && \\
            (TARGET.NumJobStarts == 0 || TARGET.FirstStartOnly =!= true)
    """

    @classmethod
    def setUpClass(cls):
        learning.configure("off")
        super().setUpClass()

    def logs(self):
        return f"{super().logs()}\n{learning.decisions()}"

    def siblings(self, peaks, memory, extra="", owner="alice", script="exit 0"):
        """A new group. One job ends with each peak, and two more stay idle until they get `Go`."""
        choices = ", ".join(map(str, [*peaks, "undefined", "undefined"]))
        # HTCondor 25 may not offer a job that stands behind a score of others that cannot start.
        priorities = ", ".join(["1"] * len(peaks) + ["0", "0"])
        return self.pool.submit_script(script, memory, owner, count=len(peaks) + 2, extra=f"""
            +SlotmemGroup = "{next(GROUPS)}"
            arguments = $(Process)
            priority = $CHOICE(Process, {priorities})
            requirements = ProcId < {len(peaks)} || MY.Go =?= true
            {steady_at(f"$CHOICE(Process, {choices})")}
            {extra}""")

    def short(self, peaks, memory, extra=""):
        """The same, where those that end have been stopped once."""
        codes = ", ".join(["34"] * len(peaks) + ["undefined"] * 2)
        return self.siblings(peaks, memory, f"""{outgrew(128)}
            +LastHoldReasonCode = $CHOICE(Process, {codes})
            {extra}""")

    def wait_first_ended(self, *jobs):
        wait_for(lambda: all(run("condor_q", "-allusers", cluster(job), "-af", "JobStatus")
                             .stdout.split() == ["1", "1"] for job in jobs),
                 "the first siblings to end", every=0.5)

    def wait_requests(self, job, *sizes):
        def reached():
            self.assertEqual(of_idle(job), [str(size) for size in sizes])
            return True
        wait_for(reached, f"the requests of cluster {cluster(job)}", every=0.3)
