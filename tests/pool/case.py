"""What the pool tests share. Each test starts with no job, no collectd and no stored state."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from lib import memory, slotmem
from lib.case import LoggedCase
from lib.collectd import Collectd
from lib.condor import MEMLOAD, Daemons, Mailbox, Pool, path_setting
from lib.system import (MIB, add_user, alive, as_user, pids, read_or_empty, run, stat_fields,
                        wait_for)

USERS = ("alice", "bob")
EXCEEDED = slotmem.alert("exceeded", 'Above "slot_ratio-used" 1.0')
ALWAYS = slotmem.alert("always", 'Above "node_bytes-total" 1')
ON_CUE = slotmem.alert("cue", 'Above "node_processes-defunct" 20')
THRESHOLD = """
LoadPlugin threshold
<Plugin threshold>
  <Plugin "slotmem">
    <Type "slot_ratio">
      Instance "used"
      FailureMax 1.0
      Persist true
    </Type>
  </Plugin>
</Plugin>
"""


def kill(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not alive(pid), f"process {pid} to end", every=0.02)


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: stat_fields(pid)[0] == "T", f"process {pid} to stop")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def script(body, interpreter="/bin/bash"):
    """A script that only root can change."""
    Path("/opt/scripts").mkdir(exist_ok=True)
    path = Path(tempfile.mkdtemp(dir="/opt/scripts")) / "script"
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)
    return path


class Recorder:
    """An action's script that notes its environment and arguments."""

    def __init__(self):
        self.path = script('jq -cn \'$ENV + {args: $ARGS.positional}\' --args -- "$@" >>"$0.runs"')
        self.exec = f'Exec "{self.path}"'

    def runs(self):
        assert self.path.exists(), "the script has gone, so it could not have run"
        return [json.loads(line) for line in read_or_empty(f"{self.path}.runs").split("\n")[:-1]]

    def wait(self, count=1):
        return wait_for(lambda: self.runs()[count - 1:], f"run {count} of the script")[0]


class NodeCase(LoggedCase):
    """A machine with no HTCondor running."""

    def setUp(self):
        self.collectd = None
        slotmem.forget()
        self.addCleanup(memory.stage)
        for user in USERS:
            add_user(user)

    def logs(self):
        return self.collectd.logs() if self.collectd else ""

    def start(self, config="LoadPlugin slotmem", **options):
        return self.launch(Collectd(config, **options))

    def launch(self, collectd):
        self.collectd = collectd
        self.addCleanup(self.stop_cleanly, collectd)
        collectd.start()
        wait_for(collectd.samples, "the first sample", every=0.03)
        return collectd

    def stop_cleanly(self, collectd):
        self.assertIn(collectd.stop(), (0, None), "collectd's exit status")

    def login(self, user, steps, wrapper=(), **options):
        """Runs memload outside HTCondor until the test ends, and returns its report."""
        mailbox = Mailbox()
        command = [*wrapper, MEMLOAD, *mailbox.expand(f"{steps} report @ready hold").split()]
        process = subprocess.Popen(command, start_new_session=True, **{**as_user(user), **options})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return mailbox.wait()

    def cue(self):
        """Raises the alert ON_CUE."""
        self.login("alice", "defunct 30")

    def wait_mib(self, name, mib):
        self.collectd.wait_value(name, mib * MIB, slotmem.tolerance(mib * MIB))

    def wait_used(self, job, mib):
        self.wait_mib(f"{job.slot()}/slot_bytes-used", mib)

    def assert_mib(self, size, mib):
        self.assertIsNotNone(size)
        self.assertAlmostEqual(size / MIB, mib, delta=slotmem.tolerance(mib * MIB) / MIB)

    def known(self, name):
        return self.collectd.known(name)

    def first(self, name):
        return self.known(name)[0]

    def highest(self, name):
        self.assertTrue(self.known(name), f"{name} never had a value")
        return max(self.known(name))

    def wait_counter(self, name, count):
        wait_for(lambda: self.known(f"node/{name}")[-1:] == [count], f"{name} to be {count}")

    def alerts(self, severity):
        return [note for note in self.collectd.notifications()
                if (note.plugin, note.type, note.severity) == ("slotmem", "alert", severity)]

    def complaints(self):
        """Leaves out what collectd's own plugins say, and slowness, which is a benchmark's."""
        return [line for level in ("[warning]", "[error]") for line in self.collectd.lines(level)
                if "plugin: MHD_OPTION" not in line and "above its read interval" not in line
                and "Not sleeping because" not in line]


class PoolCase(NodeCase):
    """A pool that runs for the whole class, with CONFIG added to its settings."""

    CONFIG = ""
    DROP_IN = False
    pool = Pool()

    @classmethod
    def setUpClass(cls):
        Daemons.configure(cls.CONFIG, drop_in=cls.DROP_IN)
        Daemons.start()
        cls.addClassCleanup(Daemons.stop)
        cls.pool.wait_ready()

    def setUp(self):
        super().setUp()
        # A new collectd would journal the last test's jobs that ended in the second of its start.
        history = path_setting("STARTD_HISTORY")
        if history.is_file():
            os.truncate(history, 0)
        self.addCleanup(self.clear)

    def clear(self):
        self.pool.remove_jobs()
        if self.pool.drain_reason() is not None:
            # Cancelled any sooner, a drain leaves the startd's retirement time at 0.
            wait_for(lambda: all((ad["State"], ad["Activity"]) == ("Drained", "Idle")
                                 for ad in self.pool.slot_ads()), "the drain's end", every=0.5)
            run("condor_drain", "-cancel", self.pool.startd_address())
        self.pool.wait_free()
        for pid in pids("-U", ",".join(USERS)):
            kill(pid)
        run("ipcrm", "--all=shm")

    def logs(self):
        return super().logs() + self.pool.logs(8)

    def running(self, steps, memory=100, owner="alice", reports=1, **options):
        """Submits a job that stays after its steps, and waits until it has done them."""
        job = self.pool.submit(f"{steps} report @ready hold", memory, owner, **options)
        job.mailbox.wait(count=reports)
        return job

    def leave(self, mib, owner="alice", **options):
        """Runs a job that detaches a process and exits at once. Returns that process's PID."""
        job = self.pool.submit(f"detach touch {mib} report @left hold --", owner=owner, **options)
        job.wait_ended()
        return job.mailbox.wait("left").pid

    def wait_identified(self, job):
        """Waits until collectd has this job in its slot, and returns the slot's name."""
        slot = job.slot()
        self.collectd.wait_value(f"{slot}/slot_job-cluster", int(job.id.partition(".")[0]))
        return slot

    def assert_untouched(self, job):
        self.assertEqual([alive(report.pid) for report in job.mailbox.reports()][:1], [True])
        self.assertNotIn("evicted", job.events())
        self.assertEqual(job.events().count("Job executing"), 1)

    def wait_evicted(self, job):
        wait_for(lambda: "evicted" in job.events(), f"job {job.id} to be evicted")
        # A job that was evicted before it could report has its second run in the mailbox.
        pid = job.mailbox.wait().pid
        wait_for(lambda: not alive(pid), f"the process of job {job.id} to end")
