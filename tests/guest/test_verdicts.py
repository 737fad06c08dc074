"""What a cgroup does not prove."""

import os
import pwd
import shutil
import signal
from pathlib import Path

from lib import slotmem
from lib.system import alive, parent, run, wait_for

from .node import CGROUP, NodeTest, cgroup_of, journal_line

CGROUPS = ["v2", "v1"]
LONG = True

NO_MOUNTS = "MOUNT_UNDER_SCRATCH =\nMOUNT_PRIVATE_DEV_SHM = false\n"
STARTER = Path("/usr/sbin/condor_starter")


class Verdicts(NodeTest):
    def test_a_running_job_whose_starter_is_not_recognised_is_not_leftover(self):
        self.configure(NO_MOUNTS)
        # The startd goes on running the same path, which now leads to a program of another name.
        shutil.move(STARTER, "/usr/sbin/site_starter")
        self.addCleanup(os.replace, "/usr/sbin/site_starter", STARTER)
        STARTER.symlink_to("site_starter")
        self.start_collectd()
        job = self.pool.submit("detach touch 20 report @left hold -- touch 40 report @ready hold")
        pids = [job.mailbox.wait().pid, job.mailbox.wait("left").pid]
        self.assertEqual(os.readlink(f"/proc/{parent(pids[0])}/exe"), "/usr/sbin/site_starter")
        self.collectd.wait_samples(8)
        self.assertIn("no proven leftover", run("slotmem", "reap").stdout)
        self.assertEqual([alive(pid) for pid in pids], [True, True])
        self.assertEqual(max(self.known("node/node_bytes-leftover")), 0)
        self.expect("node/node_bytes-suspect", 60)
        self.assertEqual([found["proven"] for found in slotmem.status()["leftovers"]], [False])

    def test_an_oom_kill_in_a_users_own_cgroup_is_not_the_jobs(self):
        self.start_collectd()
        job = self.ready(self.pool.submit("touch 10 report @ready wait @end", 128))
        self.expect_slot(job, allocated=128)
        real = cgroup_of(job.pid)
        top = Path("/sys/fs/cgroup" if CGROUP == "v2" else "/sys/fs/cgroup/memory")
        own = top / "delegated"
        own.mkdir()
        self.addCleanup(run, "find", own, "-depth", "-type", "d", "-delete")
        if CGROUP == "v2":
            (own / "cgroup.subtree_control").write_text("+memory")
        run("useradd", "--create-home", "mallory")
        os.chown(own, pwd.getpwnam("mallory").pw_uid, -1)

        # The second name holds the key under which the kernel logs a victim's cgroup.
        for path in Path(real.name), "x,task_memcg=" / real.relative_to(top):
            run("mkdir", "-p", own / path, user="mallory")
            for above in reversed(path.parents[:-1]) if CGROUP == "v2" else ():
                (own / above / "cgroup.subtree_control").write_text("+memory")
            limit = "memory.max" if CGROUP == "v2" else "memory.limit_in_bytes"
            (own / path / limit).write_text("16M")
            done = run("sh", "-c", 'echo $$ >"$0"; exec setpriv --reuid=mallory memload touch 60',
                       own / path / "cgroup.procs", check=False)
            self.assertEqual(done.returncode, -signal.SIGKILL, done.stderr)
            wait_for(lambda: f"task_memcg=/delegated/{path}" in run("dmesg").stdout, "the kill")
            self.collectd.wait_samples(3)
        self.assertEqual((self.notes("oom_kills"), max(self.known("node/oom_kills"))), ([], 0))
        self.end(job)
        self.assertEqual(journal_line(job)["ended"], "exit 0")
