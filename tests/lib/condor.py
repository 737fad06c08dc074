"""A one-machine HTCondor pool: Daemons sets it up, and Pool uses it, whoever started it."""

import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from . import drop_ins, watch
from .system import (DEADLINE, add_user, alive, pids, read, read_or_empty, run, tail, wait_for,
                     write_whole)

CONFIG_DIR = Path("/etc/condor/config.d")
LOG_DIR = Path("/var/log/condor")
DROP_IN = Path("/usr/share/slotmem/condor/50-slotmem.conf")
MEMLOAD = "/opt/workloads/memload"
# Not under /tmp, of which each job has its own.
MAILBOXES = Path("/srv/mailboxes")

# Without URL transfers, no startd or starter runs the Python plugins to ask what they can do.
# With no least time between cycles, a job starts in a third of a second, and not in two.
BASE_CONFIG = """
use ROLE : CentralManager
use ROLE : Submit
use ROLE : Execute
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
ENABLE_KERNEL_TUNING = false
DISCARD_SESSION_KEYRING_ON_STARTUP = false
RUNBENCHMARKS = false
ENABLE_URL_TRANSFERS = false
CONDOR_FSYNC = false
NUM_CPUS = 16
MEMORY = 4096
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 0
NEGOTIATOR_MIN_INTERVAL = 0
SCHEDD_INTERVAL = 2
SCHEDD_MIN_INTERVAL = 0
SCHEDD_INTERVAL_TIMESLICE = 0.5
UPDATE_INTERVAL = 5
UID_DOMAIN = {domain}
TRUST_UID_DOMAIN = true
"""

Ad = dict[str, Any]


@functools.cache
def path_setting(name: str) -> Path:
    """For a file that stays where it is for as long as the tests run."""
    return Path(run("condor_config_val", name).stdout.strip())


def startd_ads(address: str) -> list[Ad]:
    """A startd always has a slot, so an empty answer means that it gave none."""
    done = run("condor_status", "-direct", address, "-json")
    ads = json.loads(done.stdout.strip() or "[]")
    assert ads, f"the startd at {address} gave no slot: {done.stderr}"
    return ads


def evaluate_in_slot(slot: str, expression: str, address: str | None) -> str:
    """Asks the startd at that address, or the collector for None. The slot must be there."""
    source = ["-direct", address] if address else []
    done = run("condor_status", *source, "-af", "Name", expression)
    found = [row.partition(" ")[2] for row in done.stdout.splitlines()
             if row.startswith(f"{slot}@")]
    assert found, f"no {slot} in the answer about {expression}: {done.stdout}{done.stderr}"
    return found[0]


class MasterWatch:
    """Notices the end of the master, and reads those of its daemons in its log."""

    LOG = LOG_DIR / "MasterLog"
    ENDED = re.compile(rb"The (?:STARTD|SCHEDD|COLLECTOR|NEGOTIATOR|SHARED_PORT) \(pid (\d+)\) "
                       rb"(?!exited with status 0\b)(?:exited|died|was killed).*")

    def __init__(self, master: int) -> None:
        self.master = master
        self.offset = 0
        # What stands before this master's banner is about earlier masters.
        banner = self.new_lines().rfind(b"** PID = %d\n" % master)
        if banner >= 0:
            self.offset = banner

    def new_lines(self) -> bytes:
        try:
            with open(self.LOG, "rb") as log:
                size = log.seek(0, os.SEEK_END)
                self.offset = log.seek(self.offset if self.offset <= size else 0)
                text = log.read()
        except FileNotFoundError:
            return b""
        text = text[:text.rfind(b"\n") + 1]
        self.offset += len(text)
        return text

    def __call__(self) -> str | None:
        if not alive(self.master):
            asked = watch.ended_by_the_test(self.master) or \
                read_or_empty(self.LOG).endswith("EXITING WITH STATUS 0\n")
            return None if asked else f"condor_master (pid {self.master}) has died"
        return "; ".join(line[0].decode() for line in self.ENDED.finditer(self.new_lines())
                         if not watch.ended_by_the_test(int(line[1]))) or None


