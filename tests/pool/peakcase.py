"""A pool in which a job's figures reach its ad only when its run ends."""

import json
import socket
from pathlib import Path

from lib.system import MIB, read, run, wait_for
from pool.case import PoolCase


def chirp_file(job):
    scratch = Path(f"/proc/{job.starter()}/cwd").resolve()
    return next(path for path in (scratch / ".chirp.config", scratch.parent / "user/.chirp.config")
                if path.exists())


def wait_told(job, mib, name="SlotmemPeakUsage"):
    """Waits until the job's starter holds a figure of this size at least, for its next update."""
    host, port, cookie = read(chirp_file(job)).split()

    def told():
        with socket.create_connection((host, int(port))) as link, link.makefile("rw") as text:
            print(f"cookie {cookie}\nget_job_attr_delayed {name}", file=text, flush=True)
            assert text.readline() == "0\n"
            value = text.read(max(0, int(text.readline())))
            return value.isdigit() and int(value) >= mib
    wait_for(told, f"the starter of job {job.id} to be told of {mib} MiB", every=0.3)


class PeakCase(PoolCase):
    """No regular update comes while a test runs, as for any job of a few minutes."""

    DROP_IN = True
    CONFIG = """
        STARTER_INITIAL_UPDATE_INTERVAL = 3600
        STARTER_UPDATE_INTERVAL = 3600
        SLOTMEM_CLOSE_ON_STALL = never
        SCHEDD.DENY_WRITE = root@*, condor@$(UID_DOMAIN)
    """

    def assert_forks(self, size):
        """Eight processes that share 100 MiB have page tables and stacks of their own."""
        self.assertTrue(100 * MIB <= size <= 110 * MIB, size)

    def peak_in(self, tool, job):
        """Waits until that tool shows the job with a peak, and returns it in bytes."""
        def peak():
            ads = json.loads(run(tool, job.id, "-json", user=job.owner).stdout.strip() or "[]")
            return ads and ads[0].get("SlotmemPeakUsage")
        return wait_for(peak, f"the peak of job {job.id} in {tool}", every=0.5) * MIB
