"""Nothing is leftover without proof of whose it is, and that its job has ended."""

import json
import os
import pwd
import shutil
import signal

from lib import slotmem
from lib.system import alive, run, wait_for
from pool.case import PoolCase
from pool.gatecase import REAP
from pool.sharedcase import INTERVAL, outlast_settling


def explain(pid):
    return json.loads(run("slotmem", "explain", "--pid", str(pid), "--json").stdout)


def proof(pid):
    found = explain(pid)
    return found["verdict"], found["tie"], found["end"]


class Verdicts(PoolCase):
    def test_another_users_process_in_a_jobs_mounts_stays_a_suspect(self):
        collectd = self.start(interval=INTERVAL)
        job = self.pool.submit("detach touch 9 report @left hold -- report @ready wait @go")
        pid, left = job.mailbox.wait().pid, job.mailbox.wait("left").pid
        self.wait_identified(job)
        guest = self.login(None, "touch 40", wrapper=(
            "nsenter", "-m", "-t", str(pid), "setpriv", "--reuid=bob", "--regid=bob",
            "--clear-groups"))
        self.wait_mib("node/node_bytes-suspect", 40)
        job.mailbox.send("go")
        # The job's own process shows when the time has come at which the other could be leftover.
        self.wait_mib("node/node_bytes-leftover", 9)
        wait_for(slotmem.JOURNAL.exists, "the job to be journaled")
        for meanwhile in (lambda: None), slotmem.forget:
            collectd.stop()
            meanwhile()
            collectd.start()
            self.wait_mib("node/node_bytes-leftover", 9)
            self.wait_mib("node/node_bytes-suspect", 40)
            found = explain(guest.pid)
            self.assertEqual((found["verdict"], found["tie"], found["job_uid"]),
                             ("suspect", "mounts", pwd.getpwnam("alice").pw_uid))
        self.assert_mib(self.highest("node/node_bytes-leftover"), 9)
        run(REAP)
        self.assertEqual((alive(left), alive(guest.pid)), (False, True))

    def test_explain_gives_the_verdict_and_proof_of_any_process(self):
        self.start(interval=INTERVAL)
        job = self.pool.submit("detach touch 9 report @left hold -- report @ready wait @go")
        pid, left = job.mailbox.wait().pid, job.mailbox.wait("left").pid
        self.wait_identified(job)
        self.assertEqual(proof(pid), ("running", "ancestry", None))
        self.assertEqual(proof(os.getpid()), ("unrelated", "none", None))
        hinted = self.login("alice", "touch 1",
                            env={"_CONDOR_SCRATCH_DIR": "/var/lib/condor/execute/dir_99999"})
        self.assertEqual(proof(hinted.pid), ("suspect", "hint", None))
        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 9)
        found = explain(left)
        self.assertEqual((found["verdict"], found["end"], found["job"], found["uid"]),
                         ("leftover", "starter_gone", job.id, found["job_uid"]))
        said = run("slotmem", "explain", f"--pid={left}").stdout
        for part in "Leftover", f"job {job.id} of alice", "as the job's user", "has exited":
            self.assertIn(part, said)

        self.collectd.stop()
        slotmem.forget()
        self.assertEqual(proof(left), ("leftover", "mounts", "scratch_gone"))
        for user, words, status, complaint in (
                (None, ["--pid", "4194303"], 3, "no process has"),
                ("alice", ["--pid", str(left)], 1, "needs root"),
                (None, ["--pid", "x"], 2, "--pid expects"),
                (None, ["--pid", "1", "slot1"], 2, "not both")):
            done = run("slotmem", "explain", *words, user=user, check=False)
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(complaint, done.stderr)


class RenamedStarter(PoolCase):
    CONFIG = "STARTER = /usr/sbin/site_starter"

    @classmethod
    def setUpClass(cls):
        shutil.copy("/usr/sbin/condor_starter", "/usr/sbin/site_starter")
        super().setUpClass()

    def test_a_job_whose_starter_is_not_recognised_is_never_leftover_while_it_runs(self):
        collectd = self.start(interval=INTERVAL)
        job = self.pool.submit(
            "detach touch 20 report @left hold -- touch 30 report @ready wait @go")
        pid, left = job.mailbox.wait().pid, job.mailbox.wait("left").pid
        self.wait_mib("node/node_bytes-suspect", 50)
        collectd.stop(signal.SIGKILL)
        outlast_settling(collectd.start())
        self.assertIn("no proven leftover", run(REAP).stdout)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.assert_untouched(job)
        self.wait_mib("node/node_bytes-suspect", 50)
        self.assertEqual(proof(pid), ("suspect", "mounts", None))

        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 20)
        run(REAP)
        self.assertFalse(alive(left))
