"""What ended jobs leave behind, and what only looks like it."""

import contextlib
from pathlib import Path

from lib import slotmem
from lib.system import alive, pids, wait_for
from pool.case import kill, stopped
from pool.sharedcase import INTERVAL, SharedCase

NODE_VALUES = ("node_bytes-leftover", "node_bytes-suspect", "node_ratio-zombie_pressure",
               "node_processes-leftover")


class Processes(SharedCase):
    """Each case has an owner of its own, by which its leftovers are told from the others'."""

    def stage(self):
        self.start(interval=INTERVAL).wait_value("node/node_ratio-zombie_pressure", 0)
        self.start_jobs()
        self.while_running = self.highest_of_node()
        self.end_jobs_that_leave_nothing()
        # These end last. So once they are leftover, the others have had the time to be as well.
        with stopped(self.collectd.process.pid):
            self.unseen = self.pool.submit("detach touch 50 report @left hold --", owner="bob")
            self.unseen.wait_ended()
            self.unseen.mailbox.wait("left")
            wait_for(lambda: self.unseen.id not in [ad.get("JobId") for ad in self.pool.slot_ads()],
                     "the job to leave its slot")
        for job in self.detaching, self.named:
            job.mailbox.send("go")
        for owner, mib in ("alice", 150), ("bob", 50), ("carol", 30):
            self.wait_mib(f"node/owner_leftover_bytes-{owner}", mib)
        self.collectd.wait_samples(2)
        self.afterwards = self.highest_of_node()

    def highest_of_node(self):
        return {name: self.highest(f"node/{name}") for name in NODE_VALUES}

    def start_jobs(self):
        submit = self.pool.submit
        self.detaching = submit("report @ready wait @go detach touch 150 report @left hold --", 256)
        self.named = submit("detach touch 30 hold -- touch 20 report @ready wait @go",
                            owner="carol")
        self.sending = self.pool.submit_script(
            "memload detach touch 50 hold -- report @ready wait @go; echo done >result",
            owner="dave", extra="transfer_output_files = result")
        self.removed = submit("fork 5 touch 15 report @ready hold", owner="erin")
        self.imitated = submit("touch 20 report @ready hold", owner="frank")
        self.careless = submit("touch 20 defunct 500 report @ready hold", owner="grace")
        self.login("alice", "name tmux touch 60")
        self.named_slot, self.imitated_slot, *_ = self.ready(
            self.named, self.imitated, self.detaching, self.sending, self.removed, self.careless)
        for job, mib in (self.named, 50), (self.sending, 50), (self.removed, 90):
            self.wait_identified(job)
            self.wait_used(job, mib)
        self.collectd.wait_value("node/node_processes-defunct", 500)
        self.collectd.wait_samples(2)

    def end_jobs_that_leave_nothing(self):
        environ = Path(f"/proc/{self.imitated.mailbox.wait().pid}/environ").read_text()
        # HTCondor would kill the login for the _CONDOR_ANCESTOR variables.
        self.login("frank", "touch 60", env=dict(
            entry.split("=", 1) for entry in environ.split("\0")[:-1] if "ANCESTOR" not in entry))
        self.wait_mib("node/node_bytes-suspect", 60)
        self.imitated_used = self.highest(f"{self.imitated_slot}/slot_bytes-used")

        self.slow_transfer = self.enterContext(contextlib.ExitStack())
        shadow = pids("-o", "-f", rf"^condor_shadow .*\b{self.sending.id} ")[0]
        self.slow_transfer.enter_context(stopped(shadow))
        self.sending.mailbox.send("go")
        ending = [self.sending.mailbox.wait().pid, self.removed.starter(), self.imitated.starter()]
        self.removed.remove()
        self.imitated.remove()
        wait_for(lambda: not any(map(alive, ending)), "the jobs to end")

    def test_a_detached_process_is_leftover_and_its_owners_login_is_not(self):
        pid = self.detaching.mailbox.wait("left").pid
        self.assertEqual(Path(f"/proc/{pid}/environ").read_bytes(), b"")
        self.assertEqual([process["pid"] for process in self.wait_listed("alice")["processes"]],
                         [pid])
        self.assert_mib(self.highest("node/owner_leftover_bytes-alice"), 150)
        kill(pid)
        self.collectd.wait_value("node/owner_leftover_bytes-alice", 0)

    def test_the_node_sums_the_leftovers_and_has_none_while_their_jobs_run(self):
        self.assertEqual(self.while_running, dict.fromkeys(NODE_VALUES, 0))
        self.assert_mib(self.afterwards["node_bytes-leftover"], 230)
        self.assert_mib(self.afterwards["node_ratio-zombie_pressure"] * slotmem.ram_bytes(), 230)
        self.assertEqual(self.afterwards["node_processes-leftover"], 3)
        self.assert_mib(self.afterwards["node_bytes-suspect"], 60)

    def test_a_job_that_ran_between_two_samples_leaves_a_leftover_with_its_owner(self):
        found = self.wait_listed("bob")
        self.assertEqual((found["kind"], found["proven"]), ("processes", True))
        self.assertEqual([process["pid"] for process in found["processes"]],
                         [self.unseen.mailbox.wait("left").pid])

    def test_a_detached_process_counts_toward_its_slot_and_then_names_its_job(self):
        self.assert_mib(self.highest(f"{self.named_slot}/slot_bytes-used"), 50)
        found = self.wait_listed("carol")
        self.assertEqual((found["job"], found["slot"]), (self.named.id, self.named_slot))

    def test_a_job_that_is_sending_its_output_back_is_not_leftover(self):
        self.assertEqual(self.highest("node/owner_leftover_bytes-dave"), 0)
        self.slow_transfer.close()
        self.wait_mib("node/owner_leftover_bytes-dave", 50)

    def test_children_that_htcondor_kills_are_never_leftover(self):
        self.assertEqual(self.highest("node/owner_leftover_bytes-erin"), 0)

    def test_an_environment_makes_only_a_suspect(self):
        self.assert_mib(self.imitated_used, 20)
        self.assertEqual(self.highest("node/owner_leftover_bytes-frank"), 0)
        self.assertFalse(self.wait_listed("frank")["proven"])

    def test_unreaped_children_are_defunct_and_hold_no_memory(self):
        slot = self.careless.slot()
        self.collectd.wait_value(f"{slot}/slot_processes-defunct", 500)
        self.collectd.wait_value(f"{slot}/slot_processes-live", 1)
        self.wait_mib(f"{slot}/slot_bytes-used", 20)
        self.assertEqual(self.while_running["node_ratio-zombie_pressure"], 0)
