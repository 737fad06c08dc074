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
from pool.gatecase import GateCase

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
]
# Only the negotiator sees this. The schedd gives the startd a number.
FOLLOWS_USE = "request_memory = ifThenElse(MemoryUsage =?= 4096, MemoryUsage, 128)"


class Lender(threading.Thread):
    """Keeps the files of a lender that lives."""

    def __init__(self):
        super().__init__(daemon=True)
        self.dead = threading.Event()
        RUNTIME.mkdir(exist_ok=True)

    def offer(self, guaranteed=BACKED, room=0, opportunistic=0, loans=()):
        write_whole(RUNTIME / "loans.json", json.dumps({
            "format": 1, "boot_id": read("/proc/sys/kernel/random/boot_id").strip(),
            "backed_bytes": BACKED * MIB, "guaranteed_up_to_bytes": guaranteed * MIB,
            "guaranteed_room_bytes": room * MIB, "opportunistic_up_to_bytes": opportunistic * MIB,
            "loans": list(loans)}))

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

    def started(self, *arguments, **options):
        job = self.pool.submit(WAITS, *arguments, **options)
        job.mailbox.wait()
        return job


class Admission(Case):
    def test_only_a_job_that_could_run_twice_is_taken_beyond_the_ram(self):
        self.start()
        self.lend(opportunistic=4096)
        self.started(BACKED)
        others = [self.pool.submit(WAITS, 128, "bob", extra) for extra in MUST_BE_GUARANTEED]
        follows = self.pool.submit(WAITS, 128, "bob", FOLLOWS_USE)
        jobs = [self.started(128, extra=extra) for extra in MAY_GIVE_WAY]
        for extra, job in zip(MUST_BE_GUARANTEED, others):
            with self.subTest(extra):
                self.wait_refused(job)

        self.wait_refused(follows)
        self.assertNotIn("GlobalJobId", others[0].ad()["AutoClusterAttrs"])

        # The lender is told the same of each, once all of them run.
        self.offer(guaranteed=4096, room=BACKED)
        for extra, job in zip(MUST_BE_GUARANTEED, others):
            wait_for(job.mailbox.reports, f"the job with {extra}")
        follows.mailbox.wait()

        def described():
            found = {job["job"]: (job["may_be_cut_short"], job["access_point_agrees"])
                     for job in json.loads(read(RUNTIME / "state.json"))["jobs"]}
            self.assertEqual([found.get(job.id) for job in jobs + others],
                             [(2, True)] * len(jobs) + [(1, True)] * len(others))
            return True
        wait_for(described, "collectd to know every job")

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
        with stopped(pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow")[0]):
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

    def test_an_empty_node_takes_one_job_up_to_its_ram(self):
        self.lend()
        self.wait_refused(self.pool.submit(WAITS, 1408))
        self.started(1280)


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
