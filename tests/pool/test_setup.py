"""`slotmem setup` and `doctor` on real daemons, under each way in which sites write their config."""

import os
import time
from pathlib import Path

from lib import elastic, release, slotmem
from lib.condor import CONFIG_DIR, evaluate_in_slot
from lib.setup import (ALL, COLLECTD_DIR, HOOK, TERMS, differences, fresh_collectd, modes, setup,
                       tree)
from lib.system import read, run, wait_for
from pool.case import PoolCase
from pool.test_doctor import findings

SLOW = True
LOCAL = Path("/etc/condor/condor_config.local")
ONCE = "requirements = NumJobStarts == 0"
TERMS_OF_SITE = """
START = TARGET.Unwelcome =!= true
PREEMPT = TARGET.Unwelcome =?= true
WANT_HOLD = false
MAXJOBRETIREMENTTIME = 3600
Rack = "r7"
STARTD_ATTRS = Rack
STARTD_CRON_JOBLIST =
JOB_TRANSFORM_NAMES =
SYSTEM_PERIODIC_RELEASE_NAMES =
"""
ELSEWHERE = Path("/etc/site.d/terms")
STYLES = {
    "a name that sorts later": {CONFIG_DIR / "50machine_classad": TERMS_OF_SITE},
    "a last file": {CONFIG_DIR / "zzzzz_site": TERMS_OF_SITE},
    "condor_config.local": {LOCAL: TERMS_OF_SITE},
    "a local file of its own": {CONFIG_DIR / "99-site": f"LOCAL_CONFIG_FILE = {ELSEWHERE}\n",
                                ELSEWHERE: TERMS_OF_SITE},
    "a command's output": {CONFIG_DIR / "99-site": f"LOCAL_CONFIG_FILE = /bin/cat {ELSEWHERE} |\n",
                           ELSEWHERE: TERMS_OF_SITE},
    "a directory of its own": {LOCAL: f"LOCAL_CONFIG_DIR = {ELSEWHERE.parent}\n",
                               ELSEWHERE: TERMS_OF_SITE},
    "for one daemon": {LOCAL: TERMS_OF_SITE.replace("\nSTART", "\nSTARTD.START")
                       .replace("\nPREEMPT", "\nSTARTD.PREEMPT").replace("\nJOB", "\nSCHEDD.JOB")},
    "for a slot type": {LOCAL: TERMS_OF_SITE.replace("\nSTART =", "\nSLOT_TYPE_1_START =")},
    "a policy template": {LOCAL: TERMS_OF_SITE + "use POLICY : Hold_If_Memory_Exceeded\n"},
}


class SetupCase(PoolCase):
    CONFIG = """
        SLOT_TYPE_1 = 100%
        SLOT_TYPE_1_PARTITIONABLE = true
        NUM_SLOTS_TYPE_1 = 1
        POLLING_INTERVAL = 1
        PERIODIC_EXPR_INTERVAL = 1
        PERIODIC_EXPR_TIMESLICE = 0.5
        SLOTMEM_RELEASE_DELAY = 1
        SLOTMEM_CLOSE_ON_STALL = never
    """

    def setUp(self):
        self.written = []
        self.addCleanup(self.reset)
        super().setUp()
        self.collectd = fresh_collectd()
        self.addCleanup(self.collectd.stop)

    def reset(self):
        setup("--undo")
        while self.written:
            self.written.pop().unlink(missing_ok=True)
        run("condor_reconfig")

    def write(self, path, text):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        self.written.append(path)

    def slot(self, expression):
        return evaluate_in_slot("slot1", expression, self.pool.startd_address())

    def setting(self, name):
        return run("condor_config_val", "-address", self.pool.startd_address(), "-startd",
                   name).stdout

    def wait_clean(self):
        def clean():
            assert not (faults := findings()), faults
            return True
        wait_for(clean, "doctor to find no fault", every=1)

    def wait_named(self, *words):
        def named():
            said = findings()
            assert any(all(word in line for word in words) for line in said), said
            return True
        wait_for(named, f"doctor to name {words}", every=1)


