"""`slotmem setup` on real daemons, under each way in which sites write their config."""

import re

from lib import elastic, slotmem
from lib.condor import CONFIG_DIR, Daemons
from lib.setup import ALL, COLLECTD_DIR, differences, fresh_collectd, modes, setup, tree
from lib.system import run, wait_for
from pool.case import NodeCase
from pool.setupcase import ELSEWHERE, LOCAL, SetupCase
from pool.test_doctor import findings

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
STYLES = {
    "a name that sorts later": {CONFIG_DIR / "50machine_classad": TERMS_OF_SITE},
    "a last file": {CONFIG_DIR / "zzzzz_site": TERMS_OF_SITE},
    "condor_config.local": {LOCAL: TERMS_OF_SITE},
    "a local file of its own": {CONFIG_DIR / "99-site": f"LOCAL_CONFIG_FILE = {ELSEWHERE}\n",
                                ELSEWHERE: TERMS_OF_SITE},
    "a command's output": {ELSEWHERE: TERMS_OF_SITE,
                           CONFIG_DIR / "99-site": f"LOCAL_CONFIG_FILE = /bin/cat {ELSEWHERE} |\n"},
    "a directory of its own": {LOCAL: f"LOCAL_CONFIG_DIR = {ELSEWHERE.parent}\n",
                               ELSEWHERE: TERMS_OF_SITE},
    "config.d once more": {LOCAL: f"LOCAL_CONFIG_DIR = {CONFIG_DIR}\n",
                           CONFIG_DIR / "99-site": TERMS_OF_SITE},
    "for one daemon": {LOCAL: re.sub(r"(?m)^(?=START =|PREEMPT|STARTD_ATTRS)", "STARTD.",
                                     TERMS_OF_SITE) + "SCHEDD.JOB_TRANSFORM_NAMES = Site\n"},
    "for a slot type": {LOCAL: TERMS_OF_SITE.replace("\nSTART =", "\nSLOT_TYPE_1_START =")},
    "a policy template": {LOCAL: TERMS_OF_SITE + "use POLICY : Hold_If_Memory_Exceeded\n"},
}


class StylesInFiles(NodeCase):
    def test_both_sides_terms_hold_under_each_style(self):
        Daemons.configure()
        fresh_collectd()
        for style, files in STYLES.items():
            with self.subTest(style):
                for path, text in files.items():
                    path.parent.mkdir(exist_ok=True)
                    path.write_text(text)
                setup(*ALL)
                prefix = "SLOT_TYPE_1_" if "slot type" in style else ""
                self.assertRegex(
                    run("condor_config_val", "-subsystem", "STARTD", f"{prefix}START", "PREEMPT",
                        "MAXJOBRETIREMENTTIME").stdout,
                    "Unwelcome.*SlotmemHealthy.*\n.*SlotmemStop.*Unwelcome.*\n.*Slotmem.*3600")
                setup("--undo")
            for path in files:
                path.unlink()


class StylesInDaemons(SetupCase):
    LONG = True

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


class Jobs(SetupCase):
    def test_jobs_meet_all_three_policies_and_the_sites_terms(self):
        """The site's file comes after setup has run, as when Puppet adds one."""
        self.write(COLLECTD_DIR / "site.conf", slotmem.config(
            slotmem.alert("exceeded", 'Above "slot_ratio-used" 1.0', "For 1") + 'Reserve "1M"'))
        no_loans = COLLECTD_DIR / "no-loans.conf"
        self.write(no_loans, slotmem.plugin("notify_slotmem", "Lend false"))
        setup(*ALL)
        self.write(LOCAL, STYLES["for one daemon"][LOCAL])
        run("condor_reconfig")
        wait_for(lambda: self.slot("Rack") == "r7", "the site's attribute")
        self.collectd.start()
        self.wait_clean()
        self.assertEqual(set(modes().values()), {"live"})
        self.assertIn("setup: strict is live.", findings("ok"))
        self.assertIn(f'setup: elastic follows the site\'s own setting "Lend", in {no_loans}.',
                      findings("ok"))

        unwelcome = self.pool.submit("hold", extra="+Unwelcome = true")
        borrower, offender = (
            self.pool.submit("report @ready wait @go touch 150 hold", extra=ONCE) for _ in "ab")
        for job in borrower, offender:
            job.mailbox.wait()
            self.wait_identified(job)
        offender.mailbox.send("go")
        self.wait_evicted(offender)
        no_loans.unlink()
        self.collectd.restart()
        borrower.mailbox.send("go")
        self.collectd.wait_line(f'action "vacate" .*{borrower.id}.* is on a loan')
        self.assert_untouched(borrower)
        for ends_loans in "--undo", "--role=submit":
            self.assertIn(f"job {borrower.id} is on a loan",
                          run("slotmem", "setup", ends_loans, check=False).stderr)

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
