"""An ssh_to_job session is part of its job."""

from lib.kinds import interactive_job, ssh_session
from lib.system import MIB
from pool.sharedcase import INTERVAL, SharedCase

HTCONDOR = "25"  # the root that has OpenSSH


class SshToJob(SharedCase):
    # No session can open before the starter's first update, and the default RSA keys take seconds.
    CONFIG = """
        STARTER_INITIAL_UPDATE_INTERVAL = 0
        SSH_TO_JOB_SSH_KEYGEN_ARGS = "-N '' -C '' -q -f %f -t ed25519"
    """

    def stage(self):
        self.start(interval=INTERVAL)
        self.interactive = self.enterContext(
            interactive_job(self.pool, "touch 150 report @ready hold", 256))
        self.job = self.running("touch 20")
        self.enterContext(ssh_session(self.job, "name debugger touch 60 report @session hold"))
        self.job.mailbox.wait("session")
        self.interactive.mailbox.wait()

    def test_a_session_counts_toward_the_jobs_slot(self):
        slot = self.wait_identified(self.job)
        self.wait_mib(f"{slot}/process_bytes-debugger", 60)
        # sshd has a few MiB.
        self.collectd.wait_value(f"{slot}/slot_bytes-used", 84 * MIB, 4 * MIB)
        self.assertEqual(self.highest("node/node_slots-running"), 2)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)

    def test_an_interactive_job_is_what_its_session_holds(self):
        slot = self.wait_identified(self.interactive)
        self.collectd.wait_value(f"{slot}/slot_bytes-used", 156 * MIB, 6 * MIB)
        self.collectd.wait_value(f"{slot}/slot_bytes-allocated", 256 * MIB)
