"""Running an action's script. No HTCondor runs here."""

import re

from lib import slotmem
from lib.slotmem import action
from lib.system import alive, read, wait_for
from pool.case import ALWAYS, ON_CUE, NodeCase, Recorder, script

HTCONDOR = "23"

# Runs a command with signals ignored and blocked. Signals 32 and 33 are glibc's own, and it refuses
# to touch them, so this calls the kernel.
ODD_SIGNALS = """
import ctypes, os, sys
action, mask = {"x86_64": (13, 14), "ppc64le": (173, 174), "aarch64": (134, 135)}[os.uname()[4]]
call, word = ctypes.CDLL(None).syscall, ctypes.c_ulong
for number in 3, 32, 33, 64:
    assert call(action, number, (word * 4)(1), None, word(8)) == 0
    assert call(mask, 0, (word * 1)(1 << number - 1), None, word(8)) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def always(name, body, *lines):
    return action(name, 'On "always"', f'Exec "{script(body)}"', *lines)


class Scripts(NodeCase):
    def act(self, *actions, extra="", **options):
        return self.start(extra + slotmem.config(ALWAYS, "".join(actions)), **options)

    def assert_outcome(self, name, outcome):
        line = self.collectd.wait_line(f'notify_slotmem: action "{name}" for the node: ')
        self.assertRegex(line, rf"^\[(notice|warning|error)\] .*: {re.escape(outcome)}$")

    def assert_outcomes_are_logged(self, **options):
        cases = {"good": ("echo out; echo err >&2; printf unfinished", "done"),
                 "crash": ("kill -SEGV $$", "failed (signal 11)"),
                 "term": ("kill -TERM $$; sleep 5", "failed (signal 15)")}
        cases |= {f"n{status}": (f"exit {status}", f"failed (exit status {status})")
                  for status in range(1, 9)}
        collectd = self.act(*(always(name, body) for name, (body, _) in cases.items()), **options)
        for name, (_, outcome) in cases.items():
            self.assert_outcome(name, outcome)
        for text in "out", "err", "unfinished":
            collectd.wait_line(f'notify_slotmem: action "good" says: {text}$')
        self.wait_counter("actions_done-good", 1)
        self.wait_counter("actions_failed-n3", 1)

    def test_exit_statuses_and_output_reach_the_log(self):
        self.assert_outcomes_are_logged()

    def test_exit_statuses_survive_the_exec_plugin(self):
        self.assert_outcomes_are_logged(extra=slotmem.plugin("exec", 'Exec "nobody" "/bin/true"'))

    def test_exit_statuses_survive_an_ignored_sigchld(self):
        self.assert_outcomes_are_logged(wrapper=["env", "--ignore-signal=CHLD"])

    def test_exit_77_is_a_refusal(self):
        self.act(always("shy", "exit 77")).wait_line(r'"shy" for the node: .+: refused \(.+\)$')
        self.wait_counter("actions_refused-shy", 1)

    def test_a_hung_script_and_its_children_are_killed_at_the_timeout(self):
        hung = script("trap '' TERM; sleep 1000 & echo $$ $! >$0.pids; wait")
        self.act(action("hung", 'On "always"', f'Exec "{hung}"', "Timeout 3"))
        self.assert_outcome("hung", "failed (timed out after 3 s)")
        started = [int(pid) for pid in read(f"{hung}.pids").split()]
        self.assertEqual(len(started), 2)
        wait_for(lambda: not any(map(alive, started)), "the script's processes to end")
        self.wait_counter("actions_failed-hung", 1)

    def test_a_running_script_holds_up_neither_sampling_nor_shutdown(self):
        slow = script("touch $0.began; exec sleep 1000")
        collectd = self.act(action("slow", 'On "always"', f'Exec "{slow}"', "Timeout 1000"),
                            extra="ReadThreads 1\n")
        wait_for(slow.with_suffix(".began").exists, "the script to begin")
        collectd.wait_samples(6)
        self.assertEqual(collectd.stop(), 0)

    def test_a_flood_of_output_is_cut(self):
        collectd = self.act(always("lines", "yes | head -n 2000000"),
                            always("line", "head -c 20000000 /dev/zero | tr '\\0' x"))
        self.assert_outcome("lines", "done")
        self.assert_outcome("line", "done")
        self.assertLess(len(collectd.log()), 200_000)

    def test_output_stays_text(self):
        collectd = self.act(always("odd", r"printf '%%s%%n \033[2J\r\377\0 end\n'"))
        self.assert_outcome("odd", "done")
        self.assertIn("%s%n", collectd.wait_line('"odd" says: '))
        self.assertNotRegex(collectd.log(), r"[\x00-\x09\x0b-\x1f]|\\xff")

    def test_a_daemon_that_a_script_starts_does_not_hold_up_the_outcome(self):
        self.act(always("forks", "setsid sleep 300 &", "Timeout 200"))
        self.assert_outcome("forks", "done")

    def test_a_script_that_vanished_after_the_start_is_off(self):
        path = script("true")
        collectd = self.start(slotmem.config(ON_CUE, action("gone", 'On "cue"', f'Exec "{path}"')))
        path.unlink()
        self.cue()
        collectd.wait_line(r'action "gone" for the node: .+: refused \(the action is off: .+\)$')
        collectd.wait_samples(2)

    def test_arguments_pass_through_no_shell(self):
        recorder = Recorder()
        self.act(action("note", 'On "always"', recorder.exec + ' "two words" "$(id); *"'))
        facts = recorder.wait()
        self.assertEqual(facts["args"], ["two words", "$(id); *"])
        self.assertEqual(facts["SLOTMEM_ALERT"], "always")
        self.assertIn("node_bytes-total", facts["SLOTMEM_REASON"])
        self.assertFalse(facts.get("SLOTMEM_JOB"))

    def test_a_script_inherits_no_descriptor_and_no_signal_setting(self):
        collectd = self.act(always(
            "look", "echo fds $(ls /proc/self/fd); grep -E '^Sig(Blk|Ign)' /proc/self/status"),
            wrapper=["python3", "-c", ODD_SIGNALS])
        ignored = re.search(r"SigIgn:\s(\w+)", read(f"/proc/{collectd.process.pid}/status"))[1]
        self.assertTrue(int(ignored, 16) & 1 << 31, "collectd does not ignore signal 32")
        self.assert_outcome("look", "done")
        collectd.wait_line("says: fds 0 1 2 3$")  # 3 is the directory that ls reads
        collectd.wait_line("says: SigBlk:.0{16}$")
        collectd.wait_line("says: SigIgn:.0{16}$")

    def test_a_dry_run_starts_no_script(self):
        recorder = Recorder()
        self.start(slotmem.config(ALWAYS, action("note", 'On "always"', recorder.exec), True))
        self.assert_outcome("note", "dry run")
        self.collectd.wait_samples(4)
        self.assertEqual(recorder.runs(), [])
