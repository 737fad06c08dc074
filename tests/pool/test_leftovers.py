"""What ended jobs leave behind, and what only looks like it."""

import os
from pathlib import Path

from lib import slotmem
from lib.system import MIB, pids, wait_for
from pool.case import PoolCase, kill, stopped


def leftovers():
    return slotmem.status()["leftovers"]


class Processes(PoolCase):
    def test_a_detached_process_is_leftover_and_its_owners_login_is_not(self):
        collectd = self.start()
        collectd.wait_value("node/node_ratio-zombie_pressure", 0)
        self.login("alice", "name tmux touch 60")
        collectd.wait_samples(2)
        self.assertEqual(self.highest("node/node_ratio-zombie_pressure"), 0)
        pid = self.leave(150)
        self.assertEqual(Path(f"/proc/{pid}/environ").read_bytes(), b"")
        self.wait_mib("node/node_bytes-leftover", 150)
        self.wait_mib("node/owner_leftover_bytes-alice", 150)
        ram = slotmem.ram_bytes()
        collectd.wait_value("node/node_ratio-zombie_pressure", 150 * MIB / ram, 4 * MIB / ram)
        collectd.wait_value("node/node_processes-leftover", 1)
        self.assert_mib(self.highest("node/node_bytes-leftover"), 150)
        self.assertEqual(self.highest("node/node_bytes-suspect"), 0)
        kill(pid)
        collectd.wait_value("node/node_bytes-leftover", 0)

    def test_a_job_that_ran_between_two_samples_leaves_a_leftover_with_its_owner(self):
        collectd = self.start()
        with stopped(collectd.process.pid):
            pid = self.leave(50, "bob")
            self.pool.clear()
        self.wait_mib("node/owner_leftover_bytes-bob", 50)
        (found,) = leftovers()
        self.assertEqual((found["kind"], found["proven"], found["owner"]),
                         ("processes", True, "bob"))
        self.assertEqual([process["pid"] for process in found["processes"]], [pid])

    def test_a_detached_process_counts_toward_its_slot_and_then_names_its_job(self):
        self.start()
        job = self.pool.submit("detach touch 50 hold -- touch 20 wait @go")
        slot = self.wait_identified(job)
        self.wait_used(job, 70)
        self.collectd.wait_samples(6)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        job.mailbox.send("go")
        self.wait_mib("node/node_bytes-leftover", 50)
        self.assertEqual([(found["job"], found["slot"]) for found in leftovers()], [(job.id, slot)])

    def test_the_slots_next_job_is_not_billed_for_a_leftover(self):
        self.start()
        self.leave(80)
        self.pool.clear()
        job = self.running("touch 20")
        slot = self.wait_identified(job)
        self.wait_mib("node/node_bytes-leftover", 80)
        self.collectd.wait_samples(2)
        self.assert_mib(self.collectd.latest(f"{slot}/slot_bytes-peak"), 20)

    def test_a_job_that_is_sending_its_output_back_is_not_leftover(self):
        collectd = self.start()
        job = self.pool.submit_script(
            "memload detach touch 50 hold -- report @ready wait @go; echo done >result",
            extra="transfer_output_files = result")
        self.wait_used(job, 50)
        with stopped(pids("-x", "condor_shadow")[0]):
            job.mailbox.send("go")
            wait_for(lambda: not os.path.exists(f"/proc/{job.mailbox.wait().pid}"), "the job's end")
            collectd.wait_samples(12)
            self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.wait_mib("node/node_bytes-leftover", 50)

    def test_children_that_htcondor_kills_are_never_leftover(self):
        collectd = self.start(interval=0.2)
        job = self.running("fork 5 touch 15", reports=6)
        self.wait_used(job, 90)
        self.pool.clear()
        collectd.wait_samples(20)
        self.assertEqual(self.highest("node/node_processes-leftover"), 0)

    def test_an_environment_makes_only_a_suspect(self):
        collectd = self.start()
        job = self.running("touch 20")
        slot = self.wait_identified(job)
        entries = Path(f"/proc/{job.mailbox.wait().pid}/environ").read_text().split("\0")[:-1]
        # HTCondor would kill it for the _CONDOR_ANCESTOR variables.
        self.login("alice", "touch 60",
                   env=dict(entry.split("=", 1) for entry in entries if "ANCESTOR" not in entry))
        collectd.wait_samples(4)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 20)
        self.pool.clear()
        self.wait_mib("node/node_bytes-suspect", 60)
        collectd.wait_samples(8)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.assertEqual([found["proven"] for found in leftovers()], [False])

    def test_unreaped_children_are_defunct_and_hold_no_memory(self):
        collectd = self.start()
        job = self.running("touch 20 defunct 500")
        collectd.wait_value(f"{job.slot()}/slot_processes-defunct", 500)
        collectd.wait_value(f"{job.slot()}/slot_processes-live", 1)
        collectd.wait_value("node/node_processes-defunct", 500)
        self.wait_used(job, 20)
        self.assertEqual(self.highest("node/node_ratio-zombie_pressure"), 0)
