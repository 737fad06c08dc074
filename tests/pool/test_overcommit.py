"""Which jobs the startd takes beyond its RAM. Without cgroups no lender makes an offer, so that is
staged here. guest/test_overcommit.py has the real one."""

import json
import os
import threading
import time
from pathlib import Path

from lib import drop_ins
from lib.case import LoggedCase
from lib.condor import Daemons
from lib.policies import policy
from lib.slotmem import RUNTIME
from lib.system import MIB, pids, read, run, wait_for, write_whole
from pool.case import stopped
from pool.gatecase import PATIENT_SITE, GateCase

SLOW = True
WAITS = "report @ready wait @end"
BACKED = 1024

MAY_GIVE_WAY = [
    "",
    "max_retries = 3",
    "request_memory = 64 * 2",
    "periodic_remove = JobStatus == 2 && time() - JobCurrentStartDate > 86400",
    '+Note = "NumJobStarts > 1"',
]
MUST_BE_GUARANTEED = [
    "+SlotmemOpportunistic = false",
    '+SlotmemOpportunistic = "no"',
    "periodic_hold = NumJobStarts > 1",
    "requirements = numjobstarts == 0",
    "+Again = JobRunCount > 1\nperiodic_remove = Again",
    "+Held = JobStatus == 5\nperiodic_remove = Held",
    "periodic_remove = JobLastStartDate =!= undefined",
    "periodic_release = HoldReasonCode == 34",
    "checkpoint_exit_code = 85",
    "max_retries = 5",
    "request_memory = ifThenElse(MemoryUsage =?= 4096, MemoryUsage, 128)",
    "+Needed = MemoryUsage ?: 128\nrequest_memory = Needed",
]


def loan(slot, kind):
    return {"cgroup": f"/htcondor/condor_x_{slot}@node1", "inode": 1, "own_bytes": BACKED * MIB,
            kind: True}


class Lender(threading.Thread):
    """Keeps the files of a lender that lives."""

    def __init__(self):
        super().__init__(daemon=True)
        self.dead = threading.Event()
        RUNTIME.mkdir(exist_ok=True)

    def offer(self, guaranteed=BACKED, room=0, opportunistic=0, loans=(), large=None):
        write_whole(RUNTIME / "loans.json", json.dumps({
            "format": 1, "boot_id": read("/proc/sys/kernel/random/boot_id").strip(),
            "backed_bytes": BACKED * MIB, "guaranteed_up_to_bytes": guaranteed * MIB,
            "guaranteed_room_bytes": room * MIB, "opportunistic_up_to_bytes": opportunistic * MIB,
            "large_bytes": large and large * MIB, "loans": list(loans)}))

    def run(self):
        (RUNTIME / "loans.lock").touch()
        while not self.dead.wait(0.3):
            os.utime(RUNTIME / "loans.lock", (time.clock_gettime(time.CLOCK_BOOTTIME),) * 2)

    def kill(self):
        self.dead.set()
        self.join()


