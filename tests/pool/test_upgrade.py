"""An upgrade in place from the release, on a busy node whose config stays as it was copied."""

import json
import os
import re
import shutil
from pathlib import Path

from lib import elastic, learning, release, slotmem
from lib.collectd import Collectd
from lib.condor import CONFIG_DIR
from lib.policies import policy
from lib.system import MIB, alive, pids, read, run, wait_for
from pool import interface
from pool.case import Recorder
from pool.gatecase import GateCase

SLOW = True

SCRIPTS = Path("/usr/libexec/slotmem")
DECISIONS = slotmem.JOURNAL.with_name("actions.jsonl")

# The machine's memory is not ours to fill, so 40 MiB of leftovers stand for a shortage. The
# policy's own reap spares them, so that it goes on to drain.
HEALING = {'Below "node_bytes-headroom" "200M"': 'Above "node_bytes-leftover" "40M"',
           "ClearFor 30": "ClearFor 1", 'After "reap" "10m"': 'After "reap" 1',
           'Repeat "1m"': "", '"--max-share" "10%"': "", '/reap"': '/reap" "--spare" "alice"',
           'For "5m"': 'For "1d"'}


def answer(*words, user=None):
    done = run("slotmem", *words, "--json", user=user, check=False)
    assert done.stdout, f"slotmem {words} exited with {done.returncode}: {done.stderr}"
    return json.loads(done.stdout)


def lines(journal):
    return [json.loads(line) for line in read(journal).split("\n")[:-1]]


