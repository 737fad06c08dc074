"""`doctor` names each broken link of a policy, and a node that was set up by hand moves."""

import os
import re
from pathlib import Path

from lib import release, slotmem
from lib.condor import CONFIG_DIR
from lib.setup import ALL, COLLECTD_DIR, HOOK, TERMS, differences, modes, setup, tree
from lib.system import read, run, wait_for
from pool.setupcase import ELSEWHERE, LOCAL, SetupCase
from pool.test_doctor import checks, findings

HTCONDOR = "23"


class LinksCase(SetupCase):
    def setUp(self):
        super().setUp()
        setup(*ALL)
        self.collectd.start()
        self.wait_clean()

    def mend(self):
        setup()
        run("condor_reconfig")
        self.wait_clean()


class Links(LinksCase):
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
        self.wait_named('The action "close" is off', str(script))

        self.collectd.stop()
        self.wait_named("collectd does not run")

    def test_each_link_in_htcondor(self):
        HOOK.unlink()
        self.wait_named(f"{HOOK} is missing")
        run("condor_reconfig")
        self.wait_named("policy:", "has not read slotmem's terms")
        self.wait_named("schedd:", "stays held")
        self.mend()

        self.write(TERMS.parent / "zzzzz", "WANT_HOLD = false\nSLOTMEM_DRY_RUN = true\n")
        run("condor_reconfig")
        self.wait_named("policy: WANT_HOLD ", "zzzzz, line 1")
        self.wait_named("schedd: Resizing is set up as live")
        (TERMS.parent / "zzzzz").unlink()

        self.write(LOCAL, f"LOCAL_CONFIG_DIR = {ELSEWHERE.parent}\n")
        self.write(ELSEWHERE, "START = true\n")
        run("condor_reconfig")
        self.wait_named("policy:", f"{LOCAL}, line 1")
        self.mend()


class SlowLinks(LinksCase):
    """Before it names one of these, doctor waits for a daemon that might yet come up."""

    LONG = True

    def test_a_cron_job_that_cannot_read_the_figures(self):
        slotmem.RUNTIME.chmod(0o700)
        self.addCleanup(slotmem.RUNTIME.chmod, 0o755)
        self.wait_named("The machine ad gets no figures")

    def test_a_node_sees_that_its_jobs_schedd_lacks_its_part(self):
        setup(*ALL, "--role", "execute")
        self.wait_named("schedd:", "lacks 50-slotmem-schedd.conf")
        self.running("touch 1")
        self.wait_named("The schedd node1.slotmem.test does not resize jobs")
        self.mend()
        self.assertIn("schedd: Jobs from node1.slotmem.test are resized and released.",
                      findings("ok"))

    def test_each_link_of_learning(self):
        setup("--policy", "learn", "--live")
        wait_for(lambda: "schedd: learn is live: SLOTMEM_LEARN = up." in findings("ok"),
                 "the learner", every=1)
        setup("--learn", "both", "--live")
        wait_for(lambda: "schedd: learn is live: SLOTMEM_LEARN = both." in findings("ok"),
                 "the new mode", every=1)
        self.write(TERMS.parent / "zzzzz", "SLOTMEM_LEARN = off\n")
        run("condor_reconfig")
        self.wait_named("learn is set up as live", "SLOTMEM_LEARN = off")
        self.write(TERMS.parent / "zzzzz",
                   "DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n")
        run("condor_reconfig")
        self.wait_named("DAEMON_LIST", "zzzzz")


class ByHand(SetupCase):
    LONG = True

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
        copies = re.findall(r"Warning: (/\S+)", said)
        self.assertEqual(len(copies), 3, said)
        self.collectd.restart()
        wait_for(lambda: [modes().get(name) for name in ("vacate", "requeue", "close")]
                 == ["live"] * 3, "the copy's actions beside setup's")
        setup("--undo")
        self.assertEqual(differences(before), [])

        setup(*ALL)
        for path in copies:
            os.unlink(path)
        run("condor_reconfig")
        self.collectd.restart()
        self.wait_clean()
        self.assertEqual([modes()[name] for name in ("vacate", "requeue", "close")], ["live"] * 3)
        self.assertNotIn("setup", checks("warning"))
        self.running("touch 1")
        self.assert_untouched(job)
