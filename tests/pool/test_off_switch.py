"""`slotmem pause` works, and `slotmem history` is truthful, whatever state the disks are in."""

import contextlib
import itertools
import json
import os

from lib.slotmem import JOURNAL, RUNTIME, action, config
from lib.system import read, run, wait_for
from pool.case import ALWAYS, NodeCase, Recorder
from pool.staging import full, read_only, small_disk

HTCONDOR = "23"
STATE = JOURNAL.parent


@contextlib.contextmanager
def no_inodes(directory):
    run("mount", "-o", "remount,nr_inodes=64", directory)
    with contextlib.suppress(OSError):
        for number in itertools.count():
            (directory / f"inode{number}").touch()
    assert os.statvfs(directory).f_favail == 0
    try:
        yield
    finally:
        for path in directory.glob("inode*"):
            path.unlink()


@contextlib.contextmanager
def open_to_all(directory):
    directory.chmod(0o777)
    try:
        yield
    finally:
        directory.chmod(0o755)


def history():
    return json.loads(run("slotmem", "history", "--json").stdout)


def storage_faults():
    found = json.loads(run("slotmem", "doctor", "--json", check=False).stdout)["findings"]
    return [each["finding"] for each in found
            if (each["check"], each["result"]) == ("storage", "fault")]


class OffSwitch(NodeCase):
    def act(self):
        self.recorder = Recorder()
        self.start(config(ALWAYS,
                          action("note", 'On "always"', self.recorder.exec, "Repeat 0.5")))
        self.collectd.wait_line('"note" .*: done$')

    def assert_pause_holds(self, *duration):
        """Pauses and resumes. Returns what `pause` printed."""
        before = len(self.collectd.lines("slotmem is paused"))
        said = run("slotmem", "pause", *duration).stdout
        wait_for(lambda: len(self.collectd.lines("slotmem is paused")) > before, "the pause")
        runs = len(self.recorder.runs())
        self.collectd.wait_samples(4)
        self.assertEqual((len(self.recorder.runs()), history()["paused"]), (runs, True))
        run("slotmem", "resume")
        self.recorder.wait(runs + 1)
        return said

    def check_state_directory(self, fault, cause):
        self.enterContext(small_disk(STATE))
        self.assertEqual(storage_faults(), [])
        with fault(STATE):
            self.act()
            self.assertRegex(self.assert_pause_holds("1h"), "for .*will not outlast a reboot")
            self.assertRegex("".join(storage_faults()), f"{STATE}: .*{cause}")
            shown = run("slotmem", "history")
            self.assertRegex(shown.stdout, "(?s)note for the node: done.*pause.*put off.*resume")
            self.assertIn("would be lost in a reboot", shown.stderr)
        wait_for(lambda: '"resume"' in read(STATE / "actions.jsonl"), "the entries to be moved")
        self.collectd.stop()
        self.assertEqual(len([each for each in history()["decisions"] if each["action"] == "note"]),
                         len(self.collectd.lines('action "note" for the node'))
                         - len(self.collectd.lines("still running")))

    def test_a_full_state_directory(self):
        self.check_state_directory(full, "full")

    def test_a_state_directory_with_no_inodes(self):
        self.check_state_directory(no_inodes, "inodes")

    def test_a_read_only_state_directory(self):
        self.check_state_directory(read_only, "read-only")

    def test_a_state_directory_that_others_can_write(self):
        self.check_state_directory(open_to_all, "others can write")

    def test_a_state_directory_that_cannot_be_made(self):
        STATE.touch()
        self.addCleanup(STATE.unlink)
        self.act()
        self.assertIn("will not outlast a reboot", self.assert_pause_holds())
        self.assertIn("Not a directory", "".join(storage_faults()))

    def test_entries_that_cannot_be_removed_are_not_moved(self):
        self.enterContext(small_disk(RUNTIME))
        (RUNTIME / "actions.jsonl").write_text('{"format": 1, "action": "old"}\n')
        with read_only(RUNTIME):
            self.act()
            self.recorder.wait(3)
            self.assertEqual([each["action"] for each in history()["decisions"]].count("old"), 1)

    def check_both_directories(self, state_fault, run_fault):
        self.enterContext(small_disk(STATE))
        self.enterContext(small_disk(RUNTIME))
        with state_fault(STATE), run_fault(RUNTIME):
            self.act()
            said = self.assert_pause_holds("1h")
            self.assertIn("until slotmem resume", said)
            self.assertEqual(len(storage_faults()), 2)
            shown = run("slotmem", "history")
            self.assertNotIn("Nothing has been decided", shown.stdout)
            self.assertIn("may be missing", shown.stderr)
        wait_for(lambda: "decisions that are missing" in run("slotmem", "history").stdout,
                 "the loss to be journalled")
        return said

    def test_both_directories_full(self):
        self.assertNotIn("reboot", self.check_both_directories(full, full))

    def test_read_only_beside_a_run_directory_with_no_inodes(self):
        self.assertIn("not outlast a reboot", self.check_both_directories(read_only, no_inodes))

    def test_with_both_read_only_it_says_that_it_has_failed(self):
        for directory in STATE, RUNTIME:
            self.enterContext(small_disk(directory))
            self.enterContext(read_only(directory))
        done = run("slotmem", "pause", check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("slotmem is not paused. Stopping collectd", done.stderr)
