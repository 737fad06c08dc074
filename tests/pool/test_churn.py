"""Short jobs pass through the slots while collectd samples five times a second."""

import bisect

from lib.system import MIB, wait_for
from pool.case import PoolCase
from pool.sharedcase import outlast_settling

HTCONDOR = "25"


def size_mib(proc):
    return 8 + 8 * (proc % 3)


class Churn(PoolCase):
    CONFIG = "NUM_CPUS = 8"
    JOBS = 32

    def by_sample(self, name):
        """The known values, keyed by the number of the sample that sent them."""
        return {bisect.bisect(self.starts, at): value
                for at, value in self.collectd.history(name) if value == value}

    def test_nothing_is_leftover_and_no_job_is_billed_for_another(self):
        collectd = self.start(interval=0.2)
        job = self.pool.submit("touch $INT(size) fork 1 sleep 0.7", count=self.JOBS,
                               extra="size = 8 + 8 * ($(Process) % 3)")
        wait_for(lambda: job.events().count("Job terminated") == self.JOBS, "the jobs", 800,
                 every=0.5)
        outlast_settling(collectd)
        collectd.stop()
        self.assertEqual(self.highest("node/node_processes-leftover"), 0)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
        # On a busy machine, a startd with this many jobs to start can keep a question waiting.
        self.assertEqual([line for line in self.complaints() if "condor_status hangs" not in line
                          and "condor_status: timed out" not in line], [])

        times = [at for at, _ in collectd.history("node/node_bytes-total")]
        self.starts = [(before + after) / 2 for before, after in zip(times, times[1:])]
        measured = set()
        for slot in {name.partition("/")[0] for name in collectd.names_ever()} - {"node"}:
            used, peak = (self.by_sample(f"{slot}/slot_bytes-{name}") for name in ("used", "peak"))
            self.assertLess(max(used.values()), (size_mib(2) + 4) * MIB, slot)
            for sample, proc in self.by_sample(f"{slot}/slot_job-proc").items():
                truth = size_mib(int(proc)) * MIB
                self.assertLess(max(used.get(sample, 0), peak.get(sample, 0)), truth + 4 * MIB,
                                f"proc {proc} in {slot}, sample {sample}")
                if peak.get(sample, 0) > truth - 4 * MIB:
                    measured.add(proc)
        self.assertGreater(len(measured), self.JOBS / 4, "too few jobs were seen to prove anything")


class LongChurn(Churn):
    LONG = True
    JOBS = 500
