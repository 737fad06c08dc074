"""Memory that outlives its job with no process to hold it."""

from pathlib import Path

from lib.system import alive, run, wait_for
from pool.sharedcase import INTERVAL, SharedCase, outlast_settling

HTCONDOR = "23"


class SharedMemory(SharedCase):
    """Each case has an owner of its own, by which its leftovers are told from the others'."""

    CONFIG = "MOUNT_PRIVATE_DEV_SHM = false"

    def stage(self):
        self.start(interval=INTERVAL)
        for name in "left", "own":
            self.addCleanup(Path("/dev/shm", name).unlink, missing_ok=True)
        self.jobs = {owner: self.pool.submit(f"{steps} report @ready hold", owner=owner)
                     for owner, steps in (("alice", "sysv-keep 60"),
                                          ("bob", "tmpfs /dev/shm/left 40"),
                                          ("carol", "detach sysv-keep 30 hold --"),
                                          ("dave", "touch 10"))}
        self.ready(*self.jobs.values())
        run("memload", "sysv-keep", "20", "tmpfs", "/dev/shm/own", "20", user="dave")
        for job in self.jobs.values():
            self.wait_identified(job)
        self.wait_used(self.jobs["alice"], 60)
        self.wait_used(self.jobs["carol"], 30)
        self.while_running = self.highest("node/node_bytes-leftover")
        starters = [job.starter() for job in self.jobs.values()]
        run("condor_rm", "-all")
        wait_for(lambda: not any(map(alive, starters)), "the jobs to end")
        outlast_settling(self.collectd)

    def test_a_killed_jobs_sysv_segment_is_leftover(self):
        self.assertEqual(self.while_running, 0)
        self.wait_mib("node/owner_leftover_bytes-alice", 60)
        found = self.wait_listed("alice")
        self.assertEqual((found["kind"], found["proven"], found["job"]),
                         ("sysv", True, self.jobs["alice"].id))
        self.assert_mib(found["used_bytes"], 60)
        run("ipcrm", "--all=shm", user="alice", check=False)  # It may remove only her own.
        self.collectd.wait_value("node/owner_leftover_bytes-alice", 0)

    def test_a_segment_that_a_leftover_process_maps_counts_once(self):
        self.wait_mib("node/owner_leftover_bytes-carol", 30)
        self.assert_mib(self.highest("node/owner_leftover_bytes-carol"), 30)

    def test_a_killed_jobs_dev_shm_file_shows_with_its_size_and_owner(self):
        found = self.wait_listed("bob")
        self.assertEqual((found["kind"], found["proven"]), ("tmpfs", False))
        self.assert_mib(found["used_bytes"], 40)
        # What dave's login made while his job ran is suspect too.
        self.wait_mib("node/node_bytes-suspect", 40 + 20 + 20)

    def test_a_segment_and_a_dev_shm_file_of_the_owners_login_are_never_leftover(self):
        self.assertEqual(self.highest("node/owner_leftover_bytes-dave"), 0)
        self.assertEqual([found for found in self.leftovers_of("dave") if found["proven"]], [])
