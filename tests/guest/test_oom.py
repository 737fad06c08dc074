"""Under a hard limit, slotmem warns before the kill, and reports the kill with its job."""

import json
import os
import signal
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lib import learning
from lib.collectd import Collectd
from lib.elastic import slot_sizes
from lib.policies import policy
from lib.slotmem import VACATE, action, alert, config
from lib.system import MIB, alive, pids, read, run, wait_for

from .elastic_node import ONCE, ElasticTest, cap_htcondor, wait_lending
from .node import (CGROUP, DAY, EXCEEDED_ALERT, INTERVAL, NodeTest, cgroup_of, journal_line,
                   starter_of, wait_gone)

CGROUPS = ["v2", "v1"]

ALERTS = alert("leaking", 'Below "slot_seconds-to_limit" 15') + EXCEEDED_ALERT


def snapshot():
    return json.loads(read("/run/slotmem/snapshot.json"))


def listed():
    return [(kill["slot"], kill["cause"]) for kill in snapshot()["recent_oom_kills"]]


@contextmanager
def capped_below_a_job(size):
    """The kernel kills until the cap is met, and may go on to a daemon while the job's memory is
    still being freed. So the daemons are exempt meanwhile."""
    files = [Path(f"/proc/{pid}/oom_score_adj") for pid in pids("^(condor_|slotmem)")]

    def adjust(score):
        for file in files:
            with suppress(FileNotFoundError, ProcessLookupError):
                file.write_text(score)
    adjust("-1000")
    try:
        cap_htcondor(size)
        yield
    finally:
        adjust("0")
        cap_htcondor("infinity")


class OomTest(NodeTest):
    def expect_kills(self, *jobs):
        """These jobs, and no others, are counted and notified once each."""
        wait_for(lambda: len(self.notes("oom_kills")) >= len(jobs), "the notifications")
        self.collectd.wait_samples(3)
        self.assertCountEqual(
            [(note.plugin_instance, note.message.partition(":")[0])
             for note in self.notes("oom_kills")],
            [(job.at, f"OOM kill in job {job.id} of {job.owner} in {job.at}") for job in jobs])
        counts = self.known("node/oom_kills")
        self.assertEqual(counts[-1] - counts[0], len(jobs))


class Kills(OomTest):
    def test_only_a_jobs_oom_kill_counts_and_only_once(self):
        self.start_collectd()
        many = self.pool.submit("fork 3 report @ready wait @go touch 200 hold", 128)
        killed = self.pool.submit("touch 20 report @ready hold", 128, "bob")
        self.expect_slot(self.ready(many, 4), allocated=128)
        self.expect_slot(self.ready(killed), allocated=128)

        service = run("systemd-run", "--scope", "--property=MemoryMax=32M",
                      "memload", "touch", "100", check=False)
        self.assertEqual(service.returncode, -signal.SIGKILL, service.stderr)
        os.kill(killed.pid, signal.SIGKILL)
        many.mailbox.send("go")
        self.assertEqual(journal_line(many)["ended"], "oom")
        self.assertEqual(journal_line(killed)["ended"], "signal 9")
        self.expect_kills(many)
        self.assertEqual(listed(), [(many.at, "job")])

        self.collectd.restart()
        self.collectd.wait_samples(3)
        self.assertEqual(len(self.notes("oom_kills")), 1)


