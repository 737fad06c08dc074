"""Memory that outlives its job with no process to hold it."""

from pathlib import Path

from lib import slotmem
from lib.system import run, wait_for
from pool.case import PoolCase

HTCONDOR = "23"


class SharedMemory(PoolCase):
    CONFIG = "MOUNT_PRIVATE_DEV_SHM = false"

    def shown(self, kind):
        (found,) = wait_for(lambda: [found for found in slotmem.status()["leftovers"]
                                     if found["kind"] == kind], f"a leftover of kind {kind}")
        return found

    def test_a_killed_jobs_sysv_segment_is_leftover(self):
        collectd = self.start()
        job = self.running("sysv-keep 60")
        self.wait_identified(job)
        self.wait_used(job, 60)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        job.remove()
        self.wait_mib("node/owner_leftover_bytes-alice", 60)
        found = self.shown("sysv")
        self.assertEqual((found["proven"], found["owner"], found["job"]), (True, "alice", job.id))
        self.assert_mib(found["used_bytes"], 60)
        run("ipcrm", "--all=shm")
        collectd.wait_value("node/node_bytes-leftover", 0)

    def test_a_segment_that_a_leftover_process_maps_counts_once(self):
        collectd = self.start()
        job = self.pool.submit("detach sysv-keep 60 hold -- wait @go")
        self.wait_used(job, 60)
        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 60)
        collectd.wait_samples(6)
        self.assert_mib(self.highest("node/node_bytes-leftover"), 60)

    def test_a_segment_of_the_owners_login_is_never_leftover(self):
        collectd = self.start()
        self.running("touch 10")
        run("memload", "sysv-keep", "60", user="alice")
        self.pool.clear()
        collectd.wait_samples(12)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)

    def test_a_killed_jobs_dev_shm_file_shows_with_its_size_and_owner(self):
        self.start()
        self.addCleanup(Path("/dev/shm/left").unlink, missing_ok=True)
        job = self.running("tmpfs /dev/shm/left 60", owner="bob")
        self.wait_identified(job)
        self.pool.clear()
        found = self.shown("tmpfs")
        self.assertEqual(found["owner"], "bob")
        self.assert_mib(found["used_bytes"], 60)
        self.wait_mib("node/node_bytes-" + ("leftover" if found["proven"] else "suspect"), 60)

    def test_a_dev_shm_file_of_the_owners_login_is_never_leftover(self):
        collectd = self.start()
        self.addCleanup(Path("/dev/shm/own").unlink, missing_ok=True)
        self.running("touch 10")
        run("memload", "tmpfs", "/dev/shm/own", "60", user="alice")
        self.pool.clear()
        collectd.wait_samples(12)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
