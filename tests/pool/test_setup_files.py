"""What `slotmem setup` writes, refuses and takes back, with no HTCondor running."""

import json
import re
import resource
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from lib import slotmem
from lib.condor import CONFIG_DIR, Daemons
from lib.setup import (ALL, COLLECTD_DIR, HOOK, INCLUDE, RECORD, SHIPPED, TERMS,
                       differences, fresh_collectd, modes, setup, tree)
from lib.system import read, run, wait_for
from pool.case import THRESHOLD, NodeCase
from pool.test_doctor import findings

HTCONDOR = "23"
UNIT_DIR = Path("/etc/systemd/system/collectd.service.d")
ELSEWHERE = Path("/etc/site.d/collectd.conf")
CALLS = Path("/run/systemd/system/calls")
STRICT = ("--policy", "strict")


class FilesCase(NodeCase):
    def setUp(self):
        super().setUp()
        Daemons.configure()
        self.collectd = fresh_collectd()
        self.addCleanup(self.forget_setup)

    def forget_setup(self):
        for folder in RECORD.parent, TERMS.parent, UNIT_DIR:
            shutil.rmtree(folder, ignore_errors=True)
        HOOK.unlink(missing_ok=True)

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
        return done.stderr

    def restart(self):
        self.collectd.stop()
        slotmem.forget()
        self.launch(self.collectd)
        wait_for((slotmem.RUNTIME / "actions.json").exists, "the actions' state")


class Files(FilesCase):
    def test_it_adds_only_its_own_files_once_and_undo_leaves_no_trace(self):
        before = tree()
        self.assertRegex(setup(*ALL, "--dry-run"), f"(?s)Would write {TERMS}.*a preview")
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
        self.assertIn("The site's own alert", setup("--policy", "self-healing"))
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

    def test_the_mode_of_learning_stays_until_learn_is_undone(self):
        def in_force():
            return run("condor_config_val", "SLOTMEM_LEARN", "SLOTMEM_LEARN_DRY_RUN",
                       check=False).stdout.split()
        self.write(CONFIG_DIR / "45-role.conf", "DAEMON_LIST = MASTER,schedd\n")
        for words, cause in [(["--learn", "off"], "expects up or both"),
                             (["--learn", "up", "--undo"], "--undo --policy learn")]:
            self.assert_refused(words, cause, status=2)
        self.assertIn("learn (both): dry run", setup("--learn", "both"))
        self.assertEqual(in_force(), ["both", "true"])
        self.assertIn("learn (both): live", setup("--policy", "learn,elastic", "--live"))
        for again in (), ("--learn=Both", "--live"):
            self.assertIn("Nothing to change", setup(*again))
        self.assertEqual(in_force(), ["both"])
        setup("--undo", "--policy", "learn")
        self.assertEqual(in_force(), ["off"])
        setup("--policy", "learn", "--live")
        self.assertEqual(in_force(), ["up"])

    def test_a_sites_own_mode_of_learning_wins_and_is_named(self):
        site = CONFIG_DIR / "99-site.conf"
        self.write(CONFIG_DIR / "45-role.conf", "DAEMON_LIST = MASTER,schedd\n")
        self.write(site, "SLOTMEM_LEARN = both\n")
        self.assert_refused(["--learn", "up", "--live"], f"both in {site}, line 1 overrules")
        self.assertNotIn("overrules", setup("--learn", "both", "--live"))
        self.write(site, "SLOTMEM_LEARN = up\n")
        self.assertEqual(run("condor_config_val", "SLOTMEM_LEARN").stdout, "up\n")
        named = f"SLOTMEM_LEARN = up in {site}, line 1 overrules `setup --learn both`."
        self.assertIn(f"Warning: {named}", setup())
        self.assertIn(named, " ".join(findings("warning")))
        self.assert_refused(["--learn", "both", "--live"], named)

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

    def test_undo_opens_only_the_gate_that_self_healing_has_closed(self):
        setup("--policy", "self-healing", "--live")
        run("env", "SLOTMEM_ACTION=close", "slotmem", "gate", "close")
        run("slotmem", "gate", "close", "by the admin")
        self.assertIn("close of the gate is undone", setup("--undo"))
        self.assertIn("by the admin", run("slotmem", "gate", check=False).stdout)

    def test_a_policy_is_the_shipped_file_but_for_its_dry_run(self):
        setup(*STRICT, "--live")
        setup("--policy", "elastic")
        for name, value in ("strict", "false"), ("elastic", "true"):
            self.assertEqual(read(COLLECTD_DIR / f"slotmem-{name}.conf").partition("\n")[2],
                             read(SHIPPED / f"collectd/{name}.conf")
                             .replace("  DryRun true", f"  DryRun {value}"))

    def test_copies_are_named_and_left_alone(self):
        copies = {COLLECTD_DIR / "mine.conf": read(SHIPPED / "collectd/strict.conf")
                  .replace('  Policy "strict"\n', ""),
                  CONFIG_DIR / "99-node": read(SHIPPED / "condor/50-slotmem.conf"),
                  CONFIG_DIR / "99-queue": read(SHIPPED / "condor/50-slotmem-schedd.conf")}
        for path, text in copies.items():
            self.write(path, text)
        self.write(CONFIG_DIR / "99-settings", "SLOTMEM_STOP_GRACE = 5\n")
        said = setup("--policy", "strict,elastic", "--live")
        self.restart()
        warned = "\n".join(findings("warning"))
        for path, text in copies.items():
            self.assertRegex(said, f"Warning: {path} .*[Dd]elete")
            self.assertIn(f"setup: {path} ", warned)
            self.assertEqual(read(path), text)
        self.assertNotIn("99-settings", said)
        self.assertEqual((modes()["vacate"], modes()["requeue"]), ("dry", "live"))

    def test_the_record_of_version_0_2_opens_and_its_filter_goes(self):
        rule = COLLECTD_DIR / "slotmem-rrdtool.conf"
        aside = CONFIG_DIR / ".50-slotmem.conf.before-setup"
        self.write(rule, "LoadPlugin match_regex\n")
        self.write(aside, "# The site's copy.\n")
        self.write(RECORD, json.dumps({
            "format": 1, "execute": True, "submit": False, "policies": {"strict": {"live": True}},
            "actions": {"vacate": "strict"}, "dirs": {str(RECORD.parent): True},
            "files": {str(rule): True}, "set_aside": {f"{CONFIG_DIR}/50-slotmem.conf": True}}))
        self.assertRegex(setup(), f"(?s)Removed {rule}.*strict: live")
        self.assertFalse(rule.exists())
        self.assertIn(f"is kept as {aside}", setup("--undo"))
        self.assertEqual(read(aside), "# The site's copy.\n")