class Styles(SetupCase):
    def test_both_sides_terms_hold_under_each_style(self):
        for style, files in STYLES.items():
            with self.subTest(style):
                for path, text in files.items():
                    self.write(path, text.replace("r7", style))
                before = tree()
                setup(*ALL)
                if not self.collectd.running():
                    self.collectd.start()
                wait_for(lambda: self.slot("Rack") == style, "the site's attribute")
                self.wait_clean()
                self.assertRegex(self.slot("unparse(Start)"), "Unwelcome.*SlotmemHealthy")
                self.assertRegex(self.setting("PREEMPT"), "SlotmemStop.*Unwelcome")
                self.assertRegex(self.setting("MAXJOBRETIREMENTTIME"), "Slotmem.*3600")
                setup("--undo")
                self.assertEqual(differences(before), [])
            self.reset()

    def test_jobs_meet_all_three_policies_and_the_sites_terms(self):
        """The site's file comes after setup has run, as when Puppet adds one."""
        self.write(COLLECTD_DIR / "site.conf", slotmem.config(
            slotmem.alert("exceeded", 'Above "slot_ratio-used" 1.0', "For 1")
            + slotmem.alert("nearly-full", 'Above "slot_ratio-used" 99') + 'Reserve "1M"'))
        setup(*ALL)
        self.write(LOCAL, STYLES["for one daemon"][LOCAL])
        run("condor_reconfig")
        wait_for(lambda: self.slot("Rack") == "r7", "the site's attribute")
        self.collectd.start()
        self.wait_clean()
        self.assertEqual(set(modes().values()), {"live"})
        self.assertIn("setup: strict is live.", findings("ok"))

        unwelcome = self.pool.submit("hold", extra="+Unwelcome = true")
        borrower, offender = (
            self.pool.submit("report @ready wait @go touch 150 hold", extra=ONCE) for _ in "ab")
        for job in borrower, offender:
            job.mailbox.wait()
            self.wait_identified(job)
        wait_for(lambda: run("slotmem", "grow", borrower.id), "the loan", every=1)
        for job in borrower, offender:
            job.mailbox.send("go")
        self.wait_evicted(offender)
        self.collectd.wait_line(f'action "vacate" .*{borrower.id}.* is on a loan')
        self.assert_untouched(borrower)

        run("slotmem", "requeue", borrower.id)
        wait_for(lambda: "Job was released" in borrower.events(), "the schedd's release")
        self.assertEqual(elastic.runs(unwelcome), 0)
        run("slotmem", "gate", "close")
        wait_for(lambda: self.slot("Start") == "false", "the gate to close")

    def test_undo_lets_the_jobs_of_a_drain_run_on(self):
        setup(*ALL)
        job = self.running("touch 1")
        wait_for(lambda: run("slotmem", "drain"), "the drain", every=1)
        self.assertIn("drain is cancelled", setup("--undo"))
        wait_for(lambda: self.slot("SlotmemDraining") == "undefined", "the terms to go")
        self.assertIsNone(self.pool.drain_reason())
        self.running("touch 1")
        self.assert_untouched(job)


