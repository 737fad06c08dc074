"""The ways in which HTCondor keeps a slot taken after its job has gone."""

import contextlib
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from lib.condor import LOG_DIR, evaluate_in_slot
from lib.system import DEADLINE, pids, read, run, wait_for
from pool.case import PoolCase, kill, stopped

# The startd asks the schedd about an idle claim after a third of this, by default 2400 s.
LEASE = "job_lease_duration = 36"


def log(name):
    return read(LOG_DIR / f"{name}Log")


def daemon(name):
    return pids("-o", "-x", f"condor_{name}")[0]


def connections():
    """(bytes unread, own port, peer's port, who holds it) for each TCP connection."""
    rows = (line.split(maxsplit=5) + [""] for line in run("ss", "-tnpH").stdout.splitlines())
    return [(int(row[1]), row[3].rpartition(":")[2], row[4].rpartition(":")[2], row[5])
            for row in rows]


@contextlib.contextmanager
def delayed(port):
    """Holds back what is sent to that port, as a slow network would. The pool has a network
    namespace of its own, whose rule for local addresses must give way to this one."""
    rules = (("add", "pref", "9", "lookup", "local"), ("del", "pref", "0"),
             ("add", "pref", "5", "ipproto", "tcp", "dport", port, "blackhole"))
    for rule in rules:
        run("ip", "rule", *rule)
    try:
        yield
    finally:
        run("ip", "rule", "del", "pref", "5")
        run("ip", "rule", "add", "pref", "0", "lookup", "local")
        run("ip", "rule", "del", "pref", "9")


class RemovedWhileClaiming(PoolCase):
    LONG = True

    def matches(self):
        return log("Sched").count(": 1 matched")

    @contextlib.contextmanager
    def claim_in_flight(self, make_idle):
        """The startd has granted a claim for the job, and its answer has yet to reach the schedd.
        The two daemons are let run in turn, each until the other has a message to read."""
        def unread_from_schedd():
            rows = connections()
            ports = {port for _, port, _, holder in rows if "condor_schedd" in holder}
            return [peer for unread, _, peer, holder in rows if unread and peer in ports
                    and not re.search("collecto|negotiat", holder)]

        now = int(time.time())
        wait_for(lambda: evaluate_in_slot("slot1", f"MyCurrentTime > {now}", None) == "true",
                 "the collector to have the startd's present ad", every=0.5)
        with contextlib.ExitStack() as network:
            with contextlib.ExitStack() as schedd:
                with stopped(daemon("startd")):
                    before = self.matches()
                    job = make_idle()
                    wait_for(lambda: self.matches() > before, "a match")
                    port, = wait_for(unread_from_schedd, "the schedd's greeting")
                    schedd.enter_context(stopped(daemon("schedd")))
                wait_for(lambda: [row for row in connections() if row[0] and row[1] == port],
                         "the startd's greeting")
                with stopped(daemon("startd")):
                    schedd.close()
                    wait_for(lambda: port in unread_from_schedd(), "the request for a claim")
                    network.enter_context(delayed(port))
            wait_for(self.pool.taken_slots, "the claim")
            yield job

    def assert_kept_until_the_lease_is_checked(self, make_idle):
        with self.claim_in_flight(make_idle) as job:
            before = len(log("Start"))
            job.remove()
            wait_for(lambda: not self.pool.schedd_claims(), "the schedd to forget the claim")
            self.assertEqual([slot[1:] for slot in self.pool.taken_slots()], [("Claimed", "Idle")])
        self.pool.clear()
        self.assertIn("claim no longer recognized by the schedd", log("Start")[before:])
        self.assertNotIn("RELEASE_CLAIM", log("Start")[before:])

    def test_the_slot_stays_claimed_with_no_slotmem_at_all(self):
        self.assert_kept_until_the_lease_is_checked(lambda: self.pool.submit("hold", extra=LEASE))

    def test_a_vacate_frees_its_slot_and_only_makes_the_job_idle_again(self):
        job = self.running("touch 10", extra=LEASE)
        ad = job.slot_ad()
        run("condor_qedit", job.id, "Requirements", "false")
        run("slotmem", "vacate", ad["GlobalJobId"])
        self.wait_evicted(job)
        wait_for(lambda: not self.pool.taken_slots(), "the slot to be free", every=0.3)
        self.assert_kept_until_the_lease_is_checked(
            lambda: run("condor_qedit", job.id, "Requirements", "true") and job)

    def test_the_clean_up_of_tests_waits_for_the_answer(self):
        before = len(log("Sched"))
        with ThreadPoolExecutor() as background:
            with self.claim_in_flight(lambda: self.pool.submit("hold")) as job:
                clearing = background.submit(self.pool.clear)
                wait_for(lambda: job.ad()["Requirements"] is False, "the clean-up to begin")
            clearing.result()
        self.assertNotIn("Canceling request", log("Sched")[before:])


class SuspendedAndVacated(PoolCase):
    CONFIG = "CONTINUE = false"

    def suspended(self):
        """A job that is suspended once it is ready, and takes its time to leave on SIGTERM."""
        job = self.pool.submit_script(
            "trap 'memload report @told wait @leave; exit 1' TERM\n"
            "memload report @ready hold & wait", extra="requirements = NumJobStarts == 0")
        job.mailbox.wait()
        run("condor_suspend", job.id)
        wait_for(lambda: job.slot_ad()["Activity"] == "Suspended", "the suspension", every=0.3)
        return job

    def vacate(self, job, grace):
        ad = job.slot_ad()
        process = subprocess.Popen(["slotmem", "vacate", "--grace", grace, ad["GlobalJobId"]],
                                   stdout=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        job.mailbox.wait("told")
        return process

    def leave_with_no_shadow(self, job):
        """Returns once the starter is waiting to tell a shadow how the job ended."""
        starter_log = f"StarterLog.{job.slot()}"
        before = len(read(LOG_DIR / starter_log))
        kill(daemon("shadow"))
        job.mailbox.send("leave")
        wait_for(lambda: "waiting for job lease" in read(LOG_DIR / starter_log)[before:],
                 "the starter to wait")

    def test_a_removal_during_slotmems_vacate_frees_the_slot(self):
        job = self.suspended()
        vacate = self.vacate(job, "10m")
        before = len(log("Start"))
        job.remove()
        wait_for(lambda: "deactivate_claim()" in log("Start")[before:], "the startd to hear of it")
        job.mailbox.send("leave")
        self.assertEqual(vacate.wait(DEADLINE), 0)
        self.pool.clear()

    def test_htcondors_own_vacate_stays_vacating_if_the_shadow_goes(self):
        job = self.suspended()
        run("condor_vacate", "-addr", self.pool.startd_address())
        job.mailbox.wait("told")
        self.leave_with_no_shadow(job)
        self.pool.remove_jobs()
        self.assertEqual([slot[1:] for slot in self.pool.taken_slots()],
                         [("Preempting", "Vacating")])
        kill(daemon("starter"))

    def test_slotmems_vacate_ends_that_wait_after_its_grace(self):
        job = self.suspended()
        vacate = self.vacate(job, "5")
        # Stopped, the schedd cannot release the claim, which on 25 would end the starter too.
        with stopped(daemon("schedd")):
            with stopped(vacate.pid):
                self.leave_with_no_shadow(job)
            self.assertEqual(vacate.wait(DEADLINE), 0)
            wait_for(lambda: not pids("-x", "condor_starter"), "the starter to end")
        self.pool.clear()
