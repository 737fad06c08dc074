"""A queue that version 0.1's job transform has rewritten, across the upgrade and `setup --undo`."""

import json
import shutil

from lib import learning, release
from lib.condor import CONFIG_DIR
from lib.elastic import slot_sizes, wait_held
from lib.learning import cluster, of_idle
from lib.setup import setup
from lib.system import MIB, pids, run, wait_for
from pool.case import PoolCase
from pool.learncase import GROUPS, outgrew, steady_at
from pool.resizecase import STOPS, ads, explained, additions
from pool.test_doctor import findings

LONG = True
SLOW = True
SUBMIT = ("--policy", "elastic,learn", "--live", "--role", "submit")
SITE = CONFIG_DIR / "45-site.conf"


def wait_transform(wanted):
    def names():
        return run("condor_config_val", "-schedd", "JOB_TRANSFORM_NAMES", check=False).stdout
    wait_for(lambda: ("Slotmem" in names()) == wanted, "the schedd's reconfig")


def released_part(new, old):
    """The new document without the keys that the old one lacks."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: released_part(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [released_part(*pair) for pair in zip(new, old)]
    return new


class QueueUpgrade(PoolCase):
    # A job that took over a neighbour's claim would run in a slot of that neighbour's size.
    CONFIG = learning.SITE + STOPS + """
        CLAIM_WORKLIFE = 0
        MEMORY = 4096
        SLOTMEM_LEARN = both
    """

    def setUp(self):
        release.require()
        super().setUp()
        self.addCleanup(SITE.unlink, missing_ok=True)
        self.addCleanup(setup, "--undo")
        self.addCleanup(release.upgrade)

    def logs(self):
        return f"{super().logs()}\n{learning.decisions()[-20:]}"

    def siblings(self, peak, memory, learned, steps="exit 0"):
        """Three jobs end with that peak, after a stop if it is too high. Two wait for `Go`, at the
        learned size. That is larger for as long as a stopped sibling has not succeeded."""
        code = 34 if peak > memory else "undefined"
        job = self.pool.submit(f"$CHOICE(Process, exit 0, exit 0, exit 0, {steps}, exit 0)", memory,
                               count=5, extra=f"""
            requirements = ProcId < 3 || MY.Go =?= true
            +SlotmemGroup = "siblings {next(GROUPS)}"
            {outgrew(128)}
            +LastHoldReasonCode = $CHOICE(Process, {code}, {code}, {code}, undefined, undefined)
            {steady_at(f"$CHOICE(Process, {peak}, {peak}, {peak}, undefined, undefined)")}""")
        wait_for(lambda: learning.ended(job) == 3 and of_idle(job) == [str(learned)] * 2,
                 "the size that their peaks give")
        return job

    def test_every_job_keeps_its_size_as_a_plain_number(self):
        release.install_released()
        SITE.write_text("SLOTMEM_RELEASE_DELAY = (MY.Delay ?: 0)\n")
        setup(*SUBMIT)
        wait_transform(True)

        def needs(mib, memory=100, extra=""):
            return self.pool.submit("wait @end", memory,
                                    extra=f"+Needs = {mib}\n+SlotmemLearn = false\n{extra}")
        running, rerun, ended = needs(1, 101), needs(200, 102), needs(200, 103)
        held = needs(250, 104, "+Delay = 3600")
        idle = needs(1, 105, "requirements = false")
        sum_ = needs(1, "(50 + 56)", "requirements = false")
        late = self.pool.submit("wait @end", 107, count=3, extra="max_materialize = 1")
        lowered, raised = self.siblings(90, 600, 128), self.siblings(300, 108, 384)
        for job in rerun, ended:
            wait_for(lambda: slot_sizes(job)[1:], f"the second run of job {job.id}")
            self.assertEqual(slot_sizes(job), [128, 384], job.events())
        ended.mailbox.send("end")
        wait_for(lambda: ads("condor_history", ended.id), "the history's record")
        wait_held(held)
        self.assertIn("SlotmemWanted", held.ad()["RequestMemory"])
        old_learner = pids("-o", "-f", "slotmem learn")
        # The last sibling's record may still be on its way into the history itself.
        history = shutil.copy(run("condor_config_val", "HISTORY").stdout.strip(), "/srv/history")

        def readings():
            return [json.loads(run("slotmem", *words, "--json", user="alice").stdout)
                    for words in (["report", "--job", ended.id], ["explain", ended.id],
                                  ["replay", history])]
        before, journal = readings(), learning.decisions()
        # The release did not charge a run that was stopped, unless the job's peak showed it.
        for key in "requested_byte_seconds", "learned_byte_seconds":
            del before[2][key]

        release.upgrade()
        self.assertEqual(released_part(readings(), before), before)
        self.assertEqual(before[1]["requested_bytes"], 103 * MIB)
        self.assertIn("The job transform of slotmem 0.1", " ".join(findings()))
        setup()
        wait_transform(False)
        wait_for(lambda: "SlotmemWanted" not in str(
            [ad["RequestMemory"] for ad in ads("condor_q", "-allusers")]), "plain numbers")
        self.assertNotEqual(pids("-o", "-f", "slotmem learn"), old_learner)
        self.assertEqual(
            [(job.ad()["RequestMemory"], additions(job.ad()))
             for job in (running, idle, sum_, rerun)],
            [(101, {}), (105, {}), ("/Expr((50 + 56))/", {}),
             (300, {"SlotmemFirstRequest": 102, "SlotmemRetries": 1})])
        # A job that the release has lowered is restored, and lowered again with its safeguards.
        wait_for(lambda: of_idle(lowered, "SlotmemRulesChecked >= 0") == ["true"] * 2, "safeguards")
        self.assertEqual((of_idle(lowered), of_idle(raised)), (["128"] * 2, ["384"] * 2))
        wait_for(lambda: slot_sizes(held) == [128, 384], "the held job's second run")
        self.assertEqual(held.ad()["RequestMemory"], 375)
        self.assertIn("Requested 104 MiB", explained(held))

        run("condor_qedit", cluster(lowered), "Go", "true", user="alice")
        for job in running, rerun, held, late:
            job.mailbox.send("end")
        for job, count in (running, 1), (rerun, 1), (held, 1), (late, 3), (lowered, 5):
            wait_for(lambda: learning.ended(job) == count, f"the end of job {job.id}")
        self.assertEqual([slot_sizes(job) for job in (running, rerun)], [[128], [128, 384]])
        shown = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
        self.assertEqual([line["outcome"] for line in shown[:len(journal)]],
                         [line["outcome"] for line in journal])
        self.assertEqual([line for line in findings() if line.startswith("schedd")], [])

    def test_a_copy_of_the_old_drop_in_is_named_until_it_is_removed(self):
        copy = shutil.copy(
            release.RELEASED / learning.SCHEDD_DROP_IN.relative_to("/"), CONFIG_DIR)
        self.addCleanup(run, "condor_reconfig")
        self.addCleanup(run, "rm", "-f", copy)
        run("condor_reconfig")
        wait_transform(True)
        job = self.pool.submit("hold", extra="requirements = false")
        self.assertIn(f"is still in {copy}", " ".join(findings()))
        self.assertIn("SlotmemWanted", job.ad()["RequestMemory"])
        run("rm", copy)
        setup(*SUBMIT)
        wait_for(lambda: job.ad()["RequestMemory"] == 100, "a plain number")

    def test_jobs_from_before_setup_are_resized_and_undo_leaves_no_job_lowered(self):
        early = self.pool.submit("wait @end", extra="+Needs = 200")
        wait_held(early)
        setup(*SUBMIT)
        wait_for(lambda: slot_sizes(early) == [128, 384], "its second run")
        raised = self.siblings(300, 108, 384)
        lowered = self.siblings(90, 600, 128, "wait @end")
        running, waiting = (f"{cluster(lowered)}.{proc}" for proc in (3, 4))
        run("condor_qedit", running, "Go=true", user="alice")
        wait_for(lambda: slot_sizes(lowered)[3:] == [128], "a lowered run")

        setup("--undo")
        for name in running, waiting:
            ad, = ads("condor_q", "-allusers", name)
            self.assertEqual((ad["RequestMemory"], additions(ad)), (600, {}))
            self.assertNotIn("Slotmem", ad["Requirements"])
        self.assertEqual((of_idle(raised), early.ad()["RequestMemory"]), (["384"] * 2, 304))

        # The run that is still in its small slot falls short, with no daemon left to release it.
        # A schedd that has restarted in between has counted one more shadow for it.
        run("condor_qedit", running, "NumShadowStarts", "2", user="alice")
        SITE.write_text(f'PREEMPT = JobId == "{running}" && Memory < 600\n')
        run("condor_reconfig")
        wait_for(lambda: slot_sizes(lowered)[3:] == [128, 640], "its run as submitted")
