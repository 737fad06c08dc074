"""The guest with the drop-ins of the elastic policy, at a patient site."""

from lib import elastic
from lib.collectd import Collectd
from lib.policies import policy
from lib.system import MIB, read, read_or_empty, run, wait_for

from .node import CGROUP, NodeTest, cgroup_of

ONCE = "requirements = NumJobStarts == 0"


def limit_mib(pid):
    name = "memory.max" if CGROUP == "v2" else "memory.limit_in_bytes"
    return int(read(cgroup_of(pid) / name)) // MIB


def kernel(job, name):
    """A setting of the job's cgroup: MiB for a size, and None for "max"."""
    text = read(cgroup_of(job.pid) / name).strip()
    return None if text == "max" else int(text) // (MIB if name.startswith("memory") else 1)


def scores(pid):
    """The oom_score_adj of the processes in that process's job."""
    members = "".join(map(read_or_empty, cgroup_of(pid).rglob("cgroup.procs"))).split()
    found = {read_or_empty(f"/proc/{member}/oom_score_adj") for member in members} - {""}
    assert found, f"no process is left beside {pid}"
    return {int(score) for score in found}


def wait_first_in_line(*pids):
    """The lender gives the highest score once it has seen a job pass its allocation."""
    wait_for(lambda: all(scores(pid) == {1000} for pid in pids), "a borrower's score")


def wait_lending(collectd, what="idle memory"):
    def said():
        return collectd.lines("lending: ")[-1:] == [f"[notice] notify_slotmem: lending: {what}"]
    wait_for(said, f"the node to lend {what}")


def doctor_says():
    return " ".join(run("slotmem", "doctor", check=False).stdout.split())


def outcome(job):
    """Waits for the job's first run to end, and returns "finished" or why it was held."""
    def ended():
        events = job.events()
        if "Job was held" in events:
            return elastic.wait_held(job)
        return "Job terminated" in events and "finished"
    return wait_for(ended, f"job {job.id} to end", every=0.3)


def cap_htcondor(size):
    run("systemctl", "set-property", "--runtime", "condor", f"MemoryMax={size}")


class ElasticTest(NodeTest):
    # With no swap for jobs, v1 has a second limit, which must be raised first.
    SETTINGS = elastic.SITE + """
        MEMORY = 1536
        DISABLE_SWAP_FOR_JOB = true
        POLLING_INTERVAL = 5
        PERIODIC_EXPR_INTERVAL = 3
        SLOTMEM_RELEASE_DELAY = 3600
    """
    DROP_INS = "elastic"
    INTERVAL = 2

    def setUp(self):
        super().setUp()
        self.wait_node('SlotmemState == "stopped"')

    def wait_node(self, expression):
        wait_for(lambda: "true" in run("condor_status", "-direct", self.pool.startd_address(),
                                       "-af", expression).stdout, expression, every=1)

    def start_lending(self, **settings):
        self.collectd = Collectd(policy("elastic", **settings), self.INTERVAL).start()

    def lend(self, **settings):
        self.start_lending(**settings)
        wait_lending(self.collectd, "idle memory" if CGROUP == "v2" else
                     "unallocated memory only, as the node has cgroup v1")

    def start_jobs(self, *wanted):
        """Each is a job's steps and its request. They must report as ready."""
        jobs = [self.pool.submit(steps, memory, extra=ONCE) for steps, memory in wanted]
        return [self.ready(job) for job in jobs]

    def wait_memory_high(self, job, is_set=True):
        wait_for(lambda: (kernel(job, "memory.high") is not None) == is_set,
                 f"memory.high of job {job.id} to be {'set' if is_set else 'removed'}")

    def wait_back(self, job, mib):
        """Waits until the job has its own limit, and a bystander's score."""
        wait_for(lambda: limit_mib(job.pid) == mib and max(scores(job.pid)) <= 800,
                 f"job {job.id} to be a bystander again")

    def assert_unharmed(self, job):
        self.assertEqual(outcome(job), "finished")
        self.assertEqual(elastic.runs(job), 1)
