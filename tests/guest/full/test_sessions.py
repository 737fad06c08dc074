"""ssh_to_job sessions and interactive jobs. From HTCondor 24.8 on they have a cgroup apart."""

import signal

from lib.kinds import interactive_job
from lib.system import MIB, read

from ..elastic_node import limit_mib, scores, wait_first_in_line
from ..node import cgroup_of
from .case import KindTest


class Sessions(KindTest):
    DROP_INS = "elastic"

    def test_a_borrowers_session_is_lent_nothing_and_is_a_bystander(self):
        self.lend()
        job = self.ready(self.pool.submit("leak 300 40 report @ready wait @end", 256))
        self.ssh(job, "touch 20 report @session wait @logout")
        session = job.mailbox.wait("session").pid
        self.collectd.wait_samples(3)
        wait_first_in_line(job.pid)
        self.assertLessEqual(max(scores(session)), 800)
        self.assertEqual((limit_mib(session), read(cgroup_of(session) / "memory.high")),
                         (256, "max\n"))
        job.mailbox.send("logout")

    def test_a_session_counts_toward_its_slot_and_the_limit_stays_the_jobs(self):
        self.start_collectd()
        job = self.ready(self.pool.submit("touch 20 report @ready wait @end", 256))
        self.ssh(job, "touch 120 tmpfs /dev/shm/file 30 report @session wait @logout")
        self.assertNotEqual(cgroup_of(job.mailbox.wait("session").pid), cgroup_of(job.pid))
        self.expect_about(job, "used", 170)
        self.expect_slot(job, shared=30, limit=256)
        self.collectd.stop(signal.SIGTERM)
        self.start_collectd()
        self.expect_about(job, "used", 170)
        job.mailbox.send("logout")
        self.expect_about(job, "used", 20)
        self.assertLess(max(self.known("node/node_bytes-suspect")), 4 * MIB)
        self.assert_ends_cleanly(job, 170)

    def test_an_interactive_job_is_what_its_session_holds_between_samples_too(self):
        self.start_collectd()
        steps = "touch 150 report @ready wait @go touch 120 free report @done hold"
        job = self.enterContext(interactive_job(self.pool, steps, 384))
        self.expect_about(self.ready(job), "used", 150)
        self.expect_slot(job, allocated=384, limit=384)
        self.collectd.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.collectd.process.send_signal, signal.SIGCONT)
        job.mailbox.send("go")
        job.mailbox.wait("done")
        self.collectd.process.send_signal(signal.SIGCONT)
        self.expect_about(job, "peak", 270)