class Case(GateCase):
    CONFIG = "MEMORY = 4096\nSLOTMEM_RAM = 1280\nNUM_CPUS = 32\nNEGOTIATOR_INTERVAL = 1"

    @classmethod
    def setUpClass(cls):
        Daemons.configure(cls.CONFIG)
        drop_ins.install(execute="overcommit", submit="overcommit")
        cls.addClassCleanup(drop_ins.install, execute=None, submit=None)
        Daemons.start()
        cls.addClassCleanup(Daemons.stop)
        cls.pool.wait_ready()

    def lend(self, **offer):
        self.lender = Lender()
        self.lender.start()
        self.addCleanup(self.lender.kill)
        self.offer(**offer)
        self.wait_ad('SlotmemAccessPoints != ""')

    def offer(self, **offer):
        self.lender.offer(**offer)
        self.wait_ad(f"SlotmemOpportunisticUpTo == {offer.get('opportunistic', 0)} && "
                     f"SlotmemGuaranteedUpTo == {offer.get('guaranteed', BACKED)}")

    def cron_job_stopped(self):
        return stopped(pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")[0])

    def started(self, *arguments, **options):
        job = self.pool.submit(WAITS, *arguments, **options)
        job.mailbox.wait()
        return job


class Admission(Case):
    def test_only_a_job_that_could_run_twice_is_taken_beyond_the_ram(self):
        self.start(policy("overcommit"))
        self.lend(opportunistic=4096)
        self.started(BACKED)
        others = [self.pool.submit(WAITS, 128, "bob", extra) for extra in MUST_BE_GUARANTEED]
        jobs = [self.started(128, extra=extra) for extra in MAY_GIVE_WAY]
        for extra, job in zip(MUST_BE_GUARANTEED, others):
            with self.subTest(extra):
                self.wait_refused(job)

        significant = others[0].ad()["AutoClusterAttrs"].split(",")
        self.assertEqual({"GlobalJobId", "PeriodicHold"} & set(significant), {"PeriodicHold"})

        # The lender is told the same of each, once all of them run.
        self.offer(guaranteed=4096, room=BACKED)
        for extra, job in zip(MUST_BE_GUARANTEED, others):
            wait_for(job.mailbox.reports, f"the job with {extra}")

        def described():
            found = {job["job"]: (job["may_be_cut_short"], job["access_point_agrees"])
                     for job in json.loads(read(RUNTIME / "state.json"))["jobs"]}
            self.assertEqual([found.get(job.id) for job in jobs + others],
                             [(2, True)] * len(jobs) + [(1, True)] * len(others))
            return True
        wait_for(described, "collectd to know every job")
        self.assertEqual([job.id for job in jobs + others if "RequestSwap" in job.ad()], [])

    def test_a_job_that_must_be_guaranteed_does_not_take_over_a_claim_beyond_the_ram(self):
        self.lend(opportunistic=4096)
        self.started(BACKED)
        first = self.started(128, "bob")
        slot = first.slot()
        # The claim outlasts its job, as one does that the schedd has not used yet.
        self.offer(opportunistic=4096, loans=[loan(slot, "guaranteed")])
        self.wait_ad('substr(SlotmemBacking, DSlotId, 1) == "g"', slot)
        others = [self.pool.submit(WAITS, 128, "bob", f"priority = 1\n{extra}") for extra in
                  ("+SlotmemOpportunistic = false", "periodic_hold = NumJobStarts > 1")]
        self.offer(loans=[loan(slot, "guaranteed")])
        second = self.pool.submit(WAITS, 128, "bob")
        for job in *others, second:
            self.wait_refused(job)
        first.mailbox.send("end")
        second.mailbox.wait()
        self.assertEqual([job.ad().get("NumShadowStarts", 0) for job in others], [0, 0])

    def test_opportunistic_jobs_leave_cores_for_one_that_must_be_guaranteed(self):
        self.lend(opportunistic=4096)
        self.started(BACKED)
        self.started(128, "bob", "request_cpus = 29")
        self.wait_refused(self.pool.submit(WAITS, 128, "bob"))
        self.offer(opportunistic=4096, guaranteed=4096, room=128)
        self.started(128, extra="request_cpus = 2\n+SlotmemOpportunistic = false")

    def test_no_job_is_taken_beyond_the_ram_if_its_slot_would_be_exempt(self):
        self.start(policy("overcommit") +
                   '<Plugin notify_slotmem>\nExemptSlot "slot1_*@node1*"\n</Plugin>')
        self.lend(opportunistic=4096)
        self.started(BACKED)
        job = self.pool.submit(WAITS, 128, "bob")
        self.wait_refused(job)
        self.offer(guaranteed=4096, room=128)
        job.mailbox.wait()

    def test_jobs_that_start_together_share_the_offer_and_a_dead_lender_makes_none(self):
        self.lend(opportunistic=BACKED + 256)
        self.started(BACKED)
        jobs = self.pool.submit(WAITS, 128, "bob", count=4)
        jobs.mailbox.wait(count=2)
        self.wait_refused(self.pool.submit(WAITS, 128))
        self.assertEqual(len(jobs.mailbox.reports()), 2)
        answer = json.loads(run("slotmem", "fit", "128", "--json", check=False).stdout)
        self.assertEqual((answer["fits"], answer["jobs_empty"]), ("later", BACKED // 128))
        self.assertIn("can never start", run("slotmem", "fit", "2000", check=False).stdout)

        self.lender.kill()
        self.wait_ad("SlotmemBeyondRam =?= undefined && time() > SlotmemLenderUntil")
        self.lender.offer(opportunistic=4096)
        jobs.mailbox.send("end")
        wait_for(lambda: len(self.pool.taken_slots()) == 1, "the claims to end")
        self.wait_refused(self.pool.submit(WAITS, 100))
        self.assertEqual(len(jobs.mailbox.reports()), 2)

    def test_the_offer_lapses_by_itself_while_the_cron_job_is_stopped(self):
        self.lend(opportunistic=4096)
        self.started(BACKED)
        with self.cron_job_stopped():
            self.wait_ad("MyCurrentTime > SlotmemLenderUntil", direct=False)
            job = self.pool.submit(WAITS, 128, "bob")
            self.wait_refused(job)
        job.mailbox.wait()

    def test_a_paused_node_takes_all_that_it_advertises(self):
        self.start(policy("overcommit"))
        self.started(BACKED)
        job = self.pool.submit(WAITS, 1024, "bob", "+SlotmemOpportunistic = false")
        self.wait_refused(job)
        run("slotmem", "pause", "1h")
        job.mailbox.wait()
        run("slotmem", "resume")
        self.wait_ad("SlotmemBeyondRam =!= true")

    def test_the_last_offer_ends_with_the_policy(self):
        self.lend(opportunistic=4096)
        self.lender.kill()
        self.wait_ad("SlotmemBacked > 0 && SlotmemBeyondRam =?= undefined")
        self.start()
        self.wait_ad("SlotmemGivesWay =?= undefined && SlotmemBacked =?= undefined")

    def test_an_empty_node_takes_one_job_up_to_its_ram(self):
        self.lend()
        self.wait_refused(self.pool.submit(WAITS, 1408))
        self.started(1280)


class AllStopped(Case):
    """The startd alone keeps the kernel from taking a guaranteed job that has no rank."""
    LONG = True
    CONFIG = f"{Case.CONFIG}\n{PATIENT_SITE}\nWANT_HOLD = true"

    def fill_node(self, large):
        """Returns the guaranteed jobs, one of which has no rank yet, and an opportunistic one."""
        self.start(policy("overcommit"))
        self.lend(opportunistic=4096)
        guaranteed, opportunistic = self.started(BACKED), self.started(128, "bob")
        self.wait_ad("SlotmemUpdated > JobStart + 4", opportunistic.slot())
        # Its samples would go on saying that these jobs have no cgroup yet.
        self.collectd.stop()
        self.wait_ad('SlotmemState == "stopped"')
        self.offer(opportunistic=4096, guaranteed=4096, room=128, large=large, loans=[
            loan(guaranteed.slot(), "guaranteed"), loan(opportunistic.slot(), "opportunistic")])
        return [guaranteed, self.started(128, extra="+SlotmemOpportunistic = false")], opportunistic

    def assert_only_these_go(self, going, staying):
        going.append(self.started(128, "bob"))
        with self.cron_job_stopped():
            for job in going:
                wait_for(lambda: job.ad()["JobStatus"] == 1, f"job {job.id} to be idle", every=1)
                self.assertNotIn("held", job.events())
            self.assertEqual({ad["JobId"] for ad in self.pool.slot_ads()
                              if ad.get("Activity") == "Busy"}, {job.id for job in staying})

    def test_a_job_without_a_rank_goes_if_it_may(self):
        guaranteed, opportunistic = self.fill_node(large=None)
        self.assert_only_these_go([], [*guaranteed, opportunistic])

    def test_opportunistic_jobs_go_too_if_a_large_job_could_have_started(self):
        guaranteed, opportunistic = self.fill_node(large=100)
        self.assert_only_these_go([opportunistic], guaranteed)


class SiteRules(LoggedCase):
    """What the schedd says of its site's rules. No daemon has to run for that."""

    @classmethod
    def setUpClass(cls):
        drop_ins.install(submit="overcommit")
        cls.addClassCleanup(drop_ins.install, submit=None)

    def agrees(self, config):
        Daemons.configure(config)
        ad = Path("/tmp/schedd.ad")
        ad.write_text("".join(
            f"{name} = {run('condor_config_val', '-subsystem', 'schedd', name).stdout}"
            for name in ("SlotmemResizes", "SlotmemSiteRules", "SlotmemSecondStart")))
        return run("condor_status", "-ads", ad, "-af", "SlotmemSecondStart").stdout.strip()

    def test_an_access_point_agrees_only_if_no_rule_would_stop_a_second_run(self):
        for config, expected in {
            "": "true",
            "SYSTEM_PERIODIC_HOLD = NumJobStarts > 10 || MemoryUsage > RequestMemory": "true",
            'SYSTEM_PERIODIC_HOLD = Owner == "x" && Unheard > 3': "true",
            "SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && time() - EnteredCurrentStatus > 86400":
                "true",
            "SYSTEM_PERIODIC_HOLD = NumJobStarts > 1": "false",
            'SYSTEM_PERIODIC_HOLD = JobRunCount > 1 && Owner == "x"': "false",
            "SYSTEM_PERIODIC_REMOVE = JobStatus == 5": "false",
            'SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && Owner == "x"': "false",
            "SYSTEM_PERIODIC_HOLD = NumJobStarts > 1 && RequestMemory > 4096 || "
            "MemoryUsage > RequestMemory": "false",
            "SYSTEM_PERIODIC_HOLD = JobStatus == 2 && time() - JobCurrentStartDate > 99999": "true",
            "SYSTEM_PERIODIC_REMOVE_NAMES = old, twice\nSYSTEM_PERIODIC_REMOVE_old = QDate < 5\n"
            "SYSTEM_PERIODIC_REMOVE_twice = NumShadowStarts > 1": "false",
            "SYSTEM_PERIODIC_HOLD = NumJobStarts > 1\nSLOTMEM_SECOND_START = true": "true",
            "SLOTMEM_DRY_RUN = true": "false",
        }.items():
            with self.subTest(config):
                self.assertEqual(self.agrees(config), expected)

    def test_setup_refuses_a_node_whose_jobs_get_no_cgroups(self):
        Daemons.configure()
        done = run("slotmem", "setup", "--policy", "overcommit", "--role", "execute", check=False)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"needs cgroup v2[\s\S]*Nothing has changed")