def segment_sizes():
    return sorted(int(row.split()[3]) // MIB for row in read("/proc/sysvipc/shm").splitlines()[1:])


def follower():
    """The process of `classad --follow`, and whether its program has been replaced since."""
    pid = wait_for(lambda: pids("-o", "-f", "^/usr/bin/slotmem classad .*--follow"), "classad")[0]
    return pid, os.readlink(f"/proc/{pid}/exe").endswith("(deleted)")


class ReleaseCase(GateCase):
    """The release is installed, and HTCondor has its drop-ins."""

    CONFIG = elastic.SITE + "SLOTMEM_CLOSE_ON_STALL = never"

    @classmethod
    def setUpClass(cls):
        release.require()
        release.install_released()
        cls.addClassCleanup(release.upgrade)
        elastic.add_drop_ins()
        super().setUpClass()

    def setUp(self):
        release.install_released()
        super().setUp()

    def copy_scripts(self):
        """An admin's copies of the released scripts. They read the common.sh that is installed."""
        for path in (release.RELEASED / SCRIPTS.relative_to("/")).iterdir():
            if os.access(path, os.X_OK):
                self.addCleanup(Path(shutil.copy(path, SCRIPTS / f"site-{path.name}")).unlink)

    def environment(self, job):
        self.wait_identified(job)
        ad = job.slot_ad()
        return {**os.environ, "SLOTMEM_SLOT": ad["Name"],
                "SLOTMEM_GLOBAL_JOB_ID": ad["GlobalJobId"]}


class BusyNode(ReleaseCase):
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
        self.start(elastic.policy("1M") + policy("self-healing", HEALING) + recording, interval=1)
        self.borrower = self.pool.submit("touch 150 report @ready wait @end", 128)
        self.shrunk = self.pool.submit("touch 80 wait @go free touch 20 report @ready wait @end")
        self.held = self.pool.submit("touch 10 report @ready hold", owner="bob")
        self.culprit = self.pool.submit(
            "detach touch 30 report @left hold -- sysv-keep 20 wait @end")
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
        self.wait_ad("SlotmemGrant > 0")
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
            "doctor": answer("doctor"), "gate": answer("gate"), "reap": answer("reap", "--dry-run"),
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
            missing = interface.lost(old, new) + sorted(checks[0] - checks[1])
            assert not missing, missing
            return True
        wait_for(kept, "every released name", every=2)

    def assert_node_as_staged(self):
        status = answer("status", "--processes")
        self.assertEqual(
            sorted((found["kind"], found["job"], found["owner"]) for found in status["leftovers"]
                   if found["proven"]),
            [("processes", self.culprit.id, "alice"), ("sysv", self.culprit.id, "alice")])
        self.assertEqual([process["pid"] for found in status["leftovers"]
                          if not found["proven"] for process in found["processes"]], [self.suspect])
        self.assertRegex(run("slotmem", "reap", "--dry-run").stdout,
                         rf"job {self.culprit.id} of alice: would free (49|5\d)")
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

    def test_an_upgrade_in_place_keeps_every_name_and_all_that_is_under_way(self):
        self.stage()
        self.assert_node_as_staged()
        old = self.documents()
        old_jobs, old_decisions = lines(slotmem.JOURNAL), lines(DECISIONS)
        old_runs = len(self.again.runs())
        old_follower, _ = follower()

        release.upgrade()
        with self.subTest("the new command beside the old collectd and the old classad"):
            self.assert_node_as_staged()
            self.assert_names_kept(old)
            run("slotmem", "pause", "3h")
            history = run(release.RELEASED / "usr/bin/slotmem", "history", "--json").stdout
            self.assertAlmostEqual(json.loads(history)["paused_until"],
                                   old["history"]["paused_until"] + 3600, delta=900)
            run(SCRIPTS / "requeue", env=self.environment(self.held))
            self.assertIn("slotmem: the job used", elastic.wait_held(self.held))
            run("condor_rm", self.held.id, user="bob")
            # What was the held job's goes with it.
            old["values"] = {name: value for name, value in old["values"].items()
                             if not name.endswith("-bob") and not name.startswith(self.held_slot)}

        self.collectd.restart()
        self.collectd.wait_samples(3)
        with self.subTest("the new collectd beside the old classad"):
            self.assertEqual(follower(), (old_follower, True))
            self.assert_node_as_staged()

        run("condor_reconfig")
        wait_for(lambda: not alive(old_follower) and not follower()[1], "the new classad")
        with self.subTest("all new"):
            self.assert_node_as_staged()
            self.assert_names_kept(old)
            self.assertEqual(answer("history")["decisions"][:len(old_decisions)], old_decisions)

        run("slotmem", "resume")
        with self.subTest("a script's environment, and the loan"):
            before, after = self.again.wait(), self.again.wait(old_runs + 2)
            self.assertEqual(*({name: bool(text) if re.search("BYTES|REASON", name) else text
                                for name, text in each.items() if name in before}
                               for each in (before, after)))
            self.wait_ad("SlotmemGrant > 0")

        with self.subTest("the leftovers are reaped, and what their alert began is undone"):
            run(SCRIPTS / "reap")
            self.assertEqual((alive(self.leftover), segment_sizes()), (False, []))
            self.assertTrue(alive(self.suspect))
            self.wait_done("drain undone")
            self.wait_done("close undone")
            self.assertIsNone(self.pool.drain_reason())
            self.assertIn("new DIMMs", run("slotmem", "gate", check=False).stdout)
            run("slotmem", "gate", "reopen")
            self.running("touch 1")

        with self.subTest("no action ran twice, and no job was disturbed"):
            done = [each for each in self.decisions() if each[0] not in ("again", "pause")]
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
        for step in release.upgrade, self.collectd.restart:
            self.collectd.wait_samples(8)
            step()
            self.assertIn("no proven leftover", run(SCRIPTS / "reap").stdout)
        self.collectd.wait_samples(8)
        self.wait_mib("node/node_bytes-suspect", 40)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        self.assertTrue(alive(visitor.pid))


class Names(ReleaseCase):
    # What to put for each word in capitals of a usage line. No job has that global id.
    WORDS = {"MIB": "500", "N": "2", "REASON": "new DIMMs", "DURATION": "2h", "TIME": "90s",
             "OWNER": "b*", "PROGRAM": "/bin/true", "GLOBAL_JOB_ID": "elsewhere#9.0#9",
             "PERCENT%": "0%", "HOST": "127.0.0.1"}
    # The same for each config option. On and OnThreshold exclude each other.
    ARGUMENTS = {
        "Reserve": '"5%"', "SmallestRequest": '"1G"', "RunDir": '"/run/elsewhere"',
        "StateDir": '"/var/lib/elsewhere"', "Above": '"slot_ratio-used" 1.0',
        "Below": '"node_bytes-headroom" "200M"', "For": "30", "ClearFor": '"5m"', "DryRun": "true",
        "MaxPerHour": "10", "ExemptOwner": '"ops*" "bob"', "ExemptSlot": '"slot2*"', "On": '"a"',
        "OnThreshold": '"slot_ratio-used"', "Exec": '"/bin/true" "-x" 1', "Timeout": "9",
        "ExecOnClear": '"/bin/true"', "After": '"first" "1m"', "Repeat": '"1h"',
        "OneAtATime": "true", "Cooldown": '"30m"'}

    def outcomes(self, usages, job=None, prefix="", **options):
        """The exit status of each way to write each usage, with the keys of its JSON."""
        words = {**self.WORDS, "SLOT": job.slot(), "JOB": job.id} if job else self.WORDS
        found = {}
        for spelling in (each for usage in usages for each in interface.spellings(usage)):
            name, *arguments = (words[word] if word.isupper() else word for word in spelling)
            # It follows for as long as anybody reads.
            reader = "head -n 1" if "--follow" in arguments else "cat"
            done = run("bash", "-c", f'"$@" | {reader}; exit $PIPESTATUS', "-", prefix + name,
                       *arguments, check=False, **options)
            status = 0 if reader != "cat" and done.stdout else done.returncode
            found[" ".join(spelling)] = status
            if "--json" in arguments:
                self.assertEqual(json.loads(done.stdout)["format"], 1)
            if name == "drain" and status == 0:
                self.assertRegex(self.pool.drain_reason(), "^slotmem: ")
                run(f"{prefix}undrain")
                self.assertIsNone(self.pool.drain_reason())
        return found

    def restart_afresh(self):
        self.collectd.stop()
        slotmem.forget()
        self.start()

    def test_every_command_and_flag_ends_as_it_did(self):
        self.start()
        job = self.running("touch 10")
        self.wait_identified(job)
        usages = interface.command_usages(run("slotmem", "help").stdout)
        usages += ["slotmem --version|--help|-h|help", "slotmem status --help|-h"]
        old = self.outcomes(usages, job)
        self.assertGreater(len(old), 60)
        self.assertNotIn(2, old.values())
        release.upgrade()
        # The changelog has a site copy the access point's drop-in again.
        drop_in = CONFIG_DIR / learning.SCHEDD_DROP_IN.name
        self.addCleanup(run, "condor_reconfig")
        self.addCleanup(drop_in.write_text, read(drop_in))
        shutil.copy(learning.SCHEDD_DROP_IN, drop_in)
        run("condor_reconfig")
        self.restart_afresh()
        self.wait_identified(job)
        wait_for(lambda: run("slotmem", "doctor"), "doctor to find no fault", every=1)
        self.maxDiff = None
        self.assertEqual(self.outcomes(usages, job), old)
        self.assert_untouched(job)

    def test_every_script_and_an_admins_copy_of_it_ends_as_it_did(self):
        self.start()
        usages = [usage for path in sorted(SCRIPTS.iterdir()) if os.access(path, os.X_OK)
                  for usage in interface.script_usages(path) or self.fail(f"{path} has no usage")]
        gone = {**os.environ, "SLOTMEM_SLOT": "slot1_9", "SLOTMEM_GLOBAL_JOB_ID": "elsewhere#9.0#9"}

        def outcomes(prefix):
            return [self.outcomes(usages, prefix=f"{SCRIPTS}/{prefix}", env=environment)
                    for environment in (os.environ, gone)]
        old = outcomes("")
        self.assertEqual((old[0]["drain"], old[0]["close"], old[1]["vacate"]), (0, 0, 77))
        self.copy_scripts()
        release.upgrade()
        self.restart_afresh()
        self.maxDiff = None
        for prefix in "", "site-":
            with self.subTest(prefix):
                self.assertEqual(outcomes(prefix), old)

    def test_an_admins_copies_still_act_on_a_job(self):
        self.copy_scripts()
        release.upgrade()
        self.start(elastic.policy("1M").partition("<Plugin notify_slotmem>")[0])
        once = "requirements = NumJobStarts == 0"
        vacated, requeued = (self.pool.submit("touch 150 report @ready hold", extra=once)
                             for _ in range(2))
        for job in vacated, requeued:
            self.wait_used(job, 150)
        run(SCRIPTS / "site-grow", "--factor", "2", env=self.environment(vacated))
        run(SCRIPTS / "site-vacate", env=self.environment(vacated))
        self.wait_evicted(vacated)
        run(SCRIPTS / "site-requeue", env=self.environment(requeued))
        self.assertIn("slotmem: the job used", elastic.wait_held(requeued))

    def offered(self, alerts="", actions=""):
        """What the plugins say that they expected in place of a wrong word."""
        _, said = Collectd(slotmem.config(alerts, actions)).check()
        return re.search(r"(?:: expected|expects one of) (.*?)(?:, not .*)?$", said, re.M)[1]

    def options(self, **config):
        names = re.split(r", | or ", self.offered(**config))
        return [f"{name} {self.ARGUMENTS[name]}" for name in names if not name.startswith("<")]

    def every_option(self):
        action = self.options(actions=slotmem.action("a", "Wrong 1"))
        return "LoadPlugin threshold\n" + slotmem.plugin(
            "slotmem", *self.options(alerts="Wrong 1"),
            slotmem.alert("a", *self.options(alerts=slotmem.alert("a", "Wrong 1")))
        ) + slotmem.plugin(
            "notify_slotmem", *self.options(actions="Wrong 1"),
            slotmem.action("first", 'On "a"', 'Exec "/bin/true"'),
            *(slotmem.action(other, *(line for line in action if line.split()[0] != other))
              for other in ("On", "OnThreshold")))

    def every_value(self, types):
        """Alerts on each value, also on those that a node without cgroups never has."""
        names = []
        for kind in types:
            if re.match(r"(slot|node)_(?!owner)", kind):
                first, *rest = self.offered(slotmem.alert("a", f'Above "{kind}-x" 0')).split(", ")
                names += [first, *(kind + name for name in rest)]
        self.assertGreater(len(names), 30)
        return slotmem.config("".join(
            slotmem.alert(f"a{at}", *(f'Above "{name}" 0' for name in names[at:at + 8]))
            for at in range(0, len(names), 8)))

    def test_every_option_value_name_type_and_policy_is_still_accepted(self):
        def types():
            return {words[0]: words[1:] for words in map(str.split, read(
                "/usr/share/collectd/types.db.d/slotmem.db").splitlines()) if words[0] != "#"}
        old_types = types()
        configs = [self.every_option(), self.every_value(old_types),
                   *map(read, Path("/usr/share/slotmem/collectd").glob("*.conf"))]
        for install in release.install_released, release.upgrade:
            install()
            for config in configs:
                status, said = Collectd(config).check()
                self.assertEqual(status, 0, config + said)
        self.assertLessEqual(old_types.items(), types().items())
        self.assertEqual(release.files(release.RELEASED) - release.files(release.CURRENT), set())
