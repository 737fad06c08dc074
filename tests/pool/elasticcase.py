"""A patient site with a hold policy of its own."""

import os

from lib import elastic
from lib.condor import evaluate_in_slot
from lib.system import pids, run
from pool.case import USERS, PoolCase, kill


class ElasticCase(PoolCase):
    DROP_IN = True
    CONFIG = elastic.SITE + """
        MEMORY = 2048
        SLOTMEM_STOP_GRACE = (TARGET.Grace ?: 2)
        STARTER_INITIAL_UPDATE_INTERVAL = 1
        STARTER_UPDATE_INTERVAL = 2
        SHADOW_QUEUE_UPDATE_INTERVAL = 2
        SLOTMEM_MAX_REQUEST_MEMORY = 600
        SLOTMEM_MAX_RETRIES = 2
        SLOTMEM_GIVE_UP_AGE = 3600
        PREEMPT = TARGET.Unwelcome =?= true
        MAXJOBRETIREMENTTIME = ifThenElse(TARGET.Unwelcome =?= true, 0, 72 * 3600)
        WANT_HOLD = true
        WANT_HOLD_REASON = "The site says no"
        WANT_HOLD_SUBCODE = 7
        SUSPEND = TARGET.Sleepy =?= true && (MY.SlotmemUsed ?: 0) > 140
        CONTINUE = false
        WANT_SUSPEND_VANILLA = TARGET.Unwelcome =!= true
    """

    @classmethod
    def setUpClass(cls):
        elastic.add_drop_ins()
        super().setUpClass()

    def clear(self):
        self.pool.remove_jobs()
        for pid in pids("-U", ",".join(USERS), "-x", "memload"):  # some ignore SIGTERM
            kill(pid)
        super().clear()

    def ask(self, job, expression):
        answer = run("condor_q", "-allusers", job.id, "-af", expression).stdout
        assert answer, f"job {job.id} is not in the queue"
        return answer.strip()

    def node(self, expression, slot="slot1"):
        return evaluate_in_slot(slot, expression, self.pool.startd_address())

    def environment(self, job, **more):
        self.wait_identified(job)
        ad = job.slot_ad()
        return {**os.environ, "SLOTMEM_SLOT": ad["Name"],
                "SLOTMEM_GLOBAL_JOB_ID": ad["GlobalJobId"],
                "SLOTMEM_STARTER_PID": str(job.starter()), **more}
