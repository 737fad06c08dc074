"""`report` on workflows, and `digest`, from a history beside a real schedd and collector."""

import email
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from lib import slotmem
from lib.condor import MEMLOAD
from lib.system import MIB, add_user, read_or_empty, run, wait_for
from pool.case import PoolCase, script

SENT = slotmem.JOURNAL.with_name("digests.json")
DOMAIN = "example.org"


def record(job, peak=100, owner="alice", **more):
    """A job that asked for 2 GiB, and ran well for 100 hours."""
    cluster, proc = job.split(".")
    ad = {"ClusterId": cluster, "ProcId": proc, "Owner": f'"{owner}"', "Cmd": '"/bin/wrapper"',
          "User": f'"{owner}@{DOMAIN}"', "JobStatus": 4, "ExitCode": 0, "NumJobStarts": 1,
          "CompletionDate": int(time.time()), "RequestMemory": 2048, "MemoryProvisioned": 2048,
          "LastRemoteWallClockTime": 360000, "SlotmemPeakUsage": peak, **more}
    return "".join(f"{name} = {value}\n" for name, value in ad.items() if value is not None
                   ) + "*** Offset = 0\n"


def cluster_of(number, *peaks, **more):
    return "".join(record(f"{number}.{proc}", peak, TotalSubmitProcs=len(peaks), **more)
                   for proc, peak in enumerate(peaks))


def left_out(report):
    return {cause: count for cause, count in report["left_out"].items() if count}


class Sendmail:
    """It notes its arguments and its input, and then runs `then`."""

    def __init__(self, then=""):
        self.path = script('jq -cRs \'{args: $ARGS.positional, text: .}\' --args -- "$@" '
                           f'>>"$0.sent"\n{then}')
        self.flags = "digest", "--mail", "--sendmail", str(self.path)

    def mails(self):
        return [json.loads(line) for line in read_or_empty(f"{self.path}.sent").splitlines()]

    def recipients(self):
        return [mail["args"][-1].removesuffix(f"@{DOMAIN}") for mail in self.mails()]


