"""reap ends what is proven to be an ended job's, and nothing else."""

import os
import re
import subprocess

from lib import slotmem
from lib.system import DEADLINE, MIB, alive, pids, read, run, wait_for
from pool.case import PoolCase
from pool.gatecase import REAP

HTCONDOR = "23"

# No more capabilities than collectd's unit needs to grant.
CONFINED = ("setpriv", "--bounding-set=-all,+sys_ptrace,+dac_read_search,+kill,+setuid")


def segment_sizes():
    return sorted(int(row.split()[3]) // MIB for row in read("/proc/sysvipc/shm").splitlines()[1:])


def suspected_pids():
    return [process["pid"] for found in slotmem.status()["leftovers"] if not found["proven"]
            for process in found.get("processes", [])]


class Reap(PoolCase):
    def wait_leftover(self, mib):
        self.wait_mib("node/node_bytes-leftover", mib)

    def leave_script(self, script):
        """Leaves a shell behind, which gets its mailbox as $1."""
        job = self.pool.submit_script(
            "memload report @ready wait @go\n"
            "(setsid env -i PATH=$PATH bash @stray.sh @. </dev/null &>/dev/null &)\n"
            "memload wait @left")
        (job.mailbox.path / "stray.sh").write_text(script)
        job.mailbox.send("go")
        job.wait_ended()
        wait_for(lambda: slotmem.status()["leftovers"], "the shell to be leftover")
        return job

    def test_it_ends_leftovers_and_spares_all_else(self):
        self.start()
        running = self.running("detach sysv-keep 11 report @stray hold -- touch 10")
        culprit = self.pool.submit(
            "detach sysv-keep 20 touch 30 report @left hold -- sysv-keep 10 wait @go")
        kept = self.pool.submit("detach touch 15 report @left hold --", owner="bob")
        login = self.login("alice", "touch 10")
        suspect = self.login("alice", "touch 12",
                             env={"_CONDOR_SCRATCH_DIR": "/var/lib/condor/execute/dir_99999"})
        run("memload", "sysv-keep", "13", user="alice")
        left = culprit.mailbox.wait("left").pid
        self.wait_identified(culprit)
        self.wait_used(culprit, 60)
        # Root's shell in the job's namespace, as an admin who looks into it.
        admin = self.login(None, "touch 5", wrapper=("nsenter", "-m", "-t", str(left)))
        culprit.mailbox.send("go")
        self.wait_leftover(75)
        wait_for(lambda: suspect.pid in suspected_pids(), "the suspect", every=1)
        spared = [login, suspect, admin, running.mailbox.wait("stray"), kept.mailbox.wait("left")]

        self.assertRegex(run(REAP, "--dry-run").stdout, r"2 ended jobs: would free 7\d.* MiB")
        self.assertTrue(alive(left))
        self.assertEqual(segment_sizes(), [10, 11, 13, 20])

        first, last = run(*CONFINED, REAP, "--spare", "b*").stdout.splitlines()
        self.assertRegex(first, rf"^job {culprit.id} of alice: freed [\d.]+ MiB "
                                r"\(processes: 1, SysV segments: 2\)$")
        self.assert_mib(float(re.match(r"1 ended job: freed ([\d.]+) MiB", last)[1]) * MIB, 60)
        self.assertFalse(alive(left))
        self.assertEqual(segment_sizes(), [11, 13])
        self.assertEqual([report for report in spared if not alive(report.pid)], [])
        self.assert_untouched(running)

    def test_term_comes_first_also_for_a_stopped_process_and_with_no_collectd(self):
        job = self.leave_script('trap "touch $1/termed; exit" TERM; touch $1/left; kill -STOP $$')
        run(REAP, "--grace", "10m")
        self.assertTrue((job.mailbox.path / "termed").exists())
        self.assertEqual(run(REAP).stdout, "no proven leftover has a process or a segment to end\n")

    def test_leftovers_that_ignore_term_and_replace_each_other_are_all_killed(self):
        self.start()
        self.leave_script("""
            trap "" TERM
            relay() { sleep 0.3; relay & }
            keeper() { while :; do memload touch 2 hold; done; }
            for _ in 1 2 3; do relay & keeper & done
            touch $1/left""")
        self.assertIn("freed", run(REAP, "--grace", "1").stdout)
        self.assertEqual([pid for pid in pids("-U", "alice") if alive(pid)], [])

    def test_one_reap_runs_at_a_time(self):
        """The leftover outlasts TERM until it is told to go, which keeps the first reap at work."""
        job = self.leave_script('trap "echo >>$1/terms" TERM; mkfifo $1/end; touch $1/left\n'
                                'exec 3<>$1/end; until read -t 0.1 -u 3; do :; done')
        terms = job.mailbox.path / "terms"

        def reap(**variables):
            process = subprocess.Popen([REAP, "--grace", "10m"], env={**os.environ, **variables},
                                       stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            self.enterContext(process)
            self.addCleanup(process.kill)
            return process

        actions = [reap(SLOTMEM_ACTION=name) for name in ("one", "two", "three")]
        wait_for(lambda: [each.poll() for each in actions].count(75) == 2 and terms.exists(),
                 "one action to reap, and two to be put off")
        self.assertEqual({each.stdout.read() for each in actions if each.returncode},
                         {"retry soon\nanother reap is running\n"})
        admin = reap()
        wait_for(lambda: re.search(rf"-> FLOCK .* {admin.pid} ", read("/proc/locks")),
                 "the admin's reap to wait")
        self.assertIn("would free", run(REAP, "--dry-run").stdout)
        self.assertIn("Permission denied", run("cat", str(slotmem.RUNTIME / "reap.lock"),
                                               user="alice", check=False).stderr)
        self.assertEqual(read(terms), "\n")

        run("tee", str(job.mailbox.path / "end"), input="\n", user="alice")
        self.assertEqual(admin.communicate(timeout=DEADLINE),
                         ("no proven leftover has a process or a segment to end\n",
                          "slotmem: waiting for another reap to end\n"))
        self.assertEqual(sorted(each.wait(DEADLINE) for each in actions), [0, 75, 75])

    def test_bad_use_is_refused(self):
        for user, words, complaint in (
                ("alice", [], "needs root"), (None, ["--grace", "soon"], "--grace expects"),
                (None, ["--spare"], "--spare expects"), (None, ["1234"], "unexpected argument")):
            done = run(REAP, *words, user=user, check=False)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(complaint, done.stderr)
