"""How long a job waits for a loan, and what lending costs, at collectd's default interval."""

import signal
import statistics
import time
from pathlib import Path

from guest.elastic_node import ONCE, ElasticTest, kernel
from guest.node import cgroup_of
from lib import elastic
from lib.system import read, read_or_empty, stat_fields, wait_for


class Speed(ElasticTest):
    INTERVAL = 10

    def cpu_percent(self, seconds):
        """Of the lender's thread, and of all of collectd."""
        pid = self.collectd.process.pid
        lender, = [task for task in Path(f"/proc/{pid}/task").iterdir()
                   if read_or_empty(task / "comm") == "slotmem loans\n"]

        def spent():
            return (int(read(lender / "schedstat").split()[0]) / 1e9,
                    sum(map(int, stat_fields(pid)[11:13])) / 100)
        before = spent()
        time.sleep(seconds)
        return [round(100 * (end - begin) / seconds, 3) for begin, end in zip(before, spent())]

    def test_time_to_a_loan_and_cost(self):
        self.lend()
        # The clock starts 8 MiB before the allocation is reached.
        jobs = self.start_jobs(*7 * [(
            "touch 119 report @ready wait @go report @begun touch 20 report @done wait @end", 128)])
        self.collectd.wait_samples(2)
        print(f"\n% of a core, lender and collectd, on a quiet node: {self.cpu_percent(20)}")
        waits = []
        for job in jobs:
            high = cgroup_of(job.pid) / "memory.high"
            job.mailbox.send("go")
            wait_for(lambda: int(read(high)) > 128 << 20, "the loan", every=0.002)
            waits.append((time.monotonic() - job.mailbox.wait("begun").seconds) * 1000)
            job.mailbox.wait("done")
            job.mailbox.send("end")
            self.assert_unharmed(job)
        print(f"Time to a loan: median {statistics.median(waits):.0f} ms, "
              f"longest {max(waits):.0f} ms, of {len(waits)}")

        streamer = self.pool.submit_script(
            "head -c 200M /dev/zero >file; sync file; memload report @ready hold & "
            "while cat file >/dev/null; do :; done", 128, extra=ONCE)
        self.ready(streamer)
        percent = self.cpu_percent(20)
        events = read(cgroup_of(streamer.pid) / "memory.events").split()
        print(f"The same while a job reaches memory.high without end: {percent}; {events}")
        self.assertGreater(int(events[events.index("high") + 1]), 100)
        self.assertLessEqual(kernel(streamer, "memory.high"), 128)
        self.assertLess(statistics.median(waits), 100)
        self.assertLess(percent[0], 2)

        # A collectd that hangs is no better than a dead one.
        self.collectd.process.send_signal(signal.SIGSTOP)
        self.wait_memory_high(streamer, False)
        self.collectd.process.send_signal(signal.SIGCONT)
        self.wait_memory_high(streamer)
        self.assertEqual(elastic.runs(streamer), 1)
