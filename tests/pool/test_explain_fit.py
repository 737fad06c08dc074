"""`slotmem explain` and `slotmem fit`, against what HTCondor then really does."""

import json
import os
import pty
import subprocess

from lib import memory
from lib.policies import policy
from lib.system import MIB, run, wait_for
from pool.case import NodeCase, PoolCase


def ask(*arguments, user=None):
    done = run("slotmem", *arguments, "--json", user=user, check=False)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def prose(*arguments, user=None):
    done = run("slotmem", *arguments, user=user, check=False)
    assert done.stdout, done.stderr
    return " ".join(done.stdout.split())


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.run(["slotmem", *arguments], stdout=terminal,
                       env={**os.environ, "TERM": "xterm", **variables})
        terminal.write(b"END")
        terminal.flush()
        text = b""
        while not text.endswith(b"END"):
            text += screen.read(4096)
        assert text != b"END", f"slotmem {arguments} printed nothing"
        return text


class Arguments(NodeCase):
    def test_bad_input_is_a_usage_error_that_names_the_cause(self):
        for line, cause in [("fit", "missing"), ("fit 0", "MiB"), ("fit 5%", "MiB"),
                            ("fit nan", "MiB"), ("fit 9999999T", "MiB"), ("fit 1 2", '"2"'),
                            ("fit 1 --cpus 1.5", "--cpus"), ("fit 1 --cpus", "--cpus"),
                            ("fit 1 --requires-memory", "--requires-memory"),
                            ("explain", "missing"), ("explain a b", '"b"')]:
            done = run("slotmem", *line.split(), check=False)
            self.assertEqual((done.returncode, done.stdout), (2, ""), line)
            self.assertIn(cause, done.stderr)

    def test_without_a_startd_fit_fails_and_explain_finds_nothing(self):
        done = run("slotmem", "fit", "100", check=False)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("startd", done.stderr)
        self.assertEqual(run("slotmem", "explain", "1.0", check=False).returncode, 3)


class MixedCase(PoolCase):
    DROP_IN = True
    CONFIG = """
        MEMORY = 4600
        SLOT_TYPE_1 = cpus=8, mem=3500
        SLOT_TYPE_1_PARTITIONABLE = true
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_2 = cpus=1, mem=600
        SLOT_TYPE_2_PARTITIONABLE = false
        NUM_SLOTS_TYPE_2 = 1
        MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(MY.RequestMemory, {896})
        STARTER_UPDATE_INTERVAL = 2
        STARTER_INITIAL_UPDATE_INTERVAL = 2
        PROCD_MAX_SNAPSHOT_INTERVAL = 2
    """


