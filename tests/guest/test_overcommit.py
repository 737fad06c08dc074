"""Opportunistic jobs on a real kernel. The node guarantees four slots of 384 MiB."""

import json
import time

from lib import elastic
from lib.slotmem import status
from lib.system import alive, run, wait_for

from . import overcommit_node as node
from .elastic_node import doctor_says, scores
from .node import NodeTest, named
from .overcommit_node import SLOT, decisions, wait_backing
from .test_bystander import all_of_slotmem_stopped

CGROUPS = ["v2"]

FILLS = f"report @ready wait @grow touch {SLOT - 20} report @grown wait @end"
HOLDS = "touch 200 report @ready wait @end"
# Below nine tenths of its limit, HTCondor 23 would evict a job that the kernel kills, with no hold.
LARGE = f"touch {2 * SLOT - 50} report @ready wait @end"
WAITS = "report @ready wait @end"


class OvercommitTest(NodeTest):
    SETTINGS = node.SETTINGS
    DROP_INS = "overcommit"

    def start(self, live=True, promote_delay=20):
        self.collectd = node.start_collectd(2, live, WarmUpTime=4, PromoteDelay=promote_delay)

    def fill_node(self):
        """One job stands for three, as each start takes seconds."""
        large = self.pool.submit(f"report @ready wait @grow touch {3 * SLOT - 80} report @grown "
                                 "wait @free free report @freed wait @end", 3 * SLOT)
        small = self.pool.submit(FILLS, SLOT)
        self.guaranteed = [self.ready(large), self.ready(small)]

    def wait_startd_knows(self):
        wait_for(lambda: "o" in run("condor_status", "-direct", self.pool.startd_address(), "-af",
                                    'SlotmemBacking ?: ""').stdout, "the startd to know")

    def grow(self):
        for job in self.guaranteed:
            job.mailbox.send("grow")
        for job in self.guaranteed:
            job.mailbox.wait("grown")

    def assert_runs_again_as_submitted(self, job, mib):
        job.mailbox.wait(count=2)
        wait_backing([job], "guaranteed")
        ad = job.ad()
        self.assertEqual((ad["RequestMemory"], elastic.slot_sizes(job)), (mib, [mib, mib]))
        self.assertEqual([name for name in ad if name.startswith("Slotmem") and
                          (not name.endswith("Usage") or "Killed" in name)], [])
        self.assertFalse(ad.get("NumJobCompletions"))


class Overcommit(OvercommitTest):
    def test_the_youngest_gives_way_and_then_gets_the_room_before_the_oldest_is_promoted(self):
        self.start()
        self.fill_node()
        wait_backing(self.guaranteed, "guaranteed")
        refuses = self.pool.submit(WAITS, 3 * SLOT + 128, "bob", "+SlotmemOpportunistic = false")
        old = self.ready(self.pool.submit(WAITS, SLOT, "bob"))
        young = self.ready(self.pool.submit(HOLDS, SLOT, "bob"))
        wait_backing([old, young], "opportunistic")
        self.assertEqual((scores(old.pid), scores(young.pid)), ({1000}, {1000}))
        self.collectd.wait_value("node/node_slots-opportunistic", 2)
        self.expect("node/node_bytes-opportunistic", 202)
        self.assertRegex(run("slotmem", "status").stdout, "live; 2 opportunistic jobs using 20")
        for user in None, "bob":
            self.assertIn("As opportunistic", run("slotmem", "explain", "--schedd", young.id,
                                                  user=user).stdout)
        self.assertRegex(doctor_says(), "overcommit is live.* may be opportunistic")

        # They grow to where the node is short, and not out of memory.
        self.guaranteed[0].mailbox.send("grow")
        self.guaranteed[0].mailbox.wait("grown")
        self.guaranteed[1].mailbox.send("grow")
        wait_for(lambda: "evicted" in young.events(), "the young job to give way")
        self.guaranteed[1].mailbox.wait("grown")
        self.guaranteed[0].mailbox.send("free")
        self.assertNotIn("held", young.events())
        self.assertEqual((alive(old.pid), refuses.mailbox.reports()), (True, []))

        self.end(self.guaranteed[1])
        self.assert_runs_again_as_submitted(young, SLOT)
        refuses.remove()
        self.end(self.guaranteed[0])
        wait_backing([old], "guaranteed")
        wait_for(lambda: decisions("guarantee") == [(old.id, "done")], "the journal")
        self.assertEqual(decisions("evict"), [(young.id, "done")])
        self.assertLess(max(scores(old.pid)), 800)
        self.assertGreater(status()["node"]["core_seconds_lost"], 0)

    def test_with_slotmem_stopped_the_kernel_takes_an_opportunistic_job_which_is_released(self):
        self.start()
        self.fill_node()
        job = self.ready(self.pool.submit(LARGE, 2 * SLOT))
        wait_backing([job], "opportunistic")
        wait_for(lambda: named("slotmem-decoy"), "the decoys")
        self.wait_startd_knows()
        with all_of_slotmem_stopped(self.collectd):
            self.grow()
            self.assertIn("Code 34", elastic.wait_held(job))
            self.guaranteed[0].mailbox.send("free")
            self.end(self.guaranteed[0])
        self.assert_runs_again_as_submitted(job, 2 * SLOT)
        self.assertTrue(alive(self.guaranteed[1].pid))