class Checks(FilesCase):
    def include_elsewhere(self, text):
        self.write(ELSEWHERE, text)
        self.collectd.configure(f'{INCLUDE}Include "{ELSEWHERE}"')

    def test_the_sites_alert_wins_from_any_file(self):
        self.include_elsewhere(slotmem.config(
            slotmem.alert("exceeded", 'Above "slot_ratio-used" 2')) + THRESHOLD)
        self.assertIn('''The site's own alert "exceeded" takes the place of strict's''',
                      setup(*STRICT))
        self.restart()
        self.assertEqual(modes(), {"vacate": "dry"})

    def test_a_fault_of_the_sites_own_is_named_as_such(self):
        for text, word in (("LoadPlugin no_such_plugin\n", "no_such_plugin"),
                           ("<Plugin cpu\n", str(ELSEWHERE)),
                           (slotmem.config(slotmem.alert("a", 'Above "no" 1')), 'not "no"'),
                           (slotmem.config("", slotmem.action("a", 'On "exceeded"')), "Exec")):
            with self.subTest(word):
                self.include_elsewhere(text)
                self.assert_refused(STRICT, "even without setup's changes", word,
                                    "Nothing has changed")
        self.assert_refused((*STRICT, "--dry-run"), "even without setup's changes")

    def test_a_change_that_collectd_would_refuse_is_not_made(self):
        setup("--policy", "strict,elastic")
        self.include_elsewhere(
            slotmem.config("", slotmem.action("mine", 'On "exceeded"', 'Exec "/bin/true"')))
        # Beside a policy that remains, an alert that has gone costs only its own action.
        self.assertIn('Warning: action "mine" is off: there is no alert "exceeded"',
                      setup("--undo", *STRICT))
        self.restart()
        self.assertIn('scripts: The action "mine" is off: there is no alert "exceeded".',
                      findings())
        self.assertIn("Mend that in collectd's config",
                      run("slotmem", "doctor", "--json", check=False).stdout)
        self.collectd.stop()
        setup(*STRICT)
        self.assert_refused(("--undo",), "with these changes", '"exceeded"')
        self.forget_setup()
        self.collectd = fresh_collectd()
        plugin = Path("/usr/lib/collectd/notify_slotmem.so")
        self.addCleanup(plugin.rename("/opt/plugin").rename, plugin)
        self.assert_refused(STRICT, "with these changes", "notify_slotmem")

    def test_a_file_of_its_own_that_collectd_refuses_is_mended(self):
        setup(*STRICT)
        (COLLECTD_DIR / "slotmem-strict.conf").write_text("LoadPlugin no_such_plugin\n")
        setup()
        self.restart()
        self.assertEqual(modes(), {"vacate": "dry"})

    def test_the_sites_chain_that_feeds_rrdtool_is_a_warning(self):
        self.collectd.configure(f'LoadPlugin rrdtool\n{INCLUDE}')
        self.launch(self.collectd)
        self.assertNotIn("rrdtool", " ".join(findings("warning")))
        self.write(COLLECTD_DIR / "site.conf",
                   'LoadPlugin match_regex\n<Chain "PostCache">\nTarget "write"\n</Chain>\n')
        self.collectd.restart()
        self.assertRegex(" ".join(findings("warning")), "site.conf lets .* reach rrdtool")

    def test_collectd_must_include_the_policies(self):
        self.collectd.configure(f'Include "{COLLECTD_DIR}/slotmem.conf"')
        self.assert_refused(STRICT, "would not read the policies")
        self.include_elsewhere(f'Include "{COLLECTD_DIR}/slotmem*.conf"\n')
        self.collectd.configure(f'Include "{ELSEWHERE}"')
        setup(*STRICT)
        self.write(COLLECTD_DIR / "slotmem-elastic.conf", "# The site's.\n")
        self.assert_refused(ALL, "slotmem-elastic.conf is the site's own")

    def test_the_check_starts_no_plugin_of_the_sites(self):
        """The port is taken, as by a collectd that runs."""
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.collectd.configure(
            'LoadPlugin load\nLoadPlugin write_prometheus\n<Plugin write_prometheus>\n'
            f'Host "127.0.0.1"\nPort "{taken.getsockname()[1]}"\n</Plugin>\n{INCLUDE}')
        setup(*STRICT, "--live")
        self.assertFalse((self.collectd.folder / "csv").exists())
        self.assertEqual([line for line in self.collectd.lines("[error]")
                          if "slotmem setup has checked" not in line], [])
        self.assertEqual(list(slotmem.RUNTIME.glob("*")), [])

    def test_a_missing_script_is_told_of_and_stops_nothing(self):
        script = Path(slotmem.VACATE)
        self.addCleanup(script.rename("/opt/vacate").rename, script)
        self.assertIn('Warning: action "vacate" is off', setup(*STRICT, "--live"))
        self.restart()
        self.assertRegex("\n".join(findings()), 'scripts: The action "vacate" is off')

    def test_what_htcondor_would_not_heed_is_taken_back(self):
        self.write(CONFIG_DIR / "99-site.conf", "STARTD.SLOT_TYPE_1_START = true\n")
        self.assert_refused(ALL, "STARTD.SLOT_TYPE_1_START", "99-site.conf, line 1")
        self.write(CONFIG_DIR / "99-site.conf", "if nonsense here\n")
        self.assert_refused(ALL, "cannot be read")


