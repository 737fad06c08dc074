"""An upgrade in place on a busy node, by the steps of CHANGELOG.md alone."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

from lib import elastic, release, slotmem
from lib.condor import CONFIG_DIR, DROP_IN
from lib.setup import ALL, COLLECTD_DIR, fresh_collectd, modes, setup
from lib.system import MIB, alive, pids, read, run, wait_for
from pool import interface
from pool.case import ALWAYS, Recorder
from pool.gatecase import GateCase
from pool.test_doctor import findings

SLOW = True

SCRIPTS = Path("/usr/libexec/slotmem")
DECISIONS = slotmem.JOURNAL.with_name("actions.jsonl")

# 40 MiB of leftovers stand for a shortage. Their owner is exempt, so the node goes on to drain.
SHORT = 'Above "node_bytes-leftover" "40M"'
SITE = slotmem.config(
    slotmem.alert("short", SHORT) + slotmem.alert("clogged", SHORT),
    slotmem.action("drain", 'On "clogged"', 'After "reap" 1', f'Exec "{SCRIPTS}/drain"',
                   f'ExecOnClear "{SCRIPTS}/undrain"') + 'ExemptOwner "bob"\n')
NOBODY_EXEMPT = {**os.environ, "SLOTMEM_EXEMPT_OWNERS": "", "SLOTMEM_EXEMPT_SLOTS": ""}
REPEATED = ("again", "pause", "reap", "sweep")
# CHANGELOG.md names these.
REMOVED = re.compile(r"SlotmemGrant|/actions_\w+-(sweep|tidy|grant|grow) ")


def answer(*words, **options):
    done = run("slotmem", *words, "--json", check=False, **options)
    assert done.stdout, f"slotmem {words} exited with {done.returncode}: {done.stderr}"
    return json.loads(done.stdout)


def lines(journal):
    return [json.loads(line) for line in read(journal).split("\n")[:-1]]


def segment_sizes():
    return sorted(int(row.split()[3]) // MIB for row in read("/proc/sysvipc/shm").splitlines()[1:])


def follower():
    """The process of `classad --follow`, and whether its program has been replaced since."""
    def find():
        for pid in pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow"):
            with contextlib.suppress(FileNotFoundError):  # A reconfig may have just ended it.
                return pid, os.readlink(f"/proc/{pid}/exe").endswith("(deleted)")
    return wait_for(find, "classad")


def assert_gone(collectd, *actions):
    """These actions lent in the release. The log says that they are off, and doctor what to do."""
    for name in actions:
        collectd.wait_line(rf'^\[error\] .*action "{name}" is off')
        collectd.wait_value(f"node/actions_off-{name}", 1)

    def named():
        found = [re.search('the action "(.*?)"', each["finding"])[1]
                 for each in answer("doctor")["findings"] if each["result"] == "fault"
                 and re.search("`slotmem setup`.*`Lend true`", each["remedy"])]
        assert sorted(found) == sorted(actions), found
        return True
    wait_for(named, "doctor to name the step", every=1)


class UpgradeCase(GateCase):
    """A subclass says how the release was configured, and what the upgrade's steps are then."""

    DROP_IN = False
    CONFIG = elastic.SITE
    RELEASE = release.RELEASED

    def setUp(self):
        release.require(self.RELEASE)
        release.install_released(self.RELEASE)
        self.addCleanup(release.upgrade, self.RELEASE)
        super().setUp()

    def environment(self, job):
        self.wait_identified(job)
        ad = job.slot_ad()
        return {**os.environ, "SLOTMEM_SLOT": ad["Name"],
                "SLOTMEM_GLOBAL_JOB_ID": ad["GlobalJobId"]}

    def decisions(self):
        return [(line["action"] + " undone" * line.get("on_clear", False), line.get("job"))
                for line in lines(DECISIONS) if line["outcome"] == "done"]

    def wait_done(self, action, job=None):
        wait_for(lambda: (action, job and job.id) in self.decisions(), f"{action} to be done")

    def stage(self):
        """Leaves jobs, leftovers, a loan, a closed gate, a drain and a pause under the release."""
        self.once, self.again = Recorder(), Recorder()
        recording = slotmem.config(
            slotmem.alert("over", 'Above "slot_ratio-used" 1.0'),
            slotmem.action("once", 'On "over"', self.once.exec)
            + slotmem.action("again", 'On "over"', self.again.exec, "Repeat 3"))
        collectd = fresh_collectd()
        self.configure_release(recording)
        self.launch(collectd)
        self.borrower = self.pool.submit("touch 150 report @ready wait @end", 128)
        self.shrunk = self.pool.submit("touch 80 wait @go free touch 20 report @ready wait @end")
        self.held = self.pool.submit("touch 10 report @ready hold")
        self.culprit = self.pool.submit(
            "detach touch 30 report @left hold -- sysv-keep 20 wait @end", owner="bob")
        for job, mib in (self.borrower, 150), (self.shrunk, 80), (self.culprit, 50):
            self.wait_identified(job)
            self.wait_used(job, mib)
        self.held_slot = self.wait_identified(self.held)
        self.shrunk.mailbox.send("go")
        self.wait_used(self.shrunk, 20)
        self.leftover = self.culprit.mailbox.wait("left").pid
        self.suspect = self.login(
            "alice", "touch 12", env={"_CONDOR_SCRATCH_DIR": "/var/lib/condor/execute/dir_9"}).pid
        for action, job in ("grant", None), ("grow", self.borrower), ("once", self.borrower):
            self.wait_done(action, job)
        self.again.wait()
        self.culprit.mailbox.send("end")
        self.wait_done("drain")
        self.wait_mib("node/node_bytes-suspect", 12)
        wait_for(lambda: lines(slotmem.JOURNAL), "the ended job's line")
        run("slotmem", "gate", "close", "new DIMMs")
        run("slotmem", "pause", "2h")
        self.collectd.wait_samples(2)

    def documents(self):
        """All that other programs read of slotmem."""
        ads = run("slotmem", "classad").stdout
        return {
            "values": {name: self.collectd.value(name) for name in self.collectd.names()},
            "status": answer("status", "--processes"),
            "status for a user": answer("status", user="bob"),
            "explain": answer("explain", self.borrower.id),
            "fit": answer("fit", "500"), "report": answer("report"), "history": answer("history"),
            "doctor": answer("doctor"), "gate": answer("gate"),
            "reap": answer("reap", "--dry-run", env=NOBODY_EXEMPT),
            "snapshot": json.loads(read(slotmem.RUNTIME / "snapshot.json")),
            "classad": dict.fromkeys(re.findall(r"^(\w+) =", ads, re.MULTILINE)),
            "slot ads": {ad["Name"]: {key: ad[key] for key in ad if key.startswith("Slotmem")}
                         for ad in self.pool.slot_ads() if ad["Name"].startswith(
                             ("slot1@", f"{self.borrower.slot()}@"))}}

    def assert_names_kept(self, old):
        def kept():
            new = self.documents()
            checks = [{finding["check"] for finding in each["doctor"]["findings"]}
                      for each in (old, new)]
            missing = [name for name in interface.lost(old, new) + sorted(checks[0] - checks[1])
                       if not REMOVED.search(name)]
            assert not missing, missing
            return True
        wait_for(kept, "every released name", every=2)

    def assert_node_as_staged(self):
        status = answer("status", "--processes")
        self.assertEqual(
            sorted((found["kind"], found["job"], found["owner"]) for found in status["leftovers"]
                   if found["proven"]),
            [("processes", self.culprit.id, "bob"), ("sysv", self.culprit.id, "bob")])
        self.assertEqual([process["pid"] for found in status["leftovers"]
                          if not found["proven"] for process in found["processes"]], [self.suspect])
        self.assertRegex(run("slotmem", "reap", "--dry-run", env=NOBODY_EXEMPT).stdout,
                         rf"job {self.culprit.id} of bob: would free (49|5\d)")
        self.assert_mib(answer("explain", self.shrunk.id)["peak_bytes"], 80)
        self.assertTrue(answer("history")["paused"])
        self.assertEqual(run("slotmem", "gate", check=False).returncode, 3)
        self.assertRegex(self.pool.drain_reason(), "^slotmem: ")
        self.wait_fresh_ad()
        self.wait_ad("!SlotmemHealthy && SlotmemBorrowed == 128 && SlotmemLeftover >= 49")
        self.wait_ad("SlotmemPeak >= 79 && SlotmemUsed < 30", self.shrunk.slot())

    def wait_fresh_ad(self):
        """Attributes linger, so only a later sample's show that they still come."""
        self.wait_ad(f'SlotmemState == "measuring" && SlotmemUpdated > {self.ask("time()")}')

    def upgrade_a_busy_node(self):
        self.stage()
        self.assert_node_as_staged()
        old = self.documents()
        old_jobs, old_decisions = lines(slotmem.JOURNAL), lines(DECISIONS)
        old_runs = len(self.again.runs())
        old_follower, _ = follower()

        release.upgrade(self.RELEASE)
        with self.subTest("the new command beside the old collectd and the old classad"):
            self.assert_node_as_staged()
            run("slotmem", "pause", "3h")
            history = run(self.RELEASE / "usr/bin/slotmem", "history", "--json").stdout
            self.assertAlmostEqual(json.loads(history)["paused_until"],
                                   old["history"]["paused_until"] + 3600, delta=900)
            run(SCRIPTS / "requeue", env=self.environment(self.held))
            self.assertIn("slotmem: the job used", elastic.wait_held(self.held))
            run("condor_rm", self.held.id, user="alice")
            # What was the held job's goes with it.
            old["values"] = {name: value for name, value in old["values"].items()
                             if not name.startswith(self.held_slot)}

        self.collectd.restart()
        self.collectd.wait_samples(3)
        with self.subTest("the new collectd beside the old classad"):
            self.assertEqual(follower(), (old_follower, True))
            self.assert_node_as_staged()
            assert_gone(self.collectd, "grant", "grow")

        self.upgrade_config()
        self.collectd.restart()
        wait_for(lambda: not alive(old_follower) and not follower()[1], "the new classad")
        with self.subTest("all new"):
            self.assert_node_as_staged()
            self.assert_names_kept(old)
            assert_gone(self.collectd)
            shown = answer("history")["decisions"]
            self.assertEqual([line for line in old_decisions if line not in shown], [])

        run("slotmem", "resume")
        wait_for(lambda: answer("status")["lending"] == "to jobs that have no limit", "lending")
        with self.subTest("a script's environment"):
            before, after = self.again.wait(), self.again.wait(old_runs + 2)
            self.assertEqual(*({name: bool(text) if re.search("BYTES|REASON", name) else text
                                for name, text in each.items() if name in before}
                               for each in (before, after)))

        with self.subTest("the leftovers are reaped, and what their alert began is undone"):
            run(SCRIPTS / "reap", env=NOBODY_EXEMPT)
            self.assertEqual((alive(self.leftover), segment_sizes()), (False, []))
            self.assertTrue(alive(self.suspect))
            self.wait_done("drain undone")
            self.wait_done("close undone")
            self.assertIsNone(self.pool.drain_reason())
            self.assertIn("new DIMMs", run("slotmem", "gate", check=False).stdout)
            run("slotmem", "gate", "open")
            self.running("touch 1")

        with self.subTest("no action ran twice, and no job was disturbed"):
            done = [each for each in self.decisions() if each[0] not in REPEATED]
            self.assertEqual(sorted(done, key=str), sorted(set(done), key=str))
            self.assertEqual(len(self.once.runs()), 1)
            for job in self.borrower, self.shrunk:
                self.assert_untouched(job)

        with self.subTest("the journals go on with the same keys"):
            self.shrunk.mailbox.send("end")
            line, = wait_for(lambda: [line for line in lines(slotmem.JOURNAL)
                                      if line["job"] == self.shrunk.id], "the job's line")
            self.assert_mib(line["peak_bytes"], 80)
            self.assertEqual(lines(slotmem.JOURNAL)[:len(old_jobs)], old_jobs)
            self.assertEqual(interface.lost(old_jobs[0], line), [])
            # Each kind of decision has other evidence, so like is compared with like.
            for action in "again", "close", "pause":
                first, *_, last = (line for line in lines(DECISIONS)
                                   if (line["action"], line["outcome"]) == (action, "done"))
                self.assertIn(first, old_decisions)
                self.assertNotIn(last, old_decisions)
                self.assertEqual(interface.lost(first, last), [])