class Daemons:
    """Configures the daemons, and runs them where no service manager does."""

    @staticmethod
    def configure(config: str = "", cgroups: bool = False, drop_in: bool | str = False) -> None:
        """`drop_in` installs an execute node's drop-in as `setup` does, to be read after all of
        the site's files. With "copy" it is copied into config.d, as an admin without setup does."""
        base = BASE_CONFIG.format(domain=socket.gethostname().partition(".")[2] or "localdomain")
        if not cgroups:
            base += "BASE_CGROUP =\n"
        write_whole(CONFIG_DIR / "40-test.conf", f"{base}{config}\n")
        drop_ins.install(execute="strict" if drop_in is True else None)
        if drop_in == "copy":
            shutil.copy(DROP_IN, CONFIG_DIR)
        else:
            (CONFIG_DIR / DROP_IN.name).unlink(missing_ok=True)

    @staticmethod
    def start() -> None:
        run("install", "-d", "-o", "condor", "-g", "condor", "/run/condor", "/run/lock/condor")
        run("condor_master")

    @staticmethod
    def stop() -> None:
        watch.drop(MasterWatch)
        masters = pids("-x", "condor_master")
        for master in masters:
            with contextlib.suppress(ProcessLookupError):  # It forks for a moment at times.
                os.kill(master, signal.SIGQUIT)
        wait_for(lambda: not any(map(alive, masters)), "HTCondor to stop", every=0.05)


class Report(NamedTuple):
    """A line from memload's `report` step."""
    pid: int
    bytes: int
    seconds: float


class Mailbox:
    """A directory through which a test and a workload signal each other. In a workload's steps,
    `@NAME` is the file NAME in it: `touch 100 report @ready wait @go`."""

    def __init__(self) -> None:
        MAILBOXES.mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(dir=MAILBOXES))
        self.path.chmod(0o777)

    def expand(self, steps: str) -> str:
        return steps.replace(" @", f" {self.path}/")

    def send(self, name: str) -> None:
        (self.path / name).touch()

    def reports(self, name: str = "ready") -> list[Report]:
        assert self.path.is_dir(), f"the mailbox {self.path} has gone"
        rows = map(str.split, read_or_empty(self.path / name).splitlines())
        return [Report(int(pid), int(size), float(seconds)) for pid, size, seconds in rows]

    def wait(self, name: str = "ready", count: int = 1, deadline: float = DEADLINE) -> Report:
        """Waits for that many reports, and returns the last of them."""
        return wait_for(lambda: self.reports(name)[count - 1:], f"{count} of {self.path / name}",
                        deadline, every=0.05)[0]


@dataclass
class Job:
    pool: "Pool"
    id: str
    owner: str
    mailbox: Mailbox

    def ad(self) -> Ad:
        """Its ad in the queue, where it must be."""
        answer = run("condor_q", "-allusers", "-json", self.id).stdout
        assert answer.strip(), f"job {self.id} is not in the queue"
        return json.loads(answer)[0]

    def in_queue(self) -> bool:
        return bool(run("condor_q", "-allusers", self.id, "-af", "ClusterId").stdout.strip())

    def slot_ad(self) -> Ad:
        """Waits until it has a slot."""
        return wait_for(lambda: [ad for ad in self.pool.slot_ads() if ad.get("JobId") == self.id],
                        f"job {self.id} to get a slot", every=0.5)[0]

    def slot(self) -> str:
        return self.slot_ad()["Name"].partition("@")[0]

    def starter(self) -> int:
        """It forks to transfer files, so it is the oldest of its name."""
        pattern = f"^condor_starter .* {self.slot()} "
        return wait_for(lambda: pids("-o", "-f", pattern), f"the starter of job {self.id}")[0]

    def pids(self) -> list[int]:
        """The starter's descendants."""
        found = pids("-P", str(self.starter()))
        for pid in found:
            found.extend(pids("-P", str(pid)))
        return found

    def events(self) -> str:
        """Its user log."""
        return read(self.mailbox.path / "events")

    def wait_ended(self) -> None:
        wait_for(lambda: "Job terminated" in self.events(), f"job {self.id} to end")

    def remove(self) -> None:
        run("condor_rm", self.id, check=False)


