"""Loans at sites that hold or remove jobs over their request."""

from lib import elastic
from lib.elastic import slot_sizes, wait_held
from lib.system import run, wait_for
from pool.elasticcase import ElasticCase

HTCONDOR = "25"
SITE = elastic.SITE + """
    STARTER_INITIAL_UPDATE_INTERVAL = 1
    STARTER_UPDATE_INTERVAL = 2
    SHADOW_QUEUE_UPDATE_INTERVAL = 2
"""


class SiteRules(ElasticCase):
    CONFIG = SITE + """
        use POLICY : Hold_If_Memory_Exceeded
        MEMORY_EXCEEDED = (TARGET.AtSchedd =!= true && $(MEMORY_EXCEEDED))
        SYSTEM_PERIODIC_HOLD = AtSchedd && JobStatus == 2 && MemoryUsage > RequestMemory
        SYSTEM_PERIODIC_REMOVE = MemoryUsage > 100000
    """

    def has_room(self, job):
        state = self.ask(job, 'strcat(JobStatus, " ", RequestMemory, " ", MemoryUsage ?: "-", " ", '
                              'HoldReason ?: "")')
        assert slot_sizes(job)[-1] > 200, state
        return True

    def test_a_borrower_that_the_site_holds_runs_again_at_its_size(self):
        steps = "touch 200 report @ready wait @end"
        jobs = [self.pool.submit(steps, 128, extra=f"+AtSchedd = {at}") for at in ("false", "true")]
        for job, code in zip(jobs, (21, 26)):
            self.assertIn(f"Code {code}", wait_held(job))
            wait_for(lambda: self.has_room(job), "a run in a larger slot", every=0.5)
            job.mailbox.send("end")
            job.wait_ended()
            self.assertEqual(slot_sizes(job)[0], 128)
        said = " ".join(run("slotmem", "doctor", check=False).stdout.split())
        self.assertIn("WANT_HOLD may hold a job that borrows memory. It is then resized", said)
        self.assertIn("SYSTEM_PERIODIC_REMOVE would remove a job that borrows", said)