class FromSetup(UpgradeCase):
    """The release's `setup` has made three policies live, beside the site's own overrides."""

    def configure_release(self, more):
        (COLLECTD_DIR / "site.conf").write_text(SITE + more)
        setup(*ALL)

    def upgrade_config(self):
        setup()

    def test_an_upgrade_in_place_keeps_every_name_and_all_that_is_under_way(self):
        self.upgrade_a_busy_node()
        self.assertEqual(set(modes().values()), {"live"})
        self.assertIn("Nothing to change.", setup("--dry-run"))
        wait_for(lambda: run("slotmem", "doctor"), "doctor to find no fault", every=1)

    def test_a_sites_own_actions_that_lent_are_off_and_all_else_goes_on(self):
        recorder = Recorder()
        own = COLLECTD_DIR / "site.conf"
        collectd = fresh_collectd()
        setup("--policy", "elastic", "--live")
        own.write_text(slotmem.config(ALWAYS, "".join(
            slotmem.action(name, f'On "{alert}"', command) for name, alert, command in (
                ("early", "always", f'Exec "{SCRIPTS}/grow" "--at-start"'),
                ("ample", "roomy", 'Exec "/bin/true"'),
                ("warn", "nearly-full", 'Exec "/bin/true"')))
            + slotmem.action("note", 'On "always"', recorder.exec, "Repeat 1")))
        self.launch(collectd)
        self.wait_done("early")

        release.upgrade()
        collectd.restart()
        assert_gone(collectd, "grant", "grow", "early")
        said = setup()
        for name in "early", "ample", "warn":
            self.assertIn(f'Warning: action "{name}" is off', said)
        collectd.restart()
        assert_gone(collectd, "early", "ample", "warn")
        self.assertIn(f'the action "warn", in {own}.', " ".join(findings()))
        recorder.wait(len(recorder.runs()) + 1)
        self.wait_done("lend", self.running("touch 150", 128))

        own.unlink()
        collectd.restart()
        wait_for(lambda: run("slotmem", "doctor"), "doctor to find no fault", every=1)