class Pool:
    """Submits to, and asks, the running daemons."""

    def wait_ready(self) -> None:
        """From here on, a daemon that dies ends every wait."""
        masters = pids("-o", "-r", "D,R,S,T", "-x", "condor_master")
        assert masters, f"condor_master does not run\n{tail(MasterWatch.LOG, 20)}"
        watch.add(MasterWatch, MasterWatch(masters[0]))
        wait_for(self.slot_ads, "the startd", every=0.2)
        wait_for(lambda: run("condor_q", "-allusers"), "the schedd", every=0.2)

    def submit(self, steps: str, memory: int = 100, owner: str = "alice", extra: str = "",
               count: int = 1) -> Job:
        """Runs memload with these steps. `extra` is more lines for the submit file."""
        mailbox = Mailbox()
        return self._submit(f"executable = {MEMLOAD}\narguments = {mailbox.expand(steps)}\n{extra}",
                            mailbox, memory, owner, count)

    def submit_script(self, script: str, memory: int = 100, owner: str = "alice", extra: str = "",
                      count: int = 1) -> Job:
        """Runs a bash script, which has memload on its PATH."""
        mailbox = Mailbox()
        path = mailbox.path / "job.sh"
        search_path = shlex.quote(f"/usr/sbin:/usr/bin:{os.path.dirname(MEMLOAD)}")
        path.write_text(f"#!/bin/bash\nexport PATH={search_path}\n{mailbox.expand(script)}\n")
        path.chmod(0o755)
        return self._submit(f"executable = {path}\n{extra}", mailbox, memory, owner, count)

    def _submit(self, lines: str, mailbox: Mailbox, memory: int, owner: str, count: int) -> Job:
        add_user(owner)
        description = f"""
            transfer_executable = false
            should_transfer_files = yes
            transfer_output_files = ""
            request_memory = {memory}
            request_disk = 1M
            log = {mailbox.path}/events
            {lines}
            queue {count}
        """
        first = run("condor_submit", "-terse", user=owner, input=description).stdout.split()[0]
        return Job(self, first, owner, mailbox)

    def allow_locking(self) -> None:
        """Lets the jobs that start from now on lock any amount of memory."""
        for startd in pids("-o", "-x", "condor_startd"):
            run("prlimit", f"--pid={startd}", "--memlock=unlimited")

    def startd_address(self) -> str:
        return wait_for(lambda: read(LOG_DIR / ".startd_address").partition("\n")[0],
                        "the startd's address")

    def slot_ads(self) -> list[Ad]:
        """From the startd itself, so never stale."""
        return startd_ads(self.startd_address())

    def drain_reason(self) -> str | None:
        """None unless the node is draining."""
        reasons = [ad.get("DrainReason", "") for ad in self.slot_ads() if ad.get("Draining")]
        return reasons[0] if reasons else None

    def schedd_claims(self) -> list[str]:
        """The slots that the schedd holds, or is asking the startd for."""
        path = path_setting("SCHEDD_ADDRESS_FILE")
        done = run("condor_status", "-direct", read(path).partition("\n")[0], "-af", "Name")
        assert not done.stderr, done.stderr
        return done.stdout.split()

    def remove_jobs(self) -> None:
        """Empties the queue, with each owner's rights, as root may have none at the schedd.

        If an idle job is removed while the schedd is claiming a slot for it, HTCondor leaves that
        slot Claimed and Idle (see pool/test_stuck_slots.py). So the jobs are first changed to fit
        no slot, and the idle ones go only once every earlier request has had its answer."""
        def apply(tool: str, owners: set[str], constraint: str, *arguments: str) -> None:
            """A tool fails if its jobs have just left, so only the next look at the queue tells."""
            for owner in owners:
                run(tool, "-constraint", f'Owner == "{owner}" && {constraint}', *arguments,
                    user=owner, check=False)

        def emptied() -> bool:
            may_match = 'unparse(Requirements) != "false"'
            rows = [row.split() for row in run(
                "condor_q", "-allusers", "-constraint", "JobStatus != 3 && JobStatus != 4",
                "-af", "Owner", "JobStatus", may_match).stdout.splitlines()]
            matching = {owner for owner, _, matches in rows if matches == "true"}
            started = {owner for owner, status, _ in rows if status != "1"}
            apply("condor_qedit", matching, may_match, "Requirements=false", "SlotmemLearn=false")
            apply("condor_rm", started, f"JobStatus != 1 && !({may_match})")
            if rows and not matching and not started and not self.schedd_claims():
                apply("condor_rm", {row[0] for row in rows}, f"!({may_match})")
            return not rows

        wait_for(emptied, "the queue to be empty")

    def taken_slots(self) -> list[tuple[str, str, str]]:
        return [(ad["Name"].partition("@")[0], ad["State"], ad["Activity"])
                for ad in self.slot_ads()
                if ad["State"] in ("Claimed", "Preempting") or ad["SlotType"] == "Dynamic"]

    def clear(self) -> None:
        """Removes every job, and fails unless every slot comes free."""
        self.remove_jobs()
        self.wait_free()

    def wait_free(self) -> None:
        def free() -> bool:
            left = self.taken_slots() + pids("-x", "condor_starter")
            assert not left, f"{left}\n{self.logs()}"
            return True
        wait_for(free, "the slots to be free", every=0.2)

    def logs(self, lines: int = 20) -> str:
        paths = [LOG_DIR / "StartLog", LOG_DIR / "SchedLog", *sorted(LOG_DIR.glob("StarterLog.*"))]
        return "".join(tail(path, lines) for path in paths[:6])
