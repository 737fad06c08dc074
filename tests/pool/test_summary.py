"""`slotmem history --summary`, on the journals of a node and of an access point."""

import json
import os
import tempfile
from pathlib import Path

from lib import slotmem
from lib.system import run
from pool.case import NodeCase

OUTCOMES = "done", "dry_run", "failed", "refused", "put_off"


def write(path, entries):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps({"format": 1, "time": 1e9 + at, **entry}) + "\n"
                            for at, entry in enumerate(entries)))


def learned(reason, ids, jobs, outcome="dry run", owner="alice"):
    return {"action": "learn", "outcome": outcome, "reason": f"{reason} from 1024 to 128 MiB",
            "owner": owner, "job": ids.split(",")[0].split("-")[0], "jobs": jobs, "job_ids": ids}


class Summary(NodeCase):
    def setUp(self):
        super().setUp()
        self.log = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def history(self, *words):
        return run("slotmem", "history", *words, env={**os.environ, "_CONDOR_LOG": str(self.log)}
                   ).stdout

    def totals(self, *words):
        return {(action["action"], owner["owner"]): [owner[key] for key in OUTCOMES]
                for action in json.loads(self.history("--summary", "--json", *words))["actions"]
                for owner in action["owners"]}

    def test_a_node_counts_each_job_once_and_its_own_actions_each_time(self):
        def vacate(outcome, schedd="a", owner="alice"):
            return {"action": "vacate", "outcome": outcome, "owner": owner, "job": "1.0",
                    "global_job_id": f"{schedd}#1.0#5"}
        self.assertIn("Nothing has been decided", self.history("--summary"))
        drain = {"action": "drain", "outcome": "dry run"}
        write(slotmem.JOURNAL.with_name("actions.jsonl"), [
            vacate("put off"), vacate("dry run"), vacate("dry run"), vacate("dry run", "b"),
            vacate("refused", "c", "b\x1b[2Jb"), drain, {**drain, "on_clear": True}, drain])
        self.assertEqual(self.totals(), {
            ("vacate", "alice"): [0, 2, 0, 0, 0], ("vacate", "b__2Jb"): [0, 0, 0, 1, 0],
            ("drain", None): [0, 2, 0, 0, 0], ("drain (on clear)", None): [0, 1, 0, 0, 0]})
        self.assertRegex(self.history("--summary"), r"\nvacate +\(all\) +0 +2 +0 +1 +0\n")
        self.assertEqual(list(self.totals("--owner", "alice")), [("vacate", "alice")])

    def test_a_line_of_the_schedds_stands_for_many_jobs(self):
        write(self.log / "slotmem-learn.jsonl", [
            {"action": "settings", "outcome": "done"},
            learned("lowered", "7.3-99,8.0,9.0", 99), learned("lowered", "7.50-109,9.0", 61),
            learned("lowered", "7.90-94", 5, "done"), learned("raised", "7.3,7.5", 2),
            learned("restored", "7.90", 1, "done"),
            learned("its siblings", "20.0-9", 10, "refused", "bob")])
        self.assertEqual(self.totals(), {
            ("learn (lower)", "alice"): [5, 104, 0, 0, 0],
            ("learn (lower)", "bob"): [0, 0, 0, 10, 0],
            ("learn (raise)", "alice"): [0, 2, 0, 0, 0],
            ("learn (restore)", "alice"): [1, 0, 0, 0, 0]})
        self.assertNotIn("estimates", self.history("--summary"))
        for job in "9", "7.60":
            self.assertEqual(self.totals("--job", job),
                             {("learn (lower)", "alice"): [0, 1, 0, 0, 0]})
            self.assertEqual(len(json.loads(self.history("--job", job, "--json"))["decisions"]), 2)

    def test_older_lines_give_an_estimate(self):
        write(self.log / "slotmem-learn.jsonl", [
            {"outcome": "learning is both, up to 16384 MiB"},
            {"outcome": "raised from 100 to 256 MiB", "owner": "alice", "job": "3.0"},
            *({**learned("lowered", first, jobs), "job_ids": None}
              for first, jobs in (("7.0", 10), ("7.4", 6)))])
        self.assertEqual(self.totals(), {("learn (lower)", "alice"): [0, 10, 0, 0, 0],
                                         ("learn (raise)", "alice"): [1, 0, 0, 0, 0]})
        self.assertIn("estimates", self.history("--summary"))