class Links(SetupCase):
    def setUp(self):
        super().setUp()
        setup(*ALL)
        self.collectd.start()
        self.wait_clean()

    def mend(self):
        setup()
        run("condor_reconfig")
        self.wait_clean()

    def test_each_link_in_htcondor(self):
        HOOK.unlink()
        self.wait_named(f"{HOOK} is missing")
        run("condor_reconfig")
        self.wait_named("policy:", "has not read slotmem's terms")
        self.wait_named("schedd:", "stays held")
        self.mend()

        self.write(TERMS.parent / "zzzzz", "WANT_HOLD = false\nSYSTEM_PERIODIC_RELEASE_NAMES =\n")
        run("condor_reconfig")
        self.wait_named("policy: WANT_HOLD ", "zzzzz, line 1")
        self.wait_named("schedd: SYSTEM_PERIODIC_RELEASE_NAMES ")
        (TERMS.parent / "zzzzz").unlink()

        self.write(LOCAL, f"LOCAL_CONFIG_DIR = {ELSEWHERE.parent}\n")
        self.write(ELSEWHERE, "START = true\n")
        run("condor_reconfig")
        self.wait_named("policy:", f"{LOCAL}, line 1")
        self.mend()

    def test_each_link_in_collectd(self):
        strict = COLLECTD_DIR / "slotmem-strict.conf"
        strict.write_text(read(strict).replace("DryRun false", "DryRun true"))
        (COLLECTD_DIR / "slotmem-elastic.conf").write_text("")
        self.collectd.restart()
        self.wait_named('strict is set up as live, but its action "vacate" is a dry run')
        self.wait_named("elastic is not in effect")
        setup()
        self.wait_named("elastic is not in effect")
        self.collectd.restart()
        self.wait_clean()

        script = Path("/usr/libexec/slotmem/reopen")
        script.rename("/opt/reopen")
        self.addCleanup(os.rename, "/opt/reopen", script)
        self.wait_named(f"{script} cannot be run")

        self.collectd.stop()
        self.wait_named("collectd does not run")

    def test_a_cron_job_that_cannot_read_the_figures(self):
        slotmem.RUNTIME.chmod(0o700)
        self.addCleanup(slotmem.RUNTIME.chmod, 0o755)
        self.wait_named("The machine ad gets no figures")

    def test_a_jobs_ad_shows_a_schedd_that_lacks_its_part(self):
        setup(*ALL, "--role", "execute")
        self.wait_named("schedd:", "lacks 50-slotmem-schedd.conf")
        self.running("touch 1")
        self.wait_named("The latest job from node1.slotmem.test lacks")
        self.mend()
        self.assertIn("submitted before", str(findings("warning")))
        submitted = int(time.time())
        wait_for(lambda: time.time() > submitted + 1, "a later second")
        self.running("touch 1")
        self.assertIn("schedd: Jobs from node1.slotmem.test are resized and released.",
                      findings("ok"))

    def test_a_denial_by_selinux(self):
        """The lines are in the kernel's form, but no kernel has written them."""
        def denial(when, right, source="collectd_t", permissive=0):
            return (f"type=AVC msg=audit({when:.3f}:77): avc:  denied  {{ {right} }} for  pid=9 "
                    f'comm="reader#0" scontext=system_u:system_r:{source}:s0 '
                    "tcontext=system_u:object_r:cgroup_t:s0 tclass=file "
                    f"permissive={permissive}\n")
        self.write(Path("/var/log/audit/audit.log"),
                   denial(1e9, "old") + denial(time.time(), "other", "httpd_t")
                   + denial(time.time(), "allowed", permissive=1) + denial(time.time(), "write") * 2)
        self.assertEqual([line for line in findings() if "selinux" in line], [
            'selinux: SELinux has denied collectd_t the right "write" on a file of type cgroup_t.'])


class ByHand(SetupCase):
    def test_a_node_set_up_by_hand_under_the_release_moves_with_its_jobs(self):
        release.require()
        release.install_released()
        self.addCleanup(release.upgrade)
        shipped = Path("/usr/share/slotmem")
        for path in (shipped / "condor").iterdir():
            self.write(CONFIG_DIR / path.name, read(path))
        self.write(COLLECTD_DIR / "slotmem.conf", read(shipped / "collectd/self-healing.conf")
                   .replace("DryRun true", "DryRun false"))
        run("condor_reconfig")
        self.collectd.start()
        wait_for(lambda: self.slot("SlotmemHealthy") == "true", "the released machine ad")
        job = self.running("touch 50")
        self.wait_used(job, 50)

        release.upgrade()
        before = tree()
        said = setup("--policy", "strict,elastic", "--live")
        self.assertEqual(said.count("Set aside"), 4, said)
        self.collectd.restart()
        self.wait_clean()
        self.assertEqual([modes()[name] for name in ("vacate", "requeue", "close")], ["live"] * 3)
        self.running("touch 1")
        setup("--undo")
        self.assertEqual(differences(before), [])
        self.assert_untouched(job)
