"""Faults that need no job: bad directories, SIGKILL, no PIDs, and a storm of notifications."""

import itertools
import json
import os
import signal
import socket
import time

from lib import slotmem
from lib.slotmem import RUNTIME, action, alert
from lib.system import DEADLINE, MIB, alive, read, wait_for
from pool.case import ALWAYS, ON_CUE, THRESHOLD, NodeCase, Recorder, script
from pool.staging import (FaultyCollectd, ShimmedCollectd, full, gigabyte, read_only,
                          resident_bytes, small_disk)

HTCONDOR = "23"

FILES = ("state.json", "snapshot.json")


def noting(recorder, alerts=ALWAYS):
    return slotmem.config(alerts, action("note", 'On "always"', recorder.exec))


class Directories(NodeCase):
    def assert_it_works_on(self, fault, cause):
        self.enterContext(small_disk(RUNTIME))
        with fault(RUNTIME):
            collectd = self.start(slotmem.config(ALWAYS), interval=0.2)
            wait_for(lambda: self.alerts("FAILURE"), "the alert")
            collectd.wait_samples(7)
            for name in FILES:
                line, = collectd.lines(f"cannot write {RUNTIME / name}")
                self.assertIn(cause, line)
            self.assertEqual(list(RUNTIME.glob("*.json")), [])
        for name in FILES:
            collectd.wait_line(f"{RUNTIME / name} can be written again")
            self.assertEqual(json.loads(read(RUNTIME / name))["format"], 1)
        self.assertEqual(len(self.alerts("FAILURE")), 1)

    def test_a_full_directory_stops_no_alert(self):
        self.assert_it_works_on(full, "No space left on device")

    def test_a_read_only_directory_stops_no_alert(self):
        self.assert_it_works_on(read_only, "Read-only file system")

    def test_an_action_runs_once_though_its_directory_was_full(self):
        recorder = Recorder()
        self.enterContext(small_disk(RUNTIME))
        with full(RUNTIME):
            collectd = self.start(noting(recorder), interval=0.2)
            collectd.wait_line('action "note" for the node')
        recorder.wait()
        for name in "actions.json", "state.json":
            collectd.wait_line(f"{name} can be written again")
        collectd.kill()
        collectd.start().wait_samples(5)
        self.assertEqual(len(recorder.runs()), 1)

    def test_a_directory_that_is_deleted_or_opened_to_all_is_mended(self):
        collectd = self.start(interval=0.2)
        snapshot = RUNTIME / "snapshot.json"
        wait_for(snapshot.exists, "the snapshot")
        RUNTIME.chmod(0o777)
        collectd.wait_line("cannot write .*snapshot.json.*others can write")
        slotmem.forget()
        wait_for(snapshot.exists, "a new snapshot")
        self.assertEqual(RUNTIME.stat().st_mode & 0o777, 0o755)

    def test_a_state_file_that_is_no_plain_file_is_set_aside_unread(self):
        victim = script("untouched")
        text = victim.read_text()
        for make, cause in ((os.mkfifo, "not a regular file"), (os.mkdir, "not a regular file"),
                            (lambda path: path.symlink_to(victim), "not a regular file"),
                            (gigabyte, "larger than")):
            with self.subTest(make=make.__name__):
                slotmem.forget()
                RUNTIME.mkdir()
                make(RUNTIME / "state.json")
                collectd = self.start(interval=0.2)
                self.assertIn(cause, collectd.wait_line("state.json .* set aside"))
                self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
                self.assertEqual(collectd.stop(), 0)
                self.assertEqual(json.loads(read(RUNTIME / "state.json"))["format"], 1)
        self.assertEqual(victim.read_text(), text)


