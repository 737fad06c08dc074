"""The guest as an execute node. Each HTCondor command costs most of a second in emulation,
so these helpers go by /proc and the job's event log where they can."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from lib import drop_ins, watch
from lib.case import LoggedCase
from lib.collectd import Collectd
from lib.condor import Daemons, MasterWatch, Pool
from lib.slotmem import JOURNAL, alert, config, forget, tolerance
from lib.system import MIB, alive, parent, read, read_or_empty, run, stat_fields, wait_for

from . import CGROUP

SPARE = Path("/mnt")
INTERVAL = 1
DAY = 86400
UNIT_DROP_INS = Path("/etc/systemd/system/collectd.service.d")

# Each starter reads these anew, so a test may change them with no restart.
NO_CGROUP = "BASE_CGROUP ="
NO_LIMIT = "CGROUP_MEMORY_LIMIT_POLICY = none"
SHARED_DEV_SHM = "MOUNT_PRIVATE_DEV_SHM = false"

EXCEEDED_ALERT = alert("exceeded", 'Above "slot_ratio-used" 1.0')
EXCEEDED = config(EXCEEDED_ALERT)

# With no claim reused, each job starts in a new slot. From 24 on, jobs get no swap by default.
GUEST_CONFIG = """
CLAIM_WORKLIFE = 0
DISABLE_SWAP_FOR_JOB = false
NEGOTIATOR_INTERVAL = 5
SCHEDD_INTERVAL = 5
UPDATE_INTERVAL = 60
"""

# On v1, HTCondor 23 moves a job into its cgroup after the start, which here can take seconds.
AWAIT_CGROUP = """#!/bin/bash
until [[ $(</proc/$$/cgroup) =~ :memory:[^:]*htcondor ]]; do sleep 0.1; done
exec "$@"
"""


def configure(settings="", policy=None):
    """With a policy, both roles get its drop-ins, as `slotmem setup` writes them."""
    if CGROUP == "v1" and NO_CGROUP not in settings:
        wrapper = Path("/opt/await-cgroup")
        if not wrapper.exists():
            wrapper.write_text(AWAIT_CGROUP)
            wrapper.chmod(0o755)
        settings += f"\nUSER_JOB_WRAPPER = {wrapper}"
    Daemons.configure(GUEST_CONFIG + settings, cgroups=True)
    drop_ins.install(execute=policy, submit=policy)


_in_force = None


def stop_condor():
    global _in_force
    _in_force = None
    watch.drop(MasterWatch)
    run("systemctl", "stop", "condor")


def start_condor(settings="", policy=None):
    """One pool serves for as long as the same settings are asked for, and no daemon has died."""
    global _in_force
    if _in_force == (settings, policy) and not watch.death():
        return
    stop_condor()
    configure(settings, policy)
    run("systemctl", "start", "condor")
    wait_for(lambda: named("condor_master"), "systemd to start the master")
    Pool().wait_ready()
    _in_force = settings, policy


def named(name):
    """Unlike `pgrep -f`, this cannot block on a process that is stuck."""
    return [int(entry) for entry in os.listdir("/proc")
            if entry.isdigit() and read_or_empty(f"/proc/{entry}/comm") == f"{name}\n"]


def starter_of(pid):
    while read(f"/proc/{pid}/comm") != "condor_starter\n":
        pid = parent(pid)
    return pid


def slot_of(pid):
    return re.search(r"slot\d+_\d+", read(f"/proc/{starter_of(pid)}/cmdline")).group()


def cgroup_of(pid):
    """The directory of the memory cgroup that holds the job's limits."""
    controller, mount = ("", "") if CGROUP == "v2" else ("memory", "/memory")
    path = re.search(f":{controller}:(.*)", read(f"/proc/{pid}/cgroup")).group(1)
    directory = Path(f"/sys/fs/cgroup{mount}{path}")
    return directory.parent if directory.suffix == ".scope" else directory


def wait_blocked(pid):
    wait_for(lambda: stat_fields(pid)[:1] == ["D"], f"process {pid} to block")


def wait_gone(pid):
    wait_for(lambda: not alive(pid), f"process {pid} to end", every=0.05)


def journal_line(job):
    return wait_for(lambda: [line for line in map(json.loads, read(JOURNAL).splitlines())
                             if line["job"] == job.id], f"job {job.id} in the journal")[0]