class Claims(OvercommitTest):
    LONG = True

    def test_a_guaranteed_slot_serves_the_next_job_and_an_opportunistic_one_does_not(self):
        self.start()
        self.fill_node()
        first = self.ready(self.pool.submit(WAITS, SLOT, "bob"))
        wait_backing([first], "opportunistic")
        bobs, alices = (self.pool.submit(WAITS, SLOT, owner, "+SlotmemOpportunistic = false")
                        for owner in ("bob", "alice"))
        self.end(first)
        wait_for(lambda: len(self.pool.taken_slots()) == 2, "the claim to end", every=1)
        self.assertEqual(bobs.ad().get("NumShadowStarts", 0), 0)
        claimed = self.guaranteed[1].slot_ad()["EnteredCurrentState"]
        self.guaranteed[1].mailbox.send("grow")
        self.end(self.guaranteed[1])
        self.assertEqual(self.ready(alices).slot_ad()["EnteredCurrentState"], claimed)

    def test_a_job_that_the_kernel_took_is_released_as_it_is_while_collectd_stays_dead(self):
        self.start()
        self.fill_node()
        job = self.ready(self.pool.submit(LARGE, 2 * SLOT))
        wait_backing([job], "opportunistic")
        self.wait_startd_knows()
        self.collectd.kill()
        self.grow()
        wait_for(lambda: "was released" in job.events(), "its release")
        self.assertEqual(job.ad()["RequestMemory"], 2 * SLOT)


class DeadLender(OvercommitTest):
    LONG = True

    def test_opportunistic_jobs_run_on_until_a_large_job_begins_without_a_rank(self):
        self.start(promote_delay=600)
        self.fill_node()
        other = self.ready(self.pool.submit(LARGE, 2 * SLOT, "bob"))
        wait_backing([other], "opportunistic")
        # A deferred job has its slot long before its program begins, as one with much input has.
        begins = int(time.time()) + 75
        steps = f"report @ready wait @grow touch {3 * SLOT - 80} report @grown hold"
        late = self.pool.submit(steps, 3 * SLOT, "bob", f"deferral_time = {begins}")
        self.guaranteed[0].remove()
        late.slot_ad()
        self.collectd.kill()
        wait_for(lambda: time.time() > begins - 2 or not alive(other.pid), "the job's time")
        self.assertTrue(alive(other.pid))
        self.assertEqual(scores(self.ready(late).pid), {800})
        wait_for(lambda: "evicted" in other.events(), "the opportunistic job to give way")
        self.guaranteed[0] = late
        self.grow()
        self.assertNotIn("held", other.events())


class DryRun(OvercommitTest):
    LONG = True
    DROP_INS = "watch-only"

    def test_the_node_fills_as_before_and_the_summary_says_what_would_have_differed(self):
        self.start(live=False)
        self.fill_node()
        self.collectd.wait_samples(4)
        may = self.ready(self.pool.submit(WAITS, SLOT, "bob"))
        self.collectd.wait_samples(4)
        must = self.ready(self.pool.submit(WAITS, SLOT, "bob", "+SlotmemOpportunistic = false"))
        wait_for(lambda: decisions("delay") == [(must.id, "dry run")], "the journal")
        summary = json.loads(run("slotmem", "history", "--summary", "--json").stdout)
        # The access point's journal also has what it did for earlier tests of this boot.
        self.assertEqual({each["action"]: each["dry_run"] for each in summary["actions"]
                          if each["dry_run"]}, {"delay": 1, "opportunistic": 1})
        for job in may, must, *self.guaranteed:
            self.assertEqual(scores(job.pid), {800})
