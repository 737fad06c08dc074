"""An ssh_to_job session is part of its job."""

from lib.kinds import interactive_job, ssh_session
from lib.system import MIB
from pool.case import PoolCase
from pool.sharedcase import INTERVAL

HTCONDOR = "25"  # the root that has OpenSSH


class SshToJob(PoolCase):
    def test_a_session_counts_toward_the_jobs_slot(self):
        collectd = self.start(interval=INTERVAL)
        job = self.running("touch 20")
        slot = self.wait_identified(job)
        self.enterContext(ssh_session(job, "name debugger touch 60 report @session hold"))
        job.mailbox.wait("session")
        self.wait_mib(f"{slot}/process_bytes-debugger", 60)
        collectd.wait_value(f"{slot}/slot_bytes-used", 84 * MIB, 4 * MIB)  # sshd has a few MiB
        self.assertEqual(self.highest("node/node_slots-running"), 1)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)

    def test_an_interactive_job_is_what_its_session_holds(self):
        collectd = self.start(interval=INTERVAL)
        job = self.enterContext(interactive_job(self.pool, "touch 150 report @ready hold", 256))
        job.mailbox.wait()
        slot = self.wait_identified(job)
        collectd.wait_value(f"{slot}/slot_bytes-used", 156 * MIB, 6 * MIB)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 256 * MIB)
