"""Flags as people type them."""

import os

from lib.system import run
from pool.case import NodeCase

HTCONDOR = "23"


def said(line, **options):
    done = run("slotmem", *line.split(), check=False, **options)
    return done.returncode, done.stdout, done.stderr


class Flags(NodeCase):
    def test_each_spelling_gives_the_same_result(self):
        for status, clean, *others in (
                (0, "--version", "-V"),
                (0, "--help", "-h", "help"),
                (0, "fit --help", "help fit", "--help fit", "fit 100 -h"),
                (0, "reap --dry-run --grace 5", "reap --grace=5 --dry-run",
                 "reap --dry --grace=1m5s"),
                (1, "fit --cpus 4 2048", "fit 2G --cpus=4", "fit --cpus=4 -- 2048")):
            self.assertEqual(said(clean)[0], status, clean)
            for line in others:
                self.assertEqual(said(line), said(clean), line)
        posix = {**os.environ, "POSIXLY_CORRECT": "1"}
        self.assertEqual(said("fit 2G --cpus 4", env=posix), said("fit --cpus 4 2G"))

    def test_a_reason_may_start_with_a_dash(self):
        self.addCleanup(said, "gate open")
        for reason in "-word", "-hot", "-5 degrees":
            status, out, err = said(f"gate close {reason}")
            self.assertEqual((status, err), (0, ""), reason)
            self.assertIn(f"closed: {reason}\n", out)
            self.assertEqual(said("gate open")[:2], (0, "the gate is open\n"))
        self.assertEqual(said("gate close -h"), said("help gate"))
        self.assertEqual(said("gate close --chek")[0], 2)
        self.assertEqual(said("gate")[:2], (0, "the gate is open\n"))

    def test_help_for_one_command_shows_no_other(self):
        self.assertRegex(said("help fit")[1], r"\A  slotmem fit MIB \[--cpus N\].*\n +Show .*\n\Z")

    def test_a_mistake_is_named_and_does_nothing(self):
        for line, message in (
                ("stauts", 'unknown command "stauts"; did you mean "status"?'),
                ("help docter", 'unknown command "docter"; did you mean "doctor"?'),
                ("xylophone", 'unknown command "xylophone"\n'),
                ("reap --grcae=5", 'unknown flag "--grcae=5"; did you mean "--grace"?'),
                ("status -json", 'did you mean "--json"?'),
                ("reap --dry-run=no", "--dry-run expects no value"),
                ("reap --spare --dry-run", "--spare expects"),
                ("status --owner=", "--owner expects"),
                ("drain --max-share", "--max-share expects"),
                ("drain --max-share 40", "--max-share expects"),
                ("drain --max-share 101%", "--max-share expects"),
                ("drain --max-share -1%", "--max-share expects"),
                ("drain --pool cm", "--pool is for --max-share"),
                ("drain --max-share 5% --claim-only", 'unknown flag "--claim-only"'),
                ("vacate slot1_1 host#1.0#1", 'unexpected argument "host#1.0#1"'),
                ("pause 1h30", "DURATION expects a time"),
                ("pause -5", "above 0")):
            status, out, err = said(line)
            self.assertEqual((status, out), (2, ""), line)
            self.assertIn(message, err)