class Failures(FilesCase):
    def stand_in_for_systemctl(self, on_restart, bound=""):
        """collectd's upstream unit has the empty bound."""
        self.write(CALLS, "")
        self.addCleanup(shutil.rmtree, "/run/systemd", ignore_errors=True)
        self.write(Path("/usr/local/bin/systemctl"), f"""#!/bin/sh
            [ "$1" != show ] || exec echo CapabilityBoundingSet={bound}
            echo "$*" >>{CALLS}
            [ "$1" != restart ] || {{ {on_restart}; }}""")
        Path("/usr/local/bin/systemctl").chmod(0o755)

    def killed_at(self, size, *arguments):
        """The kernel ends setup in the middle of writing its first file of more than this size."""
        def limit():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        done = subprocess.run(["slotmem", "setup", *arguments], preexec_fn=limit,
                              capture_output=True, check=False)
        self.assertEqual(done.returncode, -signal.SIGXFSZ, done.stderr)

    def test_a_kill_in_each_write_leaves_whole_files_and_the_next_run_finishes(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        there = ("--root", root, "--role", "execute")
        setup(*ALL[:2], *there)
        old = tree(root)
        setup("--undo", "--policy", "elastic", *there)
        setup(*ALL, *there)
        new = tree(root)
        sizes = {len(text) - 1 for path, (_, text) in new.items() if text and old[path][1] != text}
        self.assertGreater(len(sizes), 3)
        for size in sizes:
            with self.subTest(size):
                setup(*ALL[:2], *there)
                self.killed_at(size, *ALL, *there)
                for path, found in tree(root).items():
                    if path.name[0] != "." and path.name != RECORD.name:
                        self.assertIn(found, (old[path], new[path]), path)
                setup(*ALL, *there)
                self.assertEqual(differences(new, root), [])
        setup("--undo", "--root", root)
        self.killed_at(len(new[root / TERMS.relative_to("/")][1]) - 1, *ALL, *there)
        setup("--undo", "--root", root)
        self.assertEqual(list(root.iterdir()), [])

    def test_a_run_that_is_killed_before_the_restart_is_finished_by_the_next(self):
        self.stand_in_for_systemctl("true")
        setup("--policy", "strict,elastic")
        self.stand_in_for_systemctl("until [ -s /run/pid ]; do sleep 0.1; done; "
                                    'kill -KILL "$(cat /run/pid)"')
        with subprocess.Popen(["slotmem", "setup", "--undo", *STRICT]) as process:
            self.write(Path("/run/pid"), str(process.pid))
            self.assertEqual(process.wait(), -signal.SIGKILL)
        self.assertIn("setup: A run of `slotmem setup` has not finished.", findings())
        self.stand_in_for_systemctl("true")
        self.assertNotIn("strict", setup())
        self.assertEqual(read(CALLS), "daemon-reload\nrestart collectd\n")
        self.assertIn("Nothing to change", setup())

    def test_a_unit_that_lacks_any_capability_gets_the_drop_in(self):
        names = " ".join(re.findall(r"(?m)^Capability\w+=(.*)",
                                    read(SHIPPED / "systemd/slotmem.conf"))).lower().split()
        for lacking in None, "cap_sys_ptrace", "cap_sys_resource", "cap_dac_override":
            self.stand_in_for_systemctl("true", " ".join({*names, "cap_net_raw"} - {lacking}))
            setup("--policy", "elastic")
            self.assertEqual((UNIT_DIR / "slotmem.conf").exists(), bool(lacking), lacking)
            setup("--undo")

    def test_a_write_that_fails_is_taken_back(self):
        setup(*STRICT)
        run("mount", "--bind", "-o", "ro", COLLECTD_DIR, COLLECTD_DIR)
        self.addCleanup(run, "umount", COLLECTD_DIR)
        self.assert_refused(ALL, "Read-only", "Nothing has changed")

    def test_a_restart_that_fails_is_taken_back(self):
        self.stand_in_for_systemctl(f"[ ! -e {COLLECTD_DIR}/slotmem-elastic.conf ]")
        self.assertIn("has been restarted", setup(*STRICT))
        self.assertIn("CAP_SYS_PTRACE", read(UNIT_DIR / "slotmem.conf"))
        setup(*STRICT)
        self.assertEqual(read(CALLS), "daemon-reload\nrestart collectd\n")
        said = self.assert_refused(ALL, "systemctl restart collectd", "The old files are back")
        self.assertNotIn("Nothing has changed", said)
        self.assertEqual(read(CALLS), "daemon-reload\nrestart collectd\n" * 3)

    def test_what_cannot_be_taken_back_is_said_and_finished_later(self):
        self.stand_in_for_systemctl(f"mount --bind -o ro {COLLECTD_DIR} {COLLECTD_DIR}; false")
        said = run("slotmem", "setup", *STRICT, check=False).stderr
        run("umount", COLLECTD_DIR)
        self.assertRegex(said, "(?s)cannot restore .*setup has not finished")
        self.assertNotIn("Nothing has changed", said)
        self.stand_in_for_systemctl("true")
        self.assertRegex(setup(), "(?s)has been restarted.*strict: dry run")
        self.assertTrue(TERMS.exists())

    def test_runs_at_once_all_take_effect(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for where in (), ("--root", root):
            runs = [subprocess.Popen(["slotmem", "setup", "--policy", name, *where],
                                     stdout=subprocess.DEVNULL)
                    for name in ("strict", "elastic", "self-healing")]
            self.assertEqual([each.wait() for each in runs], [0, 0, 0])
            self.assertRegex(setup(*where),
                             "Nothing to change.\nstrict: .*\nelastic: .*\nself-healing: ")