def reserve_huge_pages(mib):
    Path("/proc/sys/vm/nr_hugepages").write_text(str(mib // 2))


@contextmanager
def swap(mib):
    run("fallocate", "-l", f"{mib}M", "/swap")
    run("mkswap", "/swap")
    run("swapon", "/swap")
    try:
        yield
    finally:
        run("swapoff", "/swap")


class NodeTest(LoggedCase):
    """Starts with no job and no state. A failure shows what slotmem and collectd said."""
    SETTINGS = ""
    DROP_INS = None

    def setUp(self):
        self.pool = Pool()
        self.collectd = None
        self.start_condor()
        forget()
        self.addCleanup(self.clear)

    def start_condor(self):
        self.configure()
        start_condor(self.SETTINGS, self.DROP_INS)

    def configure(self, settings=""):
        """Adds settings that each starter reads anew."""
        configure(f"{self.SETTINGS}\n{settings}", self.DROP_INS)

    def logs(self):
        if not self.collectd or not self.collectd.samples():
            return self.collectd.logs() if self.collectd else self.pool.logs()
        last = {name: self.collectd.latest(name) for name in self.collectd.names_ever()}
        return self.collectd.logs(15) + " ".join(
            f"{name}={value / MIB:.1f}M" if "bytes" in name else f"{name}={value:g}"
            for name, value in last.items() if value)

    def clear(self):
        status = self.collectd.stop() if self.collectd else None
        try:
            self.pool.remove_jobs()
            wait_for(lambda: not named("condor_starter"), "the starters to exit")
            self.pool.wait_free()
        except (AssertionError, watch.DaemonDied):
            stop_condor()  # The next test gets a new pool.
            raise
        self.assertIn(status, (0, None), "collectd's exit status")

    def start_collectd(self, plugins=config()):
        self.collectd = Collectd(plugins, INTERVAL).start()
        self.collectd.wait_samples(1)

    def start_service(self, plugins=config(), drop_in=None):
        """Starts collectd under its own unit, with a shipped drop-in. Returns its process id.
        Only the guest with HTCondor 23 has that unit."""
        UNIT_DROP_INS.mkdir()
        self.addCleanup(run, "systemctl", "daemon-reload")
        self.addCleanup(shutil.rmtree, UNIT_DROP_INS)
        self.addCleanup(self.service, "stop")
        if drop_in:
            shutil.copy(f"/usr/share/slotmem/systemd/{drop_in}", UNIT_DROP_INS)
        self.collectd = Collectd(plugins, INTERVAL)
        shutil.copy(self.collectd.config_file, "/etc/collectd/collectd.conf")
        run("systemctl", "daemon-reload")
        return self.service("start")

    def service(self, verb):
        """Starts, stops or restarts collectd's unit. Should it then die, every wait ends."""
        watch.drop("service")
        run("systemctl", verb, "collectd")
        pid = int(run("systemctl", "show", "-P", "MainPID", "collectd").stdout)
        if verb != "stop":
            watch.add("service", lambda: None if alive(pid) else "collectd has ended by itself")
        return pid

    def ready(self, job, count=1, name="ready"):
        """Waits for the job's reports, and notes its first process and its slot on it."""
        job.mailbox.wait(name, count)
        job.pid = min(report.pid for report in job.mailbox.reports(name))
        job.at = slot_of(job.pid)
        return job

    def end(self, job):
        """Ends a job that waits for `@end`."""
        starter = starter_of(job.pid)
        job.mailbox.send("end")
        wait_gone(starter)

    def expect(self, name, mib):
        """Waits until a value is within the promised 2% or 4 MiB."""
        def arrived():
            value = self.collectd.cached(name)
            assert value is not None and abs(value - mib * MIB) <= tolerance(mib * MIB), value
            return True
        wait_for(arrived, f"{name} to be {mib} MiB", every=0.25)

    def expect_slot(self, job, **mib):
        for name, size in mib.items():
            self.expect(f"{job.at}/slot_bytes-{name}", size)

    def known(self, name):
        return self.collectd.known(name)

    def notes(self, kind, job=None, severity=None):
        return [note for note in self.collectd.notifications() if note.type == kind
                and (job is None or f"job {job.id} " in note.message)
                and severity in (None, note.severity)]

    def freeze_spare_disk(self):
        """Until thaw_spare_disk, whoever writes under SPARE is in state D, and cannot be killed."""
        run("fsfreeze", "--freeze", SPARE)
        self.addCleanup(self.thaw_spare_disk)

    def thaw_spare_disk(self):
        run("fsfreeze", "--unfreeze", SPARE, check=False)