class Killed(NodeCase):
    def test_sigkill_in_mid_write_leaves_the_previous_files(self):
        collectd = self.launch(FaultyCollectd(slotmem.config(ALWAYS)))
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        with collectd.failing(deadly_write=1):
            self.assertEqual(collectd.process.wait(DEADLINE), -signal.SIGKILL)
        half, = RUNTIME.glob(".*.new")
        self.assertRaises(ValueError, json.loads, half.read_text())
        for name in FILES:
            self.assertEqual(json.loads(read(RUNTIME / name))["format"], 1)
        collectd.start().wait_samples(5)
        wait_for(lambda: not half.exists(), "the half to be removed")
        self.assertEqual((self.complaints(), len(self.alerts("FAILURE"))), ([], 1))

    def test_a_script_outlives_sigkill_until_its_timeout_and_is_undone_not_repeated(self):
        slow = script("echo $$ >>$0.pids; until [[ -e $0.go ]]; do sleep 0.1; done\n"
                      "echo output; touch $0.spoke; exec sleep 1000")
        undo = Recorder()
        act = action("slow", 'On "always"', f'Exec "{slow}"', f'ExecOnClear "{undo.path}"',
                     "Timeout 5")
        collectd = self.start(slotmem.config(ALWAYS, act), interval=0.2)
        pid = int(wait_for(lambda: read(f"{slow}.pids"), "the script to begin"))
        collectd.kill()
        slow.with_suffix(".go").touch()
        wait_for(slow.with_suffix(".spoke").exists, "the script to go on")
        collectd.start()
        wait_for(lambda: not alive(pid), "the timeout")
        collectd.stop()
        collectd.configure(slotmem.config(alert("always", 'Below "node_bytes-total" 1'), act))
        collectd.start()
        undo.wait()
        self.assertEqual(read(f"{slow}.pids").split(), [str(pid)])


class NoPids(NodeCase):
    def assert_the_action_waits(self, **faults):
        recorder = Recorder()
        collectd = self.launch(FaultyCollectd(
            slotmem.config(ON_CUE, action("note", 'On "cue"', recorder.exec))))
        with collectd.failing(**faults):
            self.cue()
            line = collectd.wait_line('action "note" for the node')
            collectd.wait_samples(2)
        self.assertIn(": put off (", line)
        recorder.wait()
        self.wait_counter("actions_done-note", 1)
        self.assertEqual((len(recorder.runs()), self.highest("node/actions_failed-note")), (1, 0))

    def test_an_action_waits_until_a_process_can_start(self):
        self.assert_the_action_waits(forks=1)

    def test_an_action_waits_until_a_thread_can_start(self):
        self.assert_the_action_waits(threads=1)


class Storm(NodeCase):
    COUNT = 1000

    def send(self, commands):
        with socket.socket(socket.AF_UNIX) as peer:
            peer.settimeout(DEADLINE)
            peer.connect(str(self.collectd.folder / "socket"))
            with peer.makefile() as replies:
                while batch := list(itertools.islice(commands, 100)):
                    peer.sendall("".join(f"{command}\n" for command in batch).encode())
                    for _ in batch:
                        self.assertRegex(replies.readline(), "^0 Success")

    def storm(self):
        """Notifications that are each about another slot, and as many from the threshold plugin."""
        host, now = self.collectd.host, time.time()
        self.send(f"PUTNOTIF severity=failure time={now} host={host} plugin=slotmem type=alert "
                  f'plugin_instance=slot{now}_{number} type_instance=always message="storm"'
                  for number in range(self.COUNT))
        self.send(f"PUTVAL {host}/slotmem-slot{number % 2000}/slot_ratio-used interval=1000 "
                  f"{now + number * 1e-6:.6f}:9" for number in range(self.COUNT))

    def test_a_storm_takes_no_memory_and_holds_nothing_up_while_a_script_hangs(self):
        hung = script("echo >>$0.runs; until [[ -e $0.go ]]; do sleep 0.2; done")
        other = Recorder()
        collectd = self.launch(ShimmedCollectd(
            "LoadPlugin load\n" + THRESHOLD + slotmem.config(
                ALWAYS, action("hung", 'On "always"', f'Exec "{hung}"', "Timeout 600")
                + action("other", 'OnThreshold "slot_ratio-used"', other.exec))))
        wait_for(lambda: read(f"{hung}.runs"), "the script to begin")

        def weather(storms):
            self.storm()
            wait_for(lambda: collectd.log().count("above the failure") >= self.COUNT * storms,
                     "the threshold plugin")
            collectd.wait_samples(2)

        weather(1)  # This one fills collectd's own cache.
        before = collectd.heap_bytes()
        weather(2)
        wait_for(lambda: collectd.heap_bytes() - before < 64 * 1024 + 16 * self.COUNT,
                 "the heap to be as it was")
        times = sorted(float(row.partition(",")[0])
                       for path in collectd.folder.glob("csv/*/load/*")
                       for row in read(path).split("\n")[1:-1])
        # Any wait for the script would last minutes.
        self.assertLess(max(b - a for a, b in itertools.pairwise([*times, time.time()])), 20)
        hung.with_suffix(".go").touch()
        self.wait_counter("actions_done-hung", 1)
        self.assertEqual((read(f"{hung}.runs"), other.runs()), ("\n", []))


class LongStorm(Storm):
    LONG = True
    COUNT = 10000
