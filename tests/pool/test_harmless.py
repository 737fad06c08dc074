"""What is not live changes nothing. One seeded queue runs on a node that is short of memory, first
while collectd measures and then while it hangs. Each job must fare as it does without slotmem."""

import contextlib
import json
import random
import re
from typing import NamedTuple

from lib import memory, slotmem
from lib.condor import evaluate_in_slot
from lib.setup import COLLECTD_DIR, fresh_collectd, setup
from lib.system import alive, run, wait_for
from pool.case import EXCEEDED, USERS, PoolCase, stopped

SLOW = True
EVERY_POLICY = ("--policy", "strict,elastic,self-healing,learn")
# AutoClusterAttrs is the schedd's own list of the names that the pool's slots refer to.
ALLOWED = {"AutoClusterAttrs", *(f"Slotmem{name}Usage" for name in (
    "Peak", "PriorPeak", "PeakBound", "Overcount", "Starved", "Killed"))}
RAM_MIB, AVAILABLE_MIB = 4096, 150
IDLE = 1

# The job waits for the site to evict it, and ends by itself in its second run.
RESTLESS = """
grep -qix 'NumShadowStarts = 1' "$_CONDOR_JOB_AD" && exec memload hold
exit 5
"""


class Fate(NamedTuple):
    starts: int
    evictions: int
    holds: int
    exit_codes: list[str]
    request: object
    attributes_beyond_peaks: set[str]
    stray_lives: list[bool]


def queue(seed):
    """Two batches of jobs, as {name: (steps, request in MiB, submit lines)}."""
    dice = random.Random(seed)

    def plain(*requests):
        return f"touch {dice.randint(1, 40)} exit {dice.randint(0, 3)}", dice.choice(requests), ""

    def shuffled(jobs):
        return dict(dice.sample(sorted(jobs.items()), len(jobs)))

    return shuffled({
        "large": plain(1024, 2048, 3072),
        "small": plain(64, 128),
        "over": (f"touch {dice.randint(270, 300)} report @ready wait @go", 128, ""),
        "held by the site": ("touch 140 hold", 128, "+Greedy = true"),
        "evicted by the site": (RESTLESS, 128, "+Restless = true"),
    }), shuffled({
        "large, in the hang": plain(1024, 2048, 3072),
        "small, in the hang": plain(64, 128),
        "over, in the hang": (f"touch {dice.randint(130, 200)}", 128, ""),
    })