class WarningsAndUnsampledJobs(OomTest):
    LONG = True

    def test_a_leak_is_warned_of_and_cache_is_not(self):
        self.start_collectd(config(ALERTS))
        cache = self.pool.submit("report @ready wait @go cache file 384 report @done hold", 128)
        leak = self.pool.submit("report @ready wait @go leak 400 6 hold", 128, "bob")
        for job in cache, leak:
            self.expect_slot(self.ready(job), limit=128)
        cache.mailbox.send("go")
        leak.mailbox.send("go")

        wait_for(lambda: self.notes("alert", leak, "FAILURE"), "the warning")
        warned = time.monotonic()
        self.assertTrue(alive(leak.pid))
        wait_gone(leak.pid)
        self.assertGreaterEqual(time.monotonic() - warned, 3 * INTERVAL)
        self.assertEqual(self.notes("alert", leak, "FAILURE")[0].type_instance, "leaking")
        self.expect_kills(leak)
        self.assertEqual(journal_line(leak)["ended"], "oom")

        cache.mailbox.wait("done")
        self.collectd.wait_samples(2)
        self.assertGreater(max(self.known(f"{cache.at}/slot_bytes-cache")), 100 * MIB)
        self.assertLess(max(self.known(f"{cache.at}/slot_bytes-used")), 4 * MIB)
        self.assertEqual(max(self.known(f"{cache.at}/slot_bytes-exceeded")), 0)
        self.assertEqual(self.notes("alert", cache), [])
        line, = self.collectd.lines("cannot fire")
        self.assertIn("exceeded", line)

    def test_a_fast_load_that_levels_off_is_not_stopped(self):
        self.start_collectd(config(ALERTS, action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')))
        job = self.pool.submit("report @ready wait @go leak 768 192 report @done hold", 1024)
        self.expect_slot(self.ready(job), limit=1024)
        job.mailbox.send("go")
        job.mailbox.wait("done")
        self.expect_slot(job, used=768)
        self.collectd.wait_value(f"{job.at}/slot_seconds-to_limit", DAY)
        wait_for(lambda: len(self.notes("alert", job, "OKAY"))
                 == len(self.notes("alert", job, "FAILURE")), "any warning to clear")
        self.assertTrue(alive(job.pid))
        self.assertEqual(self.collectd.lines('action "vacate"'), [])

    def test_a_job_that_starts_and_dies_between_two_samples(self):
        self.start_collectd()
        self.expect("node/node_bytes-unallocated", 4096)
        self.collectd.process.send_signal(signal.SIGSTOP)
        try:
            job = self.ready(self.pool.submit("report @ready wait @go touch 300", 128, "bob"))
            starter = starter_of(job.pid)
            job.mailbox.send("go")
            wait_gone(starter)
        finally:
            self.collectd.process.send_signal(signal.SIGCONT)
        self.expect_kills(job)
        self.assertEqual(self.known(f"{job.at}/slot_bytes-used"), [])
        self.assertEqual(listed(), [(job.at, "job")])


class MachineAd(ElasticTest):
    def kills_in_ad(self):
        return run("condor_status", "-direct", self.pool.startd_address(),
                   "-af", "SlotmemOomKills").stdout.splitlines()[0]

    def expect_listed_before_a_sample(self, job, cause, cap=lambda: None):
        """Lets the job run into a limit just after a sample, and returns its entry in the ad."""
        earlier = snapshot()["uptime"]
        wait_for(lambda: snapshot()["uptime"] != earlier, "a sample")
        sampled, began = snapshot()["uptime"], time.time()
        cap()
        job.mailbox.send("go")
        wait_for(lambda: job.at in dict(listed()), "the kill to be listed", every=0.05)
        self.assertEqual(snapshot()["uptime"], sampled)
        entry, = wait_for(lambda: [entry for entry in self.kills_in_ad().split(",")
                                   if entry.startswith(f"{job.at}:")], "the kill in the ad")
        _, when, found = entry.split(":")
        self.assertEqual(found, cause)
        self.assertTrue(began - 2 <= int(when) <= time.time(), entry)
        return entry

    def test_the_machine_ad_says_at_once_whose_limit_it_was(self):
        greedy = self.pool.submit("fork 2 report @ready wait @go touch 200 hold", 128)
        modest = self.pool.submit("touch 300 report @ready wait @go touch 100 hold", 1024, "bob",
                                  ONCE)
        self.assertEqual(self.kills_in_ad(), "undefined")
        self.collectd = Collectd(config(), 10).start()
        self.ready(greedy, 3)
        self.ready(modest)
        wait_for(lambda: self.kills_in_ad() == "", "an empty list")
        first = self.expect_listed_before_a_sample(greedy, "job")

        # On v2, a job that grew into the cap would first thrash the daemons, for many seconds.
        # On v1, jobs are not in condor.service, and a limit cannot be set below what is held.
        if CGROUP == "v2":
            cap = partial(self.enterContext, capped_below_a_job("280M"))
        else:
            limit = cgroup_of(modest.pid).parent / "memory.limit_in_bytes"
            self.addCleanup(limit.write_text, "-1")
            cap = partial(limit.write_text, "350M")
        second = self.expect_listed_before_a_sample(modest, "node", cap)
        self.assertEqual(self.kills_in_ad(), f"{first},{second}")

        self.collectd.stop()
        wait_for(lambda: self.kills_in_ad() == "undefined", "the list to be unknown")
        self.collectd.start()
        wait_for(lambda: self.kills_in_ad().endswith(second), "the list to be back")


class Blame(ElasticTest):
    CGROUPS = ["v2"]  # On v1, a cap on condor.service does not reach the jobs.
    LONG = True
    DROP_INS = "elastic,learn"
    SETTINGS = ElasticTest.SETTINGS + "SLOTMEM_RELEASE_DELAY = 0"

    def logs(self):
        kills = run("condor_status", "-direct", self.pool.startd_address(), "-af",
                    "SlotmemOomKills").stdout
        return f"{super().logs()}\n{kills}{learning.decisions()}"

    def test_a_job_that_the_nodes_oom_killer_took_runs_again_at_its_size_and_teaches_nothing(self):
        def requests(job):
            return run("condor_q", "-allusers", job.id.partition(".")[0], "-af",
                       "RequestMemory").stdout.split()
        self.collectd = Collectd(policy("watch-only"), 10).start()
        self.wait_node('SlotmemState == "measuring"')
        first = "requirements = ProcId == 0"
        job = self.ready(
            self.pool.submit("touch 400 report @ready hold", 512, extra=first, count=2))
        with capped_below_a_job("380M"):
            wait_gone(job.pid)
        job.mailbox.wait("ready", 2)

        greedy = self.pool.submit("touch 150 report @ready hold", 128, extra=first, count=2)
        greedy.mailbox.wait()
        # The release does not wait for learning, so only the sibling is sure of the learned size.
        wait_for(lambda: requests(greedy)[1] == "384", "the sibling's raise", every=1)
        self.assertIn(requests(greedy)[0], ("192", "384"))
        self.assertEqual(requests(job), ["512"] * 2)

    def test_a_borrower_that_no_sample_met_runs_again_above_what_it_reached(self):
        self.collectd = Collectd(policy("elastic"), 10).start()
        wait_lending(self.collectd)
        self.collectd.wait_samples(1)
        job = self.pool.submit("leak 300 60", 128)
        job.wait_ended()
        self.assertEqual(len(slot_sizes(job)), 2)
        self.assertGreaterEqual(slot_sizes(job)[1], 384)
