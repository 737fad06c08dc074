"""A node with settings of its own for each class, and jobs whose PIDs mean nothing outside."""

import functools
import re
import shutil
from pathlib import Path

from lib.condor import MAILBOXES, MEMLOAD
from lib.kinds import ssh_session
from lib.policies import policy
from lib.system import MIB, read_or_empty, run, wait_for

from ..elastic_node import wait_lending
from ..node import NodeTest, journal_line, named

# What a runtime's own processes may add to a job: sshd, or Apptainer's starter and FUSE helpers.
RUNTIME_MIB = 40


@functools.cache
def image_tree():
    """The files of a container image that has memload and a shell."""
    tree = Path("/srv/image")
    programs = [MEMLOAD, "/bin/sh", "/bin/bash", "/bin/sleep", "/usr/bin/env"]
    for path in {*programs, *re.findall(r"\s(/\S+) \(", run("ldd", *programs).stdout)}:
        copy = tree / path[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    for path in "etc", "tmp", "var/tmp", "proc", "sys", "dev", MAILBOXES.relative_to("/"):
        (tree / path).mkdir(parents=True)
    for name in "passwd", "group":
        shutil.copy(f"/etc/{name}", tree / "etc")
    return tree


class KindTest(NodeTest):
    @classmethod
    def setUpClass(cls):
        MAILBOXES.mkdir(parents=True, exist_ok=True)

    def logs(self):
        processes = run("ps", "-ww", "--ppid=2", "-N", "-Ho", "pid,user,rss,mntns,comm,cgroup:200")
        return "\n".join([super().logs(), self.pool.logs(12), processes.stdout])

    def started(self, job, name="ready"):
        """Waits for the job's report, and notes its slot on it."""
        def reported():
            if "Job was held" in (events := read_or_empty(job.mailbox.path / "events")):
                raise RuntimeError(events)
            return job.mailbox.reports(name)
        wait_for(reported, f"job {job.id} to report {name}")
        job.at = job.slot()
        return job

    def lend(self):
        """The class needs DROP_INS = "elastic"."""
        self.start_collectd(policy("elastic"))
        wait_lending(self.collectd)

    def ssh(self, job, steps):
        self.enterContext(ssh_session(job, steps))

    def expect_about(self, job, name, mib):
        def arrived():
            value = self.collectd.cached(f"{job.at}/slot_bytes-{name}")
            assert value is not None and mib - 4 <= value / MIB <= mib + RUNTIME_MIB, value
            return True
        wait_for(arrived, f"{name} of job {job.id} to be {mib} MiB and a runtime's", every=0.5)

    def assert_ends_cleanly(self, job, peak_mib):
        job.mailbox.send("end")
        line = journal_line(job)
        self.assertEqual((line["ended"], line["owner"]), ("exit 0", job.owner))
        self.assertTrue(peak_mib - 4 <= line["peak_bytes"] / MIB <= peak_mib + RUNTIME_MIB, line)
        wait_for(lambda: not named("memload"), "the job's processes to end")
        self.expect("node/node_bytes-suspect", 0)
        self.assertLess(max(self.known("node/node_bytes-leftover")), 4 * MIB)
        self.assertEqual(max(self.known("node/node_processes-leftover")), 0)
