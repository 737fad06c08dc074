"""Jobs of the less usual kinds, for the pool and the guest alike."""

import re
import subprocess
from contextlib import contextmanager
from typing import ContextManager, Iterator

from .condor import MEMLOAD, Job, Mailbox, Pool
from .system import add_user, as_user, read, run, wait_for

# A script that runs a pool of its own, and a job of 150 MiB in that.
PILOT = """
mkdir -p pilot/{log,spool,execute,lock,run}
export CONDOR_CONFIG=$PWD/pilot/config
cat >$CONDOR_CONFIG <<END
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = $PWD/pilot
LOCK = $PWD/pilot/lock
RUN = $PWD/pilot/run
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:9700
USE_SHARED_PORT = false
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
RUNBENCHMARKS = false
ENABLE_URL_TRANSFERS = false
CREATE_CGROUP_WITHOUT_ROOT = true
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_INTERVAL = 2
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 2
MEMORY = 2000
END
unset "${!_CONDOR_@}" CONDOR_INHERIT
condor_master -f &
cat >payload.sub <<END
executable = /opt/workloads/memload
arguments = name payload touch 150 report @ready hold
request_memory = 1000
request_disk = 1M
queue
END
until condor_submit payload.sub; do sleep 1; done
wait
"""

BACKFILL = """
MEMORY = 3072
SLOT_TYPE_1 = 100%
SLOT_TYPE_1_PARTITIONABLE = true
SLOT_TYPE_1_START = TARGET.BackfillJob =!= true
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_2 = 100%
SLOT_TYPE_2_PARTITIONABLE = true
SLOT_TYPE_2_BACKFILL = true
SLOT_TYPE_2_START = TARGET.BackfillJob =?= true
NUM_SLOTS_TYPE_2 = 1
"""


def submit_checkpointing(pool: Pool, first: str, second: str, memory: int) -> Job:
    """Runs memload with the first steps, checkpoints, and is started again with the second."""
    return pool.submit_script(
        f"[[ -e saved ]] && exec memload {second}\n: >saved\nexec memload {first} exit 85", memory,
        extra="checkpoint_exit_code = 85\ntransfer_checkpoint_files = saved")


@contextmanager
def _as_session(owner: str, *command: str, typed: str = "") -> Iterator[None]:
    run("install", "-d", "/run/sshd")
    session = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True,
                               **as_user(owner))
    try:
        assert session.stdin
        session.stdin.write(typed)
        session.stdin.close()
        yield
    finally:
        session.kill()
        session.wait()


def ssh_session(job: Job, steps: str) -> ContextManager[None]:
    """Runs memload in an ssh_to_job session."""
    return _as_session(job.owner, "condor_ssh_to_job", "-auto-retry", job.id,
                       f"{MEMLOAD} {job.mailbox.expand(steps)}")


@contextmanager
def interactive_job(pool: Pool, steps: str, memory: int) -> Iterator[Job]:
    """Types a memload command into `condor_submit -interactive`."""
    add_user("alice")
    mailbox = Mailbox()
    description = mailbox.path / "job.sub"
    description.write_text(f"request_memory = {memory}\nrequest_disk = 1M\n"
                           f"should_transfer_files = yes\nlog = {mailbox.path}/events\nqueue\n")
    with _as_session("alice", "condor_submit", "-interactive", str(description),
                     typed=f"{MEMLOAD} {mailbox.expand(steps)}\n"):
        event = wait_for(lambda: re.search(r"\((\d+)\.", read(mailbox.path / "events")),
                         "the job to be submitted")
        yield Job(pool, f"{int(event[1])}.0", "alice", mailbox)