class FromCopies(UpgradeCase):
    """The release before that had no `setup`: its admin copied files, and edited the copies."""

    LONG = True
    RELEASE = release.EARLIER
    EDITS = {'Below "node_bytes-headroom" "200M"': SHORT, "ClearFor 30": "ClearFor 1",
             'After "reap" "10m"': 'After "reap" 1', '"--max-share" "10%"': "",
             '/reap"': '/reap" "--spare" "bob"', "DryRun true": "DryRun false"}

    def configure_release(self, more):
        self.addCleanup(run, "condor_reconfig")
        for path in DROP_IN.parent.glob("*.conf"):
            self.addCleanup(Path(shutil.copy(path, CONFIG_DIR)).unlink, missing_ok=True)
        run("condor_reconfig")
        text = "".join(read(f"/usr/share/slotmem/collectd/{name}.conf")
                       for name in ("elastic", "self-healing"))
        for shipped, own in self.EDITS.items():
            text = text.replace(shipped, own)
        (COLLECTD_DIR / "site.conf").write_text(text + more)

    def upgrade_config(self):
        (CONFIG_DIR / "55-slotmem-grant.conf").unlink()
        own = COLLECTD_DIR / "site.conf"
        text = re.sub(r'(?s)<Action "grant">.*?</Action>', "Lend true", read(own))
        own.write_text(re.sub(r'(?s)<(Action|Alert) "(grow|roomy|nearly-full)">.*?</\1>', "", text))
        for name in "50-slotmem.conf", "50-slotmem-schedd.conf":
            shutil.copy(DROP_IN.with_name(name), CONFIG_DIR)
        run("condor_reconfig")

    def test_an_upgrade_in_place_keeps_every_name_and_all_that_is_under_way(self):
        self.upgrade_a_busy_node()

    def test_another_users_process_in_an_ended_jobs_mounts_stays_a_suspect(self):
        """The release itself took it for leftover once collectd had restarted."""
        self.start()
        job = self.pool.submit("touch 5 report @ready wait @end")
        self.wait_identified(job)
        visitor = self.login(None, "touch 40", wrapper=(
            "nsenter", "-m", "-t", str(job.mailbox.wait().pid),
            "setpriv", "--reuid=bob", "--regid=bob", "--clear-groups"))
        self.wait_mib("node/node_bytes-suspect", 40)
        job.mailbox.send("end")
        wait_for(slotmem.JOURNAL.exists, "the job's end")
        for step in lambda: release.upgrade(self.RELEASE), self.collectd.restart:
            self.collectd.wait_samples(8)
            step()
            self.assertIn("no proven leftover", run(SCRIPTS / "reap").stdout)
        self.collectd.wait_samples(8)
        self.wait_mib("node/node_bytes-suspect", 40)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.assertTrue(alive(visitor.pid))
