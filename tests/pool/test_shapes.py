"""Jobs and nodes that are not laid out in the usual way."""

from lib import slotmem
from lib.kinds import PILOT
from lib.slotmem import VACATE, action
from lib.system import MIB, alive, run, wait_for
from pool.case import EXCEEDED, PoolCase
from pool.sharedcase import INTERVAL

HTCONDOR = "23"


class Shape:
    """What must hold whatever the layout."""

    def assert_measured_and_vacated(self, prefix):
        collectd = self.start(slotmem.config(
            EXCEEDED, action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')), interval=INTERVAL)
        job = self.pool.submit("touch 40 wait @go touch 120 hold",
                               extra="requirements = NumJobStarts == 0")
        neighbour = self.running("touch 20", owner="bob")
        slot = self.wait_identified(job)
        self.assertEqual({slot, neighbour.slot()}, {f"{prefix}1_1", f"{prefix}1_2"})
        self.wait_used(job, 40)
        self.wait_used(neighbour, 20)
        collectd.wait_value(f"{slot}/slot_bytes-allocated", 128 * MIB)
        # In a PID namespace, the PID that a job reports is not the node's.
        processes = neighbour.pids()
        job.mailbox.send("go")
        collectd.wait_line(f'action "vacate" for job {job.id} of alice in {slot}: .+: done$')
        wait_for(lambda: "evicted" in job.events(), "the eviction")
        self.assertEqual({alive(pid) for pid in processes}, {True})
        self.assertNotIn("evicted", neighbour.events())


class Pilot(PoolCase):
    LONG = True

    def test_a_pilots_own_startd_and_jobs_belong_to_the_outer_slot(self):
        collectd = self.start(interval=INTERVAL)
        neighbour = self.running("touch 20", owner="bob")
        pilot = self.pool.submit_script(PILOT, 512)
        pilot.mailbox.wait()
        slot = self.wait_identified(pilot)
        self.wait_mib(f"{slot}/process_bytes-payload", 150)
        collectd.wait_samples(4)
        self.assertEqual(set(self.known(f"{slot}/slot_bytes-allocated")), {512 * MIB})
        self.assertEqual(self.highest("node/node_slots-running"), 2)
        self.assert_mib(self.highest(f"{neighbour.slot()}/slot_bytes-used"), 20)


class OneLog(Shape, PoolCase):
    CONFIG = "STARTER_LOG_NAME_APPEND = false"

    def test_one_starter_log_for_all(self):
        self.assert_measured_and_vacated("slot")

    def test_a_container_that_the_job_makes_belongs_to_its_slot(self):
        if run("unshare", "-Urpf", "true", user="alice", check=False).returncode != 0:
            self.skipTest("this kernel gives ordinary users no user namespace")
        job = self.pool.submit_script(
            "unshare -Urmpf memload detach touch 50 report @ready hold -- touch 20 hold")
        job.mailbox.wait()
        self.start(interval=INTERVAL)
        self.wait_used(job, 70)


class Renamed(Shape, PoolCase):
    CONFIG = """
        USE_PID_NAMESPACES = true
        STARTD_RESOURCE_PREFIX = vm
        STARTER_LOG_NAME_APPEND = JobId
    """

    def test_pid_namespaces_with_a_renamed_slot_prefix_and_starter_logs_named_by_job(self):
        self.assert_measured_and_vacated("vm")


class SeveralExecuteDirectories(PoolCase):
    CONFIG = """
        SLOT_TYPE_1 = cpus=1, memory=128
        SLOT_TYPE_1_PARTITIONABLE = false
        NUM_SLOTS_TYPE_1 = 2
        SLOT1_EXECUTE = /srv/fast
        SLOT2_EXECUTE = /srv/slow
    """

    @classmethod
    def setUpClass(cls):
        run("install", "-d", "-o", "condor", "-g", "condor", "/srv/fast", "/srv/slow")
        super().setUpClass()

    def test_leftovers_and_jobs_are_found_in_each_execute_directory(self):
        for job in [self.pool.submit(f"detach touch {mib} hold --", owner=owner,
                                     extra=f"requirements = TARGET.SlotID == {slot}")
                    for slot, owner, mib in ((1, "alice", 30), (2, "bob", 50))]:
            job.wait_ended()
        self.pool.clear()
        self.start(interval=INTERVAL)
        jobs = [self.pool.submit("detach touch 40 hold -- touch 20 hold") for _ in range(2)]
        self.wait_mib("node/owner_leftover_bytes-alice", 30)
        self.wait_mib("node/owner_leftover_bytes-bob", 50)
        for job in jobs:
            self.wait_used(job, 60)
