"""Memory that outlives its job although HTCondor kills the job's whole cgroup."""

import os
import signal
from pathlib import Path

from lib.slotmem import status
from lib.system import MIB, alive, run, wait_for

from .node import (SHARED_DEV_SHM, SPARE, NodeTest, cgroup_of, journal_line, starter_of,
                   wait_blocked, wait_gone)

CGROUPS = ["v2", "v1"]
LONG = True

# Once the disk is frozen, the write blocks, and no signal ends it.
STICK = f"report @stuck wait @frozen tmpfs {SPARE}/file 1"


class Leftovers(NodeTest):
    def make_unkillable(self, job):
        stuck = job.mailbox.wait("stuck").pid
        self.freeze_spare_disk()
        job.mailbox.send("frozen")
        wait_blocked(stuck)
        return stuck

    def only_leftover(self, mib):
        leftover, = (item for item in status()["leftovers"] if item["used_bytes"] > 4 * MIB)
        self.assertAlmostEqual(leftover["used_bytes"], mib * MIB, delta=4 * MIB)
        return leftover

    def test_unkillable_processes_in_a_reused_cgroup(self):
        self.start_collectd()
        # The kernel takes back an OOM victim's private memory even if it cannot end, so the
        # process holds shared memory. The job itself then ends by an OOM kill.
        first = self.pool.submit(f"detach memfd 100 {STICK} -- "
                                 "report @ready wait @end touch 400", 384)
        cgroup = cgroup_of(self.ready(first).pid)
        stuck = self.make_unkillable(first)
        self.expect_slot(first, used=100, allocated=384)
        self.end(first)
        self.expect("node/node_bytes-leftover", 100)
        wait_for(lambda: self.notes("oom_kills", first), "the first job's OOM kill")
        wait_for(lambda: len(self.pool.slot_ads()) == 1, "the slot to be free", every=0.5)

        second = self.ready(self.pool.submit("touch 30 report @ready wait @end", 256, "bob"))
        self.assertEqual(cgroup_of(second.pid), cgroup)
        self.assertTrue(alive(stuck))
        self.expect_slot(second, allocated=256, used=30, peak=30, shared=0)
        self.collectd.wait_value(f"{second.at}/slot_processes-live", 1)
        self.expect("node/node_bytes-leftover", 100)
        leftover = self.only_leftover(100)
        self.assertEqual((leftover["proven"], leftover["owner"], leftover["job"]),
                         (True, "alice", first.id))
        self.assertEqual([process["pid"] for process in leftover["processes"]], [stuck])

        self.thaw_spare_disk()
        wait_gone(stuck)
        self.expect("node/node_bytes-leftover", 0)
        self.collectd.wait_samples(2)
        self.expect_slot(second, used=30, peak=30)
        self.end(second)
        self.assertEqual(journal_line(second)["ended"], "exit 0")
        self.assertEqual(len(self.notes("oom_kills")), 1)

    def test_a_cgroup_that_outlives_its_job(self):
        self.configure(SHARED_DEV_SHM)
        self.start_collectd()
        file = Path("/dev/shm/outlives")
        self.addCleanup(file.unlink, missing_ok=True)
        job = self.pool.submit(f"tmpfs {file} 64 detach touch 40 {STICK} -- "
                               "report @ready wait @end", 256)
        cgroup = cgroup_of(self.ready(job).pid)
        stuck = self.make_unkillable(job)
        self.expect_slot(job, used=104, allocated=256)
        self.end(job)
        self.expect("node/node_bytes-leftover", 104)

        self.thaw_spare_disk()
        wait_gone(stuck)
        self.assertTrue(cgroup.exists())
        self.expect("node/node_bytes-leftover", 64)
        self.expect("node/node_bytes-suspect", 0)
        leftover = self.only_leftover(64)
        self.assertEqual((leftover["proven"], leftover["owner"]), (True, "alice"))
        file.unlink()
        self.expect("node/node_bytes-leftover", 0)

    def test_a_segment_and_a_file_left_by_a_killed_job(self):
        self.configure(SHARED_DEV_SHM)
        self.start_collectd()
        file = Path("/dev/shm/left")
        self.addCleanup(file.unlink, missing_ok=True)
        self.addCleanup(run, "ipcrm", "--all=shm")
        job = self.ready(self.pool.submit(f"sysv-keep 80 tmpfs {file} 48 report @ready hold", 256))
        self.expect_slot(job, used=128, allocated=256)
        self.expect("node/node_bytes-leftover", 0)
        self.expect("node/node_bytes-suspect", 0)
        starter = starter_of(job.pid)
        os.kill(job.pid, signal.SIGKILL)
        wait_gone(starter)

        def shown():
            found = {item["kind"]: item for item in status()["leftovers"]}
            self.assertCountEqual(found, ["sysv", "tmpfs"])
            self.assertTrue(found["sysv"]["proven"])
            return found
        found = wait_for(shown, "the segment and the file", every=1)
        for kind, mib in ("sysv", 80), ("tmpfs", 48):
            self.assertEqual((found[kind]["owner"], found[kind]["used_bytes"]),
                             ("alice", mib * MIB))
        self.assertEqual(found["sysv"]["job"], job.id)
        proven = 128 if found["tmpfs"]["proven"] else 80
        self.expect("node/node_bytes-leftover", proven)
        self.expect("node/node_bytes-suspect", 128 - proven)
        run("ipcrm", "--all=shm")
        self.expect("node/node_bytes-leftover", proven - 80)
