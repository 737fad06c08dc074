"""A pool for workflows whose steps all run through one wrapper, and whose peaks are measured."""

from lib import elastic, learning
from lib.condor import MEMLOAD, Mailbox
from lib.system import DEADLINE, MIB, run, wait_for
from pool.case import PoolCase


class WorkflowCase(PoolCase):
    """A job that starts before the daemon has edited it keeps its request. So that no test turns on
    that race, the node does not start a job while it asks for the size in its NotAt."""

    DROP_IN = True
    CONFIG = learning.SITE + """
        MEMORY = 16384
        START = TARGET.RequestMemory =!= TARGET.NotAt
        SLOTMEM_STOP_GRACE = 2
        STARTER_INITIAL_UPDATE_INTERVAL = 2
        STARTER_UPDATE_INTERVAL = 2
        SHADOW_QUEUE_UPDATE_INTERVAL = 2
        DAGMAN_USER_LOG_SCAN_INTERVAL = 1
    """

    @classmethod
    def setUpClass(cls):
        learning.configure("both", "SLOTMEM_MAX_RETRIES = 0")
        super().setUpClass()

    def setUp(self):
        super().setUp()
        self.start(elastic.policy("100%"))
        self.loads = Mailbox()
        self.wrapper = self.loads.path / "wrap.sh"
        # Its last argument is the MiB to use. It ends once the file with its id is there.
        # Like a JVM, it cannot do with a small slot if it is given picky.fq.
        self.wrapper.write_text(f"""#!/bin/bash
            [[ $2 != picky.fq ]] || grep -qx 'Memory = 1024' "$_CONDOR_MACHINE_AD" || exit 1
            id=$(sed -n 's/^ClusterId = //p' "$_CONDOR_JOB_AD")
            exec {MEMLOAD} touch "${{!#}}" report {self.loads.path}/$id.ready \\
                wait {self.loads.path}/$id
        """)
        self.wrapper.chmod(0o755)

    def logs(self):
        queue = run("condor_q", "-allusers", "-af:j", "JobStatus", "RequestMemory", "Args",
                    "Arguments", "DAGNodeName", "SlotmemPriorPeakUsage", "HoldReason").stdout
        return f"{super().logs()}\n{learning.decisions()}\n{queue}"

    def run_until(self, has_ended, waves):
        """Lets each job end once its ad has its peak, unless it has outgrown its slot."""
        def advance():
            for row in run("condor_q", "-allusers", "-constraint",
                           "JobStatus == 2 && SlotmemPriorPeakUsage < RequestMemory", "-af",
                           "ClusterId", "SlotmemPriorPeakUsage").stdout.splitlines():
                job, peak = row.split()
                loads = self.loads.reports(f"{job}.ready")
                if loads and loads[0].bytes <= int(peak) * MIB:
                    self.loads.send(job)
            return has_ended()
        wait_for(advance, "the workflow to end", waves * DEADLINE, every=1)

    def history(self, constraint, count, *attributes):
        """These attributes of the jobs that ran in a slot, oldest first, once all are there."""
        def rows():
            found = run("condor_history", "-constraint", f"JobUniverse == 5 && {constraint}",
                        "-af:t", "ClusterId", *attributes).stdout.splitlines()
            self.assertEqual(len(found), count, found)
            return [row.split("\t")[1:]
                    for row in sorted(found, key=lambda row: int(row.split()[0]))]
        return wait_for(rows, "the history", every=0.5)
