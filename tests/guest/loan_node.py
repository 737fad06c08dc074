"""What the tests of loans share."""

from lib import elastic
from lib.collectd import Collectd
from lib.system import MIB, read, wait_for

from .elastic_node import ElasticTest
from .node import cgroup_of

ONCE = "requirements = NumJobStarts == 0"


def kernel(job, name):
    """A setting of the job's cgroup: MiB for a size, and None for "max"."""
    text = read(cgroup_of(job.pid) / name).strip()
    return None if text == "max" else int(text) // (MIB if name.startswith("memory") else 1)


def outcome(job):
    """Waits for the job's first run to end, and returns "finished" or why it was held."""
    def ended():
        events = job.events()
        if "Job was held" in events:
            return elastic.wait_held(job)
        return "Job terminated" in events and "finished"
    return wait_for(ended, f"job {job.id} to end", every=0.5)


class LoanTest(ElasticTest):
    CONFIG = "SLOTMEM_RELEASE_DELAY = 3600"
    INTERVAL = 3

    def lend(self, policy=None):
        self.collectd = Collectd(policy or elastic.policy(), self.INTERVAL).start()
        self.collectd.wait_line('action "grant" for the node.*: done')

    def start_jobs(self, *wanted):
        """Each is a job's steps and its request. They must report as ready."""
        jobs = [self.pool.submit(steps, memory, extra=ONCE) for steps, memory in wanted]
        return [self.ready(job) for job in jobs]

    def wait_braked(self, job, braked=True):
        wait_for(lambda: (kernel(job, "memory.high") is not None) == braked, "the brake")

    def assert_unharmed(self, job):
        self.assertEqual(outcome(job), "finished")
        self.assertEqual(elastic.runs(job), 1)
