"""`report` and `explain` for a job's owner, who is not root, from a real schedd."""

import json
import tempfile
import time
from pathlib import Path

from lib import elastic, slotmem
from lib.condor import Daemons
from lib.system import MIB, run, wait_for
from pool.case import PoolCase
from pool.peakcase import PeakCase, wait_told


def ask(*words, user="alice"):
    return json.loads(run("slotmem", *words, "--json", user=user).stdout)


def prose(*words, user="alice"):
    return " ".join(run("slotmem", *words, user=user).stdout.split())


class OwnerCase(PeakCase):
    CONFIG = PeakCase.CONFIG + elastic.SITE + """
        SCHEDD.DENY_WRITE =
        SLOTMEM_RELEASE_DELAY = 3600
        SLOTMEM_MAX_REQUEST_MEMORY = 400
    """

    @classmethod
    def setUpClass(cls):
        elastic.add_drop_ins()
        super().setUpClass()

    def wait_state(self, job, state):
        wait_for(lambda: ask("explain", job.id, "--schedd")["state"] == state,
                 f"job {job.id} to be {state}", every=0.5)


class Owners(OwnerCase):
    def test_forks_that_share_100_mib_are_advised_under_200(self):
        self.start()
        job = self.pool.submit("touch 100 fork 7 report @ready wait @go", 1024)
        job.mailbox.wait(count=8)
        wait_told(job, 700, "SlotmemOvercountUsage")
        # A job that only one sample has met is rightly advised its whole slot.
        wait_told(job, 100, "SlotmemPriorPeakUsage")
        job.mailbox.send("go")
        self.assert_forks(self.peak_in("condor_history", job))
        self.collectd.stop()

        group, = ask("report", "--job", job.id)["groups"]
        self.assertIn(group, ask("report", "--since", "1h")["groups"])
        self.assertEqual((group["requested_bytes"], group["measured"]), (1024 * MIB, 1))
        self.assertTrue(110 < group["request_memory_mib"] < 200, group)
        line = f"request_memory = {group['request_memory_mib']}"
        self.assertIn(line, prose("report"))
        self.assertIn(line, prose("explain", job.id))
        self.assertRegex(prose("digest", "--min-waste", "0"), f"^To: alice@.* {line} ")
        self.assertEqual(ask("report", user="bob")["groups"], [])
        self.assertIn(group, ask("report", "--owner", "alice", user="bob")["groups"])
        self.assertEqual([ask("report", *flag, user=None)["source"] for flag in ([], ["--schedd"])],
                         ["node", "schedd"])
        for event in job.events().split("\n...\n"):
            self.assertLessEqual(sum(row.split()[:1] == ["Memory"] for row in event.split("\n")), 1)

    def test_a_history_with_rotated_files_and_a_job_half_written(self):
        def record(cluster, proc, peak, days=0, owner="carol", more=""):
            return (f'ClusterId = {cluster}\nProcId = {proc}\nOwner = "{owner}"\n{more}'
                    f'Cmd = "/bin/x\x1b[2J"\nJobStatus = 4\nExitCode = 0\nNumJobStarts = 1\n'
                    f"CompletionDate = {int(time.time()) - days * 86400}\nRequestMemory = 2048\n"
                    f"LastRemoteWallClockTime = 3600\nSlotmemPeakUsage = {peak}\n*** Offset = 0\n")
        history = Path(tempfile.mkdtemp()) / "history"
        history.parent.chmod(0o755)
        Path(f"{history}.20260101T000000").write_text(record(7, 0, 1024, 9) + record(7, 1, 512, 9))
        history.write_text(record(7, 2, 256) + record(8, 0, 10) + record(9, 0, 20)
                           + record(10, 0, 30, owner="dave") + record(11, 0, 40)[:30])

        def report(*words):
            return run("env", f"_CONDOR_HISTORY={history}", "slotmem", "report", *words, user="bob")

        def rows(*words):
            return [(group["cluster"], group["jobs"], group["median_peak_bytes"] / MIB,
                     group["wasted_byte_seconds"] / 3600 / MIB, group["request_memory_mib"])
                    for group in json.loads(report(*words, "--json").stdout)["groups"]]
        self.assertEqual(rows("--owner", "car*"), [(7, 3, 512, 4352, 1536), (8, 2, 15, 4066, 48)])
        self.assertEqual(rows("--job", "7", "--since", "7d"), [(7, 1, 256, 1792, 320)])
        self.assertEqual(rows("--job", "7.1", "--since", "2001-01-31"), [(7, 1, 512, 1536, 640)])
        done = report("--owner", "*")
        self.assertRegex(done.stdout, r"carol +8-9 +x__2J .*\n    0 .*\ndave")
        self.assertEqual(done.stderr, "")

    def test_the_nodes_journals_take_the_same_flags(self):
        entries = [{"format": 1, "time": int(time.time()) - age, "owner": owner, "job": job,
                    "action": "vacate", "peak_bytes": MIB}
                   for age, owner, job in [(9000, "alice", "1.0"), (0, "alice", "17.0"),
                                           (0, "bob", "17.1"), (0, None, None)]]
        slotmem.JOURNAL.parent.mkdir()
        for name, count in ("jobs.jsonl", 3), ("actions.jsonl", 4):
            slotmem.JOURNAL.with_name(name).write_text(
                "".join(f"{json.dumps(entry)}\n" for entry in entries[:count]))
        for flags, jobs in [(["--owner", "alice"], ["1.0", "17.0"]), (["--job", "1"], ["1.0"]),
                            (["--job", "17", "--since", "2h"], ["17.0", "17.1"]),
                            (["--owner", "alice", "--since", "2h"], ["17.0"])]:
            history, report = (ask(command, *flags, user=None) for command in ("history", "report"))
            self.assertEqual([entry["job"] for entry in history["decisions"]], jobs)
            self.assertEqual(sum(group["jobs"] for group in report["groups"]), len(jobs))

    def test_what_cannot_be_answered(self):
        several = self.pool.submit("hold", extra="hold = true", count=2).id.partition(".")[0]
        for words, status, cause in [(["explain", "9999.0"], 3, "has no job 9999.0"),
                                     (["explain", several], 2, "several jobs"),
                                     (["report", "--since", "2026-02-30"], 2, "--since expects"),
                                     (["report", "--dag", "17.1"], 2, "--dag expects"),
                                     (["report", "--batch", ""], 2, "--batch expects"),
                                     (["digest", "--sendmail", "/bin/true"], 2, "needs --mail"),
                                     (["history", "--job", "17.x"], 2, "--job expects"),
                                     (["explain", "slot1", "--schedd"], 2, "expects a job")]:
            done = run("slotmem", *words, user="alice", check=False)
            self.assertEqual((done.returncode, done.stdout), (status, ""))
            self.assertIn(cause, done.stderr)