class Scene(PoolCase):
    # A job that took over a neighbour's claim would run in a slot of that neighbour's size.
    CONFIG = """
        CLAIM_WORKLIFE = 0
        MEMORY = 16384
        POLLING_INTERVAL = 1
        NEGOTIATOR_INTERVAL = 1
        STARTER_INITIAL_UPDATE_INTERVAL = 1
        WANT_HOLD = TARGET.Greedy =?= true
        WANT_HOLD_SUBCODE = 102
        WANT_HOLD_REASON = "memory usage exceeded request_memory"
        PREEMPT = TARGET.JobPid =!= undefined && (TARGET.Greedy =?= true || \\
            TARGET.Restless =?= true && TARGET.NumShadowStarts =?= 1)
        SLOTMEM_CLOSE_ON_STALL = 3s
    """
    SEED = 1

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.without_slotmem = None

    def setUp(self):
        super().setUp()
        memory.stage(AVAILABLE_MIB, ram_mib=RAM_MIB)
        if not self.without_slotmem:
            self.assertNotIn("Slotmem", self.node("unparse(Start)"))
            type(self).without_slotmem = self.play()
            self.clear()
        self.addCleanup(self.uninstall)

    def node(self, expression):
        return evaluate_in_slot("slot1", expression, self.pool.startd_address())

    def wait_state(self, state):
        """The negotiator goes by the collector's copy, so that must have it."""
        wait_for(lambda: evaluate_in_slot("slot1", "SlotmemState", None) == state,
                 f"collectd to be {state}", every=0.3)

    def install(self, *arguments, paused=False):
        collectd = fresh_collectd()
        # The site's own alert has strict decide without its waits.
        (COLLECTD_DIR / "site.conf").write_text(slotmem.config(EXCEEDED))
        if paused:
            run("slotmem", "pause")
        setup(*arguments)
        self.launch(collectd)
        self.wait_state("measuring")

    def uninstall(self):
        setup("--undo")
        wait_for(lambda: "Slotmem" not in self.node("unparse(Start)"), "the site's own START")

    def submit(self, batch):
        owners = random.Random(self.SEED)
        return {name: (self.pool.submit_script if steps == RESTLESS else self.pool.submit)(
            steps, request, owners.choice(USERS), extra)
            for name, (steps, request, extra) in batch.items()}

    def let_the_job_over_its_size_end(self, job):
        """It stays until the policies have had some samples in which to act on it."""
        if not job.mailbox.reports() or (job.mailbox.path / "go").exists():
            return
        if self.collectd:
            self.wait_used(job, job.mailbox.reports()[0].bytes / 2**20)
            self.collectd.wait_samples(4)
        job.mailbox.send("go")

    def wait_settled(self, jobs, may_be_refused):
        """Waits until each job has ended or is held, or else has found no slot in three cycles of
        the negotiator while the node was empty."""
        rejections = set()

        def settled():
            if "over" in jobs:
                self.let_the_job_over_its_size_end(jobs["over"])
            waiting = {name: job for name, job in jobs.items()
                       if not re.search("Job terminated|Job was held", job.events())}
            if waiting and may_be_refused:
                ads = [job.ad() for job in waiting.values()]
                if self.pool.taken_slots() or any(ad["JobStatus"] != IDLE for ad in ads):
                    rejections.clear()
                rejections.add(min(ad.get("LastRejMatchTime", 0) for ad in ads))
            assert not waiting or len(rejections) > 3, f"these have not ended: {list(waiting)}"
            return True
        wait_for(settled, "the queue to settle", every=0.3)

    def play(self, may_be_refused=False):
        first, second = queue(self.SEED)
        # Each other job's start makes HTCondor look for processes, and it might catch the stray.
        jobs = {"stray": self.pool.submit("detach touch 20 report @left hold -- wait @left", 128)}
        jobs["stray"].mailbox.wait("left")
        jobs |= self.submit(first)
        self.wait_settled(jobs, may_be_refused)
        with stopped(self.collectd.process.pid) if self.collectd else contextlib.nullcontext():
            if self.collectd:
                self.wait_state("stalled")
            later = self.submit(second)
            self.wait_settled(later, may_be_refused)
            return self.fates(jobs | later)

    def fates(self, jobs):
        def all_ads():
            ads = {f"{ad['ClusterId']}.{ad['ProcId']}": ad
                   for tool in (["condor_q", "-allusers"], ["condor_history", "-limit", "20"])
                   for ad in json.loads(run(*tool, "-json").stdout.strip() or "[]")}
            return all(job.id in ads for job in jobs.values()) and ads
        ads = wait_for(all_ads, "each job's ad")
        return {name: Fate(*map(job.events().count, ("Job executing", "Job was evicted",
                                                     "Job was held")),
                           re.findall(r"\((return value \d+|signal \d+)\)", job.events()),
                           ads[job.id]["RequestMemory"],
                           {key for key, value in ads[job.id].items()
                            if "Slotmem" in f"{key} {value}"} - ALLOWED,
                           [alive(stray.pid) for stray in job.mailbox.reports("left")])
                for name, job in jobs.items()}

    def assert_harmless(self, outcome=None):
        """With an outcome, the policies must have come to the point of acting, and have had it."""
        self.maxDiff = None
        self.assertEqual(self.play(), self.without_slotmem)
        decisions = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
        self.assertLessEqual({"vacate", "requeue-far-over", "close"} if outcome else set(),
                             {each["action"] for each in decisions if each["outcome"] == outcome})


class Harmless:
    def test_watch_only(self):
        self.install("--policy", "watch-only")
        self.assert_harmless()

    def test_a_dry_run_of_every_policy(self):
        self.install(*EVERY_POLICY)
        self.assert_harmless("dry run")

    def test_every_policy_live_and_paused(self):
        self.install(*EVERY_POLICY, "--live", paused=True)
        self.assert_harmless("put off")


class FirstSeed(Harmless, Scene):
    def test_the_scene_has_all_that_it_should_and_live_self_healing_does_change_it(self):
        usual = self.without_slotmem
        self.assertEqual({name for name, fate in usual.items() if not fate.exit_codes},
                         {"held by the site"})
        self.assertEqual((usual["stray"].stray_lives, usual["evicted by the site"].starts),
                         ([True], 2))
        # With this much the gate stays open while collectd measures, so only size can refuse a job.
        memory.stage(1000, ram_mib=RAM_MIB)
        self.install("--policy", "self-healing", "--live")
        fates = self.play(may_be_refused=True)
        self.assertEqual({name for name, fate in fates.items() if not fate.starts},
                         {"large", *queue(self.SEED)[1]})
        self.assertEqual(fates["stray"].stray_lives, [False])


class SecondSeed(Harmless, Scene):
    LONG = True
    SEED = 2
