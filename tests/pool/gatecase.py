"""What the tests of the machine ad, the gate and the policies share."""

from lib.condor import evaluate_in_slot
from lib.system import wait_for
from pool.case import PoolCase

CLOSE, REOPEN, REAP = (f"/usr/libexec/slotmem/{name}" for name in ("close", "reopen", "reap"))

# Jobs may take three days to retire, the startd would rather suspend than preempt, and the
# node's root has no rights at the schedd.
PATIENT_SITE = """
MAXJOBRETIREMENTTIME = 72 * 3600
WANT_SUSPEND = true
SUSPEND = false
SCHEDD.DENY_WRITE = root@*, condor@$(UID_DOMAIN)
"""


class GateCase(PoolCase):
    DROP_IN = True

    def ask(self, expression, slot="slot1", direct=True):
        """Its value in that slot, as the startd has it, or else the collector."""
        return evaluate_in_slot(slot, expression, self.pool.startd_address() if direct else None)

    def wait_ad(self, expression, slot="slot1", direct=True):
        wait_for(lambda: self.ask(expression, slot, direct) == "true", f"{expression} in {slot}",
                 every=0.3)

    def wait_refused(self, job):
        """Waits until the negotiator has found no slot for the job."""
        wait_for(lambda: job.ad().get("LastRejMatchTime"), f"no match for job {job.id}", every=0.5)
        self.assertEqual(job.mailbox.reports(), [])