class OwnersOfOddJobs(OwnerCase):
    LONG = True

    def test_a_rise_that_only_htcondor_saw_is_allowed_for(self):
        """The job is a pipeline. It brings HTCondor's figure along, as no update comes here."""
        self.start()
        job = self.pool.submit_script("memload touch 90 report @ready wait @go | cat", 1024,
                                      extra=f"+ResidentSetSize = {216 * 1024}")
        job.mailbox.wait()
        wait_told(job, 90, "SlotmemPriorPeakUsage")
        job.mailbox.send("go")
        self.assert_mib(self.peak_in("condor_history", job), 91)
        self.assertIn(ask("explain", job.id)["request_memory_mib"], (256, 272))
        self.assertRegex(prose("explain", job.id), r"At least 9\d MiB, and perhaps up to 2\d\d MiB")
        self.assertRegex(prose("report", "--job", job.id), r"allows for 2\d\d MiB.* lower bounds")

    def test_a_job_that_ends_while_it_rises_is_advised_more(self):
        self.start(interval=2)
        job = self.pool.submit_script("memload leak 900 10 &\nmemload report @ready wait @go",
                                      1024)
        job.mailbox.wait()
        wait_told(job, 40, "SlotmemPriorPeakUsage")
        job.mailbox.send("go")
        peak = self.peak_in("condor_history", job)
        self.assertGreater(ask("explain", job.id)["peak_upper_bytes"], peak + 5 * MIB)

    def test_without_slotmem_the_figure_is_htcondors(self):
        job = self.pool.submit("touch 50 report @ready wait @go", 300)
        job.mailbox.wait()
        # When a starter would have sent its figure is a matter of chance.
        run("condor_qedit", job.id, "ResidentSetSize", str(60 * 1024), user="alice")
        job.mailbox.send("go")
        self.wait_state(job, "completed")
        wait_for(lambda: not job.in_queue(), "the job to leave the queue", every=0.5)
        self.assertEqual(ask("explain", job.id)["measured_by"], "htcondor")
        self.assertIn("HTCondor's own figure", prose("explain", job.id))
        self.assertIn("HTCondor's own figure", prose("report", "--job", job.id))

    def test_why_a_job_is_held_and_what_comes_next(self):
        # Both have all their memory before collectd starts, so neither is stopped on its way up.
        retried, capped = (self.running(f"touch {mib}", 128) for mib in (200, 420))
        self.start(elastic.policy("100%"))
        other = self.pool.submit("hold", extra="hold = true")
        for job in retried, capped:
            self.wait_state(job, "held")
        wait_for(lambda: retried.ad()["RequestMemory"] > 128, "the new request")
        story = ask("explain", retried.id)
        self.assertGreater(story["peak_bytes"], 128 * MIB)
        self.assertEqual(story["lost_runs"], 1)
        self.assertEqual(story["release_time"], retried.ad()["EnteredCurrentStatus"] + 3600)
        self.assertIn(f"the job used {story['peak_bytes'] // MIB} MiB", story["hold_reason"])
        self.assertRegex(prose("explain", retried.id),
                         "It outgrew its slot.* released after .* runs again with "
                         f"{story['current_request_bytes'] // MIB} MiB")
        self.assertEqual(ask("report", "--job", retried.id)["groups"][0]["lost_runs"], 1)
        self.assertRegex(prose("explain", capped.id),
                         r"stays held: it needs more than 42\d MiB, and SLOTMEM_MAX_REQUEST_MEMORY "
                         "is 400 MiB.* RequestMemory 640`")
        wait_for(lambda: ("resize", 1, 1) in [
            (action["action"], action["done"], action["refused"])
            for action in ask("history", "--summary", user=None)["actions"]], "both in the summary")
        self.assertIn("Not for memory's sake", prose("explain", other.id))


class AccessPointAlone(PoolCase):
    LONG = True
    CONFIG = "DAEMON_LIST = MASTER, SHARED_PORT, COLLECTOR, SCHEDD"

    @classmethod
    def setUpClass(cls):
        elastic.remove_drop_ins()
        Daemons.configure(cls.CONFIG)
        Daemons.start()
        cls.addClassCleanup(Daemons.stop)
        wait_for(lambda: run("condor_q", "-allusers"), "the schedd", every=0.5)

    def clear(self):
        self.pool.remove_jobs()

    def test_root_gets_the_schedd_too_and_nothing_is_said_of_a_node(self):
        job = self.pool.submit("hold", extra="hold = true")
        for user in None, "alice":
            for words, status, complaints in [(["report"], 0, 0), (["explain", job.id], 0, 0),
                                              (["explain", "9999"], 3, 1)]:
                done = run("slotmem", *words, user=user, check=False)
                self.assertEqual((done.returncode, done.stderr.count("\n")), (status, complaints),
                                 done.stderr)