class Mixed(MixedCase):
    def test_fit_foretells_the_slots_that_htcondor_cuts(self):
        status, answer = ask("fit", "750", user="alice")
        self.assertEqual((status, answer["fits"], answer["jobs_now"], answer["stranded_bytes"]),
                         (0, "now", 4, 62 * MIB))
        self.assertEqual(answer["slots"][0]["now"]["allocated_bytes"], 896 * MIB)
        self.assertEqual(ask("fit", "1991")[1]["slots"][0]["rounded_bytes"], 2688 * MIB)
        for typed in " 750", "750 ", "+750", "750\r", "750m", "750 MiB":
            self.assertEqual(ask("fit", typed)[1]["requested_bytes"], 750 * MIB, repr(typed))
        self.assertEqual(ask("fit", "0.5G", "--cpus", "4")[1]["jobs_empty"], 2)
        self.assertIn("slot1 partitionable 3500 3500 896 4 4 62 memory", prose("fit", "750"))

        self.running("touch 1", 750, count=5, reports=4)
        self.assertEqual(sorted((ad["SlotType"], ad["Memory"]) for ad in self.pool.slot_ads()),
                         [("Dynamic", 750), *[("Dynamic", 896)] * 3, ("Partitionable", 62),
                          ("Static", 600)])
        status, answer = ask("fit", "750")
        self.assertEqual((status, answer["fits"], answer["jobs_now"], answer["jobs_empty"]),
                         (3, "later", 0, 4))
        done = run("slotmem", "explain", str(json.loads(run("condor_q", "-allusers", "-json")
                                                        .stdout)[0]["ClusterId"]), check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("names 4 jobs", done.stderr)

    def test_a_requirement_above_the_request_picks_a_machine_and_not_a_size(self):
        line = "fit", "500", "--requires-memory", "2600"
        note = "It gets 896 MiB: Memory >= 2600 .* put request_memory = 2600"
        status, answer = ask(*line)
        self.assertEqual((status, answer["fits"], answer["jobs_now"]), (0, "now", 2))
        self.assertRegex(prose(*line), note)
        self.assertNotIn("It gets", prose("fit", "2600", "--requires-memory", "2600"))
        self.assertEqual(ask("fit", "500", "--requires-memory", "3501")[0], 4)

        job = self.running("touch 1", 500, count=2, reports=2,
                           extra="requirements = Memory >= 2600")
        self.assertEqual(job.slot_ad()["Memory"], 896)
        self.assertEqual(ask(*line)[1]["fits"], "later")
        self.assertRegex(prose("explain", job.id), note)

    def test_a_user_who_sees_no_process_is_not_told_that_there_is_no_job(self):
        run("mount", "-o", "remount,hidepid=2", "/proc")
        self.addCleanup(run, "mount", "-o", "remount,hidepid=0", "/proc")
        self.assertIn("Slots unknown", prose("status", user="bob"))
        self.assertEqual(run("slotmem", "explain", "slot1", user="bob", check=False).returncode, 1)
        self.assertEqual(ask("fit", "100", user="bob")[0], 0)

    def test_a_static_slot_and_colour(self):
        job = self.running("touch 10", 100, extra='requirements = SlotType == "Static"')
        self.assertIn("600 MiB. A static slot", prose("explain", job.id))
        self.assertFalse(ask("fit", "100")[1]["slots"][1]["open"])
        run("mount", "--mkdir", "-t", "devpts", "-o", "newinstance", "devpts", "/dev/pts")
        for line in ["status"], ["fit", "100"]:
            self.assertIn(b"\x1b[32m", on_terminal(*line))
            self.assertNotIn(b"\x1b", on_terminal(*line, NO_COLOR="1"))
            self.assertNotIn(b"\x1b", on_terminal(*line, TERM="dumb"))
            self.assertNotIn(b"\x1b", on_terminal(*line, "--json"))


class MixedWithCollectd(MixedCase):
    LONG = True

    def test_explain_a_job_whose_processes_share_pages(self):
        job = self.running("name solver touch 60 fork 3", 750, reports=4)
        self.start()
        self.wait_used(job, 60)
        self.wait_identified(job)
        wait_for(lambda: job.slot_ad().get("ResidentSetSize", 0) > 200 * 1024, "HTCondor's sum",
                 every=1)
        status, answer = ask("explain", job.id)
        self.assertEqual((status, answer["slot"], answer["requested_bytes"],
                          answer["rounded_bytes"], answer["allocated_bytes"]),
                         (0, job.slot(), 750 * MIB, 896 * MIB, 896 * MIB))
        self.assertGreater(answer["htcondor_usage_bytes"], 200 * MIB)
        self.assertIn("shared_twice", [found["cause"] for found in answer["differences"]])
        text = prose("explain", job.slot_ad()["Name"])
        self.assertRegex(text, r"Requested 750 MiB.*896 MiB.*quantize.* 6\d MiB solver")

        seen = ask("explain", job.slot(), user="bob")[1]
        self.assert_mib(seen["used_bytes"], 60)
        self.assertEqual(seen["rounded_bytes"], 896 * MIB)
        for line in ["explain", job.id], ["status", "--processes"]:
            self.assertNotIn("solver", prose(*line, user="bob"))
            self.assertNotIn("solver", prose(*line, "--json", user="bob"))
        self.assertEqual(run("slotmem", "explain", "slot9", check=False).returncode, 3)

    def test_fit_heeds_a_refusal_by_size_only_where_start_does(self):
        memory.stage(600, ram_mib=4096)
        dry_run = self.start(policy("self-healing", live=False, MinHeadroom="1M"))
        wait_for(lambda: {ad.get("SlotmemState") for ad in self.pool.slot_ads()} == {"measuring"},
                 "the machine ad", every=0.5)
        self.assertEqual(ask("fit", "750")[1]["fits"], "now")
        dry_run.stop()
        self.start(policy("self-healing", MinHeadroom="1M"))
        for words in [], ["--pool"]:
            wait_for(lambda: ask("fit", "750", *words)[1]["fits"] == "later", "refusal", every=0.5)
        self.assertIn("takes no request above 600 MiB", prose("fit", "750"))
        self.assertEqual(ask("fit", "500")[1]["slots"][0]["now"]["jobs"], 1)

    def test_a_closed_gate_leaves_no_room_now(self):
        self.start()
        run("slotmem", "gate", "close")
        wait_for(lambda: ask("fit", "100")[1]["fits"] == "later", "the gate to close", every=0.5)
        self.assertEqual(run("slotmem", "gate", check=False).returncode, 3)
        run("slotmem", "gate", "open")
        self.assertEqual(run("slotmem", "gate", check=False).returncode, 0)
        wait_for(lambda: ask("fit", "100")[0] == 0, "the gate to reopen", every=0.5)
