"""What `slotmem setup` writes, refuses and takes back, with no HTCondor running."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from lib import prometheus, slotmem
from lib.condor import CONFIG_DIR, Daemons
from lib.setup import (ALL, COLLECTD_DIR, COLLECTD_FILE, HOOK, INCLUDE, TERMS, differences,
                       fresh_collectd, modes, setup, tree)
from lib.system import read, run, wait_for
from pool.case import THRESHOLD, NodeCase

HTCONDOR = "23"
UNIT_DIR = Path("/etc/systemd/system/collectd.service.d")
SHIPPED = Path("/usr/share/slotmem")


class Files(NodeCase):
    def setUp(self):
        super().setUp()
        Daemons.configure()
        self.collectd = fresh_collectd()
        self.addCleanup(setup, "--undo")

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.addCleanup(path.unlink, missing_ok=True)

    def assert_refused(self, arguments, *words, status=1):
        before = tree()
        done = run("slotmem", "setup", *arguments, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
        self.assertEqual(differences(before), [])

    def restart(self):
        self.collectd.stop()
        slotmem.forget()
        self.launch(self.collectd)
        wait_for((slotmem.RUNTIME / "actions.json").exists, "the actions' state")

    def test_it_adds_only_its_own_files_once_and_undo_leaves_no_trace(self):
        before = tree()
        self.assertIn(f"Would write {TERMS}", setup(*ALL, "--dry-run"))
        self.assertEqual(differences(before), [])
        said = run("sh", "-c", 'umask 077; exec slotmem setup "$@"', "-", *ALL).stdout
        self.assertIn("Restart collectd", said)
        self.assertEqual([path for path in differences(before) if Path(path) in before], [])
        self.assertIn("MemoryMin", read(UNIT_DIR / "slotmem-memory.conf"))
        self.assertIn("Slotmem", run("condor_config_val", "START", user="alice").stdout)
        written = TERMS.stat().st_ino
        for again in ALL, (), ("--policy", " Elastic, strict", "--policy=self-healing", "--live"):
            self.assertIn("Nothing to change", setup(*again))
        self.assertEqual(TERMS.stat().st_ino, written)
        self.assertIn(f"Would remove {HOOK}", setup("--undo", "--dry-run"))
        setup("--undo")
        self.assertEqual(differences(before), [])
        self.assertIn("Nothing to change", setup("--undo"))

    def test_each_policy_is_live_or_not_by_itself(self):
        setup("--policy", "strict", "--live")
        said = setup("--policy", "self-healing,watch-only,elastic")
        self.assertRegex(said, "strict: live\nelastic: dry run.*\nself-healing: dry run")
        self.restart()
        self.assertEqual([name for name, mode in modes().items() if mode == "live"], ["vacate"])
        self.assertEqual(modes()["close"], "dry")
        self.assertEqual(run("condor_config_val", "SLOTMEM_DRY_RUN").stdout, "true\n")
        setup("--undo", "--policy", "strict")
        setup("--policy", "elastic", "--live")
        self.restart()
        self.assertNotIn("vacate", modes())
        self.assertEqual((modes()["requeue"], modes()["close"]), ("live", "dry"))
        self.assertIn("Not defined",
                      run("condor_config_val", "SLOTMEM_DRY_RUN", check=False).stderr)

    def test_a_dry_policy_runs_no_script_beside_a_live_one(self):
        self.write(COLLECTD_DIR / "site.conf", slotmem.config(
            slotmem.alert("short", 'Above "node_bytes-total" 1'),
            slotmem.action("note", 'On "short"', 'Exec "/bin/true"')))
        self.assertIn("keeps the site's own", setup("--policy", "self-healing"))
        self.restart()
        self.collectd.wait_line('action "close" .*dry run')
        self.collectd.wait_line('action "note" .*: done')
        self.assertIn("the gate is open\n", run("slotmem", "gate").stdout)

    def test_an_access_point_gets_only_the_schedds_part(self):
        self.write(CONFIG_DIR / "45-role.conf", "DAEMON_LIST = MASTER,schedd\n")
        before = tree()
        setup("--policy", "elastic,learn", "--live")
        self.assertEqual([path for path in differences(before) if "collectd" in path], [])
        self.assertEqual(run("condor_config_val", "SLOTMEM_LEARN", "START").stdout.split(),
                         ["up", "True"])
        self.write(CONFIG_DIR / "99-site.conf", "SLOTMEM_LEARN = both\n")
        self.assertEqual(run("condor_config_val", "SLOTMEM_LEARN").stdout, "both\n")
        setup("--policy", "learn")
        self.assertEqual(run("condor_config_val", "SLOTMEM_LEARN_DRY_RUN").stdout, "true\n")
        setup("--undo", "--policy", "learn")
        self.assertEqual(run("condor_config_val", "SLOTMEM_LEARN").stdout, "off\n")

    def test_root_gets_the_same_files_and_the_machine_none(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.chown(root, "alice")
        before = tree()
        run("slotmem", "setup", *ALL, "--root", root, user="alice")
        self.assertEqual(differences(before), [])
        setup(*ALL)
        staged = list(root.rglob("*.conf"))
        self.assertEqual(len(staged), 6)
        for path in staged:
            self.assertEqual(read(path), read(f"/{path.relative_to(root)}"))
        setup("--undo", "--root", root)
        self.assertEqual(list(root.iterdir()), [])
        (root / "etc/collectd.d").mkdir(parents=True)
        self.assertIn("access point", setup(*ALL, "--root", root, "--role", "execute"))
        self.assertTrue((root / "etc/collectd.d/slotmem-strict.conf").exists())

    def test_wrong_words_are_named(self):
        for arguments, word in (((), "--policy expects"), (("--policy", "elastik"), '"elastic"?'),
                                (("--policy", ""), "unknown policy"), (("--live",), "needs"),
                                (("--undo", "--live"), "exclude"),
                                ((*ALL, "--root", ""), "--root"),
                                ((*ALL, "--role", "worker"), "execute submit")):
            self.assert_refused(arguments, word, status=2)
        self.assertIn("as root", run("slotmem", "setup", *ALL, user="alice", check=False).stderr)

    def test_a_threshold_on_slotmems_values_is_not_taken_for_its_config(self):
        other = '<Plugin "df">\n<Type "percent">\nWarningMax 99\n</Type>\n</Plugin>\n'
        self.write(COLLECTD_DIR / "site.conf", THRESHOLD.replace("  <Plugin ", other + "<Plugin "))
        self.assertIn("strict: dry run", setup("--policy", "strict"))
        self.restart()

    def test_what_collectd_would_refuse_changes_nothing(self):
        setup("--policy", "strict")
        self.write(COLLECTD_DIR / "site.conf", slotmem.config(slotmem.alert("a", 'Above "no" 1')))
        self.assert_refused(ALL, "collectd -T", 'not "no"', "Nothing has changed")
        (COLLECTD_DIR / "site.conf").unlink()
        self.write(COLLECTD_DIR / "slotmem-elastic.conf", "# The site's.\n")
        self.assert_refused(ALL, "slotmem-elastic.conf is the site's own")
        COLLECTD_FILE.write_text("LoadPlugin cpu\n")
        self.assert_refused(ALL, "Include")

    def test_what_htcondor_would_not_heed_is_taken_back(self):
        self.write(CONFIG_DIR / "99-site.conf", "STARTD.SLOT_TYPE_1_START = true\n")
        self.assert_refused(ALL, "STARTD.SLOT_TYPE_1_START", "99-site.conf, line 1")
        self.write(CONFIG_DIR / "99-site.conf", "if nonsense here\n")
        self.assert_refused(ALL, "cannot be read")

    def test_a_write_that_fails_is_taken_back(self):
        TERMS.parent.mkdir()
        self.addCleanup(TERMS.parent.rmdir)
        run("mount", "-t", "tmpfs", "-o", "ro", "tmpfs", TERMS.parent)
        self.addCleanup(run, "umount", TERMS.parent)
        self.assert_refused(ALL, "Read-only")

    def test_a_restart_that_fails_is_taken_back(self):
        """A script stands in for systemctl, with the empty bound of collectd's upstream unit."""
        calls = Path("/run/systemd/system/calls")
        self.write(calls, "")
        self.addCleanup(shutil.rmtree, "/run/systemd")
        self.write(Path("/usr/local/bin/systemctl"), f"""#!/bin/sh
            [ "$1" != show ] || exec echo CapabilityBoundingSet=
            echo "$*" >>{calls}
            [ "$1" != restart ] || [ ! -e {COLLECTD_DIR}/slotmem-elastic.conf ]""")
        Path("/usr/local/bin/systemctl").chmod(0o755)
        self.assertIn("has been restarted", setup("--policy", "strict"))
        self.assertIn("CAP_SYS_PTRACE", read(UNIT_DIR / "slotmem.conf"))
        setup("--policy", "strict")
        self.assertEqual(read(calls), "daemon-reload\nrestart collectd\n")
        self.assert_refused(ALL, "systemctl restart collectd")
        self.assertEqual(read(calls), "daemon-reload\nrestart collectd\n" * 3)

    def test_copies_are_set_aside_and_a_changed_one_stays_in_force(self):
        healing = read(SHIPPED / "collectd/self-healing.conf").replace("Run true", "Run false")
        self.write(COLLECTD_DIR / "slotmem.conf", healing.replace("\n", "\r\n"))
        changed = read(SHIPPED / "collectd/strict.conf").replace("MaxPerHour 60", 'ExemptOwner "a"')
        self.write(COLLECTD_DIR / "strict.conf", changed)
        self.write(CONFIG_DIR / "99-slotmem.conf", read(SHIPPED / "condor/50-slotmem.conf"))
        before = tree()
        said = setup("--policy", "strict,elastic", "--live")
        self.assertIn("self-healing: live", said)
        self.assertIn("Set aside /etc/condor/config.d/99-slotmem.conf", said)
        self.assertIn(f'own <Action "vacate">, from {COLLECTD_DIR}/strict.conf', said)
        self.assertEqual(read(COLLECTD_DIR / "strict.conf"), changed)
        self.restart()
        self.assertEqual((modes()["vacate"], modes()["close"]), ("dry", "live"))
        setup("--undo")
        self.assertEqual(differences(before), [])

    def test_only_the_files_that_collectd_includes_count(self):
        live = read(SHIPPED / "collectd/strict.conf").replace("DryRun true", "DryRun false")
        self.write(COLLECTD_DIR / "strict.conf", live)
        COLLECTD_FILE.write_text(f'Include "{COLLECTD_DIR}/strict.conf"\n')
        self.assert_refused(ALL, "would not read the policies")
        for include in (f'Include "{COLLECTD_DIR}/slotmem*.conf"\n',
                        INCLUDE.replace("*.conf", "slotmem*")):
            COLLECTD_FILE.write_text(include)
            self.assertNotIn("strict", setup("--policy", "watch-only", "--dry-run"))
        COLLECTD_FILE.write_text(f'Include "{COLLECTD_DIR}/"\n')
        self.assertIn("strict: live", setup("--policy", "watch-only", "--dry-run"))

    def test_a_changed_copy_of_setups_own_file_is_the_sites(self):
        setup("--policy", "strict")
        self.write(COLLECTD_DIR / "site.conf", read(COLLECTD_DIR / "slotmem-strict.conf")
                   .replace("MaxPerHour 60", "MaxPerHour 6"))
        self.assertIn('keeps the site\'s own <Action "vacate">', setup())
        self.restart()

    def test_the_filter_names_each_writer_in_full(self):
        COLLECTD_FILE.write_text('LoadPlugin rrdtool\n<Plugin write_graphite>\n<Node "lab network">'
                                 "\n</Node>\n</Plugin>\nLoadPlugin network\n" + INCLUDE)
        setup("--policy", "watch-only")
        self.assertRegex(read(COLLECTD_DIR / "slotmem-rrdtool.conf"),
                         r'Plugin "write_graphite/lab network"\s+Plugin "network"')

    def test_slots_series_reach_every_writer_but_rrdtool(self):
        """This root cannot load rrdtool, so csv takes its place once the filter is written."""
        COLLECTD_FILE.write_text("LoadPlugin rrdtool\n" + prometheus.CONFIG + INCLUDE)
        setup("--policy", "watch-only")
        self.collectd.configure(prometheus.CONFIG + INCLUDE)
        self.launch(self.collectd)
        for name in "slot9/slot_bytes-used", "node/node_bytes-last":
            self.collectd.command(f"PUTVAL {self.collectd.host}/slotmem-{name} interval=600 N:1")
        wait_for(lambda: self.collectd.history("node/node_bytes-last"), "the last value's file")
        self.assertEqual([name for name in self.collectd.names_ever() if "slot9" in name], [])
        self.assertIn("slot9", [labels.get("slotmem") for _, labels, _ in prometheus.scrape()])
        self.collectd.configure("LoadPlugin rrdtool\nLoadPlugin amqp\n"
                                f'Include "{COLLECTD_DIR}/*.conf"')
        self.assertIn("rrdtool still gets", setup())
        self.assertFalse((COLLECTD_DIR / "slotmem-rrdtool.conf").exists())

    def test_two_runs_at_once_both_take_effect(self):
        runs = [subprocess.Popen(["slotmem", "setup", "--policy", name], stdout=subprocess.DEVNULL)
                for name in ("strict", "elastic")]
        self.assertEqual([each.wait() for each in runs], [0, 0])
        self.assertRegex(setup(), "Nothing to change.\nstrict: .*\nelastic: ")