class Reports(PoolCase):
    CONFIG = "MEMORY = 4096\nNUM_CPUS = 8"

    def setUp(self):
        super().setUp()
        self.history = Path(self.enterContext(tempfile.TemporaryDirectory())) / "history"
        self.env = {**os.environ, "_CONDOR_HISTORY": str(self.history),
                    "_CONDOR_UID_DOMAIN": DOMAIN}

    def slotmem(self, *words, **options):
        return run("slotmem", *words, env=self.env, **options)

    def report(self, *words):
        return json.loads(self.slotmem("report", "--schedd", "--json", *words).stdout)

    def rows(self, *words):
        return [(group["cluster"], group["jobs"], group["request_memory_mib"])
                for group in self.report(*words)["groups"]]

    def test_each_submission_has_its_row_with_its_peaks_and_its_gain(self):
        self.history.write_text(
            cluster_of(1, 100, 100, 100) + cluster_of(2, 1500, 2100)
            + cluster_of(3, 100, 100, RequestCpus=4, RequestMemory="2 * 1024")
            + cluster_of(4, 5, 5, ExitCode=1) + record("5.0", None, NumJobStarts=0, JobStatus=3)
            + record("6.0", JobUniverse=12) + cluster_of(7, None, None) + record("1.0"))
        wait_for(lambda: self.report()["groups"][0]["jobs_at_once"], "the collector", every=0.5)
        report = self.report()
        self.assertEqual(
            [(group["cluster"], group["requested_bytes"] / MIB, group["jobs_at_once"],
              group["advised_jobs_at_once"], group["peak_histogram"])
             for group in report["groups"]],
            [(1, 2048, 2, 8, [3] + [0] * 10), (2, 2048, 2, 1, [0] * 7 + [1, 0, 0, 1]),
             (3, 2048, 2, 2, [2] + [0] * 10), (4, 2048, 2, None, [2] + [0] * 10),
             (7, 2048, 2, None, None)])
        self.assertEqual(left_out(report),
                         {"never_ran": 1, "no_slot": 1, "no_peak": 2, "repeated": 1})
        text = self.slotmem("report", "--schedd").stdout
        for line in ("= 128\n    0 [#_________] 2048; the pool would run 8 at once, 6 more\n",
                     "0 [_______#__] 2048, 1 above; the pool would run 1 at once, 1 fewer\n",
                     "the pool would still run 2 at once\n", "Left out 1: never ran"):
            self.assertIn(line, text)

    def test_work_that_died_of_a_lower_request_is_advised_no_less(self):
        self.history.write_text(cluster_of(1, 100, 100, SlotmemFellShort='"run 1 failed"',
                                           CompletionDate=5) + cluster_of(2, 100, 100))
        self.assertEqual(self.rows("--since", "7d"), [(2, 2, 2048)])
        self.assertIn("no digest", self.slotmem("digest").stdout)

    def test_a_dag_has_its_sub_dags_and_a_batch_its_name(self):
        def node(job, dag, batch="night run", **more):
            return record(job, DAGManJobId=dag, JobBatchName=f'"{batch}"',
                          SlotmemGroup=f'"step{job}"', **more)
        self.history.write_text(
            node("11.0", 10) + node("15.0", 14) + node("14.0", 12, JobUniverse=7)
            + node("12.0", 10, JobUniverse=7) + node("21.0", 20, "night") + record("22.0")
            + node("23.0", 20, "night", JobUniverse=7) + node("31.0", 30, "circle")
            + node("30.0", 30, "circle", JobUniverse=7))
        for words, clusters in [(["--dag", "10"], [11, 15]), (["--dag", "12.0"], [15]),
                                (["--dag", "10", "--job", "15"], [15]), (["--dag", "13"], []),
                                (["--batch", "night run"], [11, 15]), (["--batch", "night"], [21])]:
            self.assertEqual([row[0] for row in self.rows(*words)], clusters, words)
        self.assertEqual(left_out(self.report("--dag", "10")), {"no_slot": 2})

    def test_a_digest_has_the_lines_to_paste_and_only_for_those_who_need_them(self):
        held = {"JobStatus": 3, "HoldReasonCode": 34, "RequestMemory": 128,
                "MemoryProvisioned": 128, "LastRemoteWallClockTime": 1,
                "HoldReason": '"Job has gone over cgroup memory limit of 128 megabytes."'}
        add_user("carol")
        self.history.write_text(
            cluster_of(1, 90, 90) + cluster_of(2, 100, 100) + cluster_of(3, 800, 800)
            + cluster_of(4, 5, 5, ExitCode=1) + record("5.0", 128, "bob", **held)
            + cluster_of(6, 1600, 1600, owner="carol")
            + cluster_of(7, 100, 100, owner="carol", LastRemoteWallClockTime=3600, Cmd='"other"')
            + cluster_of(9, 100, 100, owner="carol", LastRemoteWallClockTime=3600)
            + cluster_of(8, 100, 100, owner="carol", CompletionDate=int(time.time()) - 8 * 86400))
        text = self.slotmem("digest").stdout
        self.assertEqual(
            [line.strip() for line in text.splitlines() if line[:3] in ("To:", "* w", "   ")],
            [f"To: alice@{DOMAIN}", "* wrapper: 6 jobs, in clusters 1-3", "request_memory = 960",
             f"To: bob@{DOMAIN}", "* wrapper: 1 job, in cluster 5", "request_memory = 192"])
        self.assertIn("Lost 1 run for want of memory", text)
        self.assertFalse(SENT.exists())
        self.assertEqual(self.slotmem("digest", "--spare", "*@elsewhere.org").stdout, text)
        self.assertIn("no digest", self.slotmem("digest", "--owner", "*@elsewhere.org").stdout)
        text = self.slotmem("digest", "--min-waste", "1", "--spare", "a*", "--spare", "bob").stdout
        self.assertRegex(text, r"(?s)\ATo: carol.*in cluster 7\n")
        self.assertEqual(text.count("request_memory"), 1)

    def test_no_job_chooses_an_address_or_writes_a_header(self):
        add_user("o_brien")
        self.history.write_text(
            record("1.0", NotifyUser='"bob"', UidDomain='"other.test"',
                   SlotmemGroup='".\\nBcc: bob\r\x1b[2J$(id)"')
            + record("2.0", owner="bob", User='"bob@other.test"') + record("3.0", owner="o'brien")
            + record("4.0", owner="-bp") + record("5.0", owner="stranger"))
        sendmail = Sendmail()
        self.env["_CONDOR_EMAIL_DOMAIN"] = "mail.test"
        self.assertIn("No digest for stranger", self.slotmem(*sendmail.flags).stdout)
        mail, = sendmail.mails()
        self.assertEqual(mail["args"], ["-i", "--", "alice@mail.test"])
        self.assertEqual(email.message_from_string(mail["text"]).keys(),
                         ["To", "Subject", "Auto-Submitted"])
        self.assertRegex(mail["text"], r"\n\* \.\w+Bcc:_bob__+2J__id_: 1 job")
        self.assertIn("Left out 2", self.slotmem("digest").stdout)

    def test_a_digest_goes_out_once_a_week(self):
        self.history.write_text(record("1.0") + record("2.0", owner="bob"))
        sendmail = Sendmail()
        runs = [subprocess.Popen(["slotmem", *sendmail.flags], env=self.env,
                                 stdout=subprocess.DEVNULL) for _ in range(3)]
        self.assertEqual([each.wait() for each in runs], [0] * 3)
        self.assertEqual(sendmail.recipients(), ["alice", "bob"])
        SENT.write_text(json.dumps({"format": 1, "sent": {
            "alice": time.time() - 7 * 86400 + 3600, "bob": time.time() - 7 * 86400 - 1}}))
        self.slotmem(*sendmail.flags)
        SENT.write_text('{"format": 1, "sent": {"ali')
        self.assertIn("damaged", self.slotmem(*sendmail.flags, check=False).stderr)
        self.assertEqual(sendmail.recipients(), ["alice", "bob", "bob"])

    def test_a_failed_mail_is_tried_again_only_if_it_surely_did_not_go(self):
        self.history.write_text(record("1.0") + record("2.0", owner="bob"))
        self.assertIn("cannot run", self.slotmem("digest", "--mail", "--sendmail", "/none",
                                                 check=False).stderr)
        for failure, again in ("exit 69", ["alice"]), ("exit 75", []), ("kill -KILL $$", []):
            failing, working = Sendmail(f"[[ $3 != alice@* ]] || {failure}"), Sendmail()
            self.assertEqual(self.slotmem(*failing.flags, check=False).returncode, 1)
            self.slotmem(*working.flags)
            self.assertEqual((failing.recipients(), working.recipients()),
                             (["alice", "bob"], again), failure)
            SENT.unlink()


