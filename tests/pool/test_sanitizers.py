"""Real collectd under ThreadSanitizer and valgrind, through jobs, alerts, scripts and shutdown."""

import glob
import re
from pathlib import Path

from lib import slotmem
from lib.collectd import Collectd
from lib.slotmem import JOURNAL, VACATE, action, alert
from lib.system import read, run, wait_for
from pool.case import ALWAYS, EXCEEDED, THRESHOLD, PoolCase, kill, script

HTCONDOR = "23"

TSAN_PLUGINS = "/opt/workloads/tsan"

# Shutdown does not wait for a question to the startd, so its thread may still run at the exit.
SUPPRESSION = """{
    the thread-local storage of a running task
    Memcheck:Leak
    match-leak-kinds: possible
    ...
    fun:_dl_allocate_tls
    ...
    fun:task_start
}
"""


class SanitizerCase(PoolCase):
    def exercise(self, plugins, wrapper):
        """Runs collectd twice, so that the second run restores what the first has stored."""
        talk = script("seq 100; exit 3")
        config = THRESHOLD + f'PluginDir "{plugins}"\n' + slotmem.config(
            ALWAYS + EXCEEDED + alert("clogged", 'Above "node_bytes-leftover" "10M"'),
            action("talk", 'On "always"', f'Exec "{talk}"')
            + action("threshold", 'OnThreshold "slot_ratio-used"', 'Exec "/bin/true"')
            + action("clean", 'On "clogged"', 'Exec "/bin/true"', 'ExecOnClear "/bin/true"'))
        self.collectd = collectd = Collectd(config, 0.5, wrapper)
        self.addCleanup(collectd.stop)
        collectd.start()
        job = self.running("touch 140 sysv 4 fork 2", extra="requirements = NumJobStarts == 0")
        leftover = self.leave(20, "bob")
        self.login("bob", "touch 1")
        for pattern in ('"talk" .*: failed', '"threshold" .*: done', '"clean" .*: done'):
            collectd.wait_line(pattern)
        self.assertIn(plugins, read(f"/proc/{collectd.process.pid}/maps"))
        statuses = [collectd.stop()]

        collectd.configure(config + slotmem.block(
            "Plugin", "notify_slotmem", action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')))
        collectd.start()
        kill(leftover)
        collectd.wait_line(r'"clean" \(on clear\) .*: done')
        collectd.wait_line('"vacate" .*: done')
        self.pool.remove_jobs()
        wait_for(lambda: f'"job":"{job.id}"' in read(JOURNAL), "the journal")
        self.pool.clear()
        collectd.wait_samples(4)
        return statuses + [collectd.stop()]

    def reports(self, pattern):
        return [read(path) for path in glob.glob(pattern)]


class ThreadSanitizer(SanitizerCase):
    def test_thread_sanitizer_finds_nothing(self):
        runtime, = glob.glob("/usr/lib/*/libtsan.so.2")
        # It needs its usual addresses. collectd is not instrumented, but its locks are seen.
        wrapper = ["setarch", "--addr-no-randomize", "env", f"LD_PRELOAD={runtime}",
                   "TSAN_OPTIONS=log_path=/tmp/tsan exitcode=0"]
        self.assertIn("__tsan_write", run("cat", f"{TSAN_PLUGINS}/slotmem.so").stdout)
        statuses = self.exercise(TSAN_PLUGINS, wrapper)
        self.assertFalse(found := "".join(self.reports("/tmp/tsan.*")), "\n" + found)
        self.assertEqual(statuses, [0, 0])


class Valgrind(SanitizerCase):
    LONG = True

    def test_valgrind_finds_nothing(self):
        Path("/tmp/suppression").write_text(SUPPRESSION)
        statuses = self.exercise("/usr/lib/collectd", [
            "valgrind", "--leak-check=full", "--keep-debuginfo=yes", "--num-callers=30",
            "--child-silent-after-fork=yes", "--suppressions=/tmp/suppression",
            "--log-file=/tmp/valgrind.%p"])
        reports = self.reports("/tmp/valgrind.*")
        self.assertEqual(re.findall(r"ERROR SUMMARY: (\d+)", "".join(reports)), ["0", "0"],
                         "\n" + "".join(reports))
        self.assertEqual(statuses, [0, 0])
