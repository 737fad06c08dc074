"""An ssh_to_job session is part of its job."""

import subprocess

from lib.condor import MEMLOAD
from lib.system import MIB, as_user, run
from pool.case import PoolCase

HTCONDOR = "25"  # the root that has OpenSSH


class SshToJob(PoolCase):
    def test_a_session_counts_toward_the_jobs_slot(self):
        run("install", "-d", "/run/sshd")
        collectd = self.start()
        job = self.running("touch 20")
        slot = self.wait_identified(job)
        steps = job.mailbox.expand("name debugger touch 60 report @session hold")
        command = ["condor_ssh_to_job", "-auto-retry", job.id, f"{MEMLOAD} {steps}"]
        session = subprocess.Popen(command, stdin=subprocess.DEVNULL, **as_user("alice"))
        self.addCleanup(session.wait)
        self.addCleanup(session.kill)
        job.mailbox.wait("session")
        self.wait_mib(f"{slot}/process_bytes-debugger", 60)
        collectd.wait_value(f"{slot}/slot_bytes-used", 84 * MIB, 4 * MIB)  # sshd has a few MiB
        self.assertEqual(self.highest("node/node_slots-running"), 1)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