class RealDag(PoolCase):
    LONG = True
    CONFIG = "DAGMAN_USER_LOG_SCAN_INTERVAL = 1"

    def test_a_running_dag_and_its_sub_dag(self):
        home = Path("~alice").expanduser()
        for name, steps in ("first", "touch 10"), ("second", "touch 10 hold"):
            (home / f"{name}.sub").write_text(
                f"executable = {MEMLOAD}\narguments = {steps}\nrequest_memory = 200\n"
                f'+SlotmemGroup = "{name}"\nqueue\n')
        (home / "inner.dag").write_text("JOB B second.sub\n")
        (home / "outer.dag").write_text("JOB A first.sub\nSUBDAG EXTERNAL S inner.dag\n")
        self.running("touch 10")
        said = run("condor_submit_dag", "-batch-name", "night run", "outer.dag", user="alice")
        dag = said.stdout.partition("submitted to cluster ")[2].partition(".")[0]

        def has_both(*words):
            report = json.loads(run("slotmem", "report", "--json", *words, user="alice").stdout)
            self.assertCountEqual([group["program"] for group in report["groups"]],
                                  ["first", "second"], report)
            return True
        for words in ("--dag", dag), ("--batch", "night run"):
            wait_for(lambda: has_both(*words), f"both nodes with {words}", every=1)
