"""Loans on a node with 2 GiB of RAM and MEMORY = 1536, at collectd's default interval."""

import signal
import statistics
import time
from pathlib import Path

from guest.loan_node import ONCE, LoanTest, kernel, outcome
from guest.node import cgroup_of, start_condor, wait_gone
from lib import elastic, policies
from lib.collectd import Collectd
from lib.slotmem import JOURNAL
from lib.system import read, read_or_empty, run, stat_fields, wait_for

BYSTANDER = "touch 700 report @ready wait @go touch 60 report @grown wait @end", 768
BURST = "touch 100 report @ready wait @go touch 190 report @midway touch 200 sleep 2", 256


class Node(LoanTest):
    CONFIG = LoanTest.CONFIG + "\nMEMORY = 1536"
    INTERVAL = 10

    @classmethod
    def setUpClass(cls):
        start_condor("MEMORY = 1536")

    def tearDown(self):
        print("", *self.collectd.lines("left to lend"), read_or_empty(JOURNAL), sep="\n")


class Bystander(Node):
    def burst(self, before=lambda: None, during=lambda: None):
        self.lend()
        bystander, *borrowers = self.start_jobs(BYSTANDER, BURST, BURST, BURST)
        print("\nlimits:", [kernel(job, "memory.max") for job in (bystander, *borrowers)],
              read("/proc/meminfo").splitlines()[2])
        before()
        for job in borrowers:
            job.mailbox.send("go")
        self.borrowers = borrowers
        during()
        # It grows into its own allocation after the loans were made.
        bystander.mailbox.send("go")
        outcomes = [outcome(job) for job in borrowers]
        print(*outcomes, sep="\n")
        bystander.mailbox.wait("grown")
        if not self.collectd.running():
            self.wait_braked(bystander, False)
            wait_for(lambda: kernel(bystander, "memory.max") == 768, "its own limit")
        bystander.mailbox.send("end")
        self.assert_unharmed(bystander)
        return outcomes

    def test_three_bursts(self):
        self.assertIn("finished", self.burst())

    def test_collectd_is_killed_before(self):
        self.burst(before=lambda: self.collectd.kill())

    def test_collectd_is_killed_midway(self):
        def kill():
            wait_for(lambda: any(job.mailbox.reports("midway") for job in self.borrowers),
                     "a loan", every=0.02)
            self.collectd.kill()
        self.burst(during=kill)

    def test_a_cap_on_htcondor(self):
        run("systemctl", "set-property", "--runtime", "condor", "MemoryMax=900M")
        self.addCleanup(run, "systemctl", "set-property", "--runtime", "condor",
                        "MemoryMax=infinity")
        self.lend()
        bystander, borrower = self.start_jobs(("touch 480 report @ready wait @end", 512),
                                              ("touch 200 report @ready wait @go leak 250 20", 256))
        borrower.mailbox.send("go")
        print("\n" + outcome(borrower))
        bystander.mailbox.send("end")
        self.assert_unharmed(bystander)


class Kinds(Node):
    def test_a_checkpoint_a_job_at_its_ceiling_and_one_that_streams(self):
        self.lend()
        restarts = self.pool.submit_script(
            "test -e once && exec memload touch 220; touch once; memload touch 200; exit 85",
            128, extra="checkpoint_exit_code = 85")
        greedy, streamer = self.start_jobs(("report @ready wait @go touch 300", 128),
                                           ("report @ready cache file 160 report @done hold", 128))
        greedy.mailbox.send("go")
        streamer.mailbox.wait("done")
        self.assertEqual(kernel(streamer, "memory.high"), 127)
        self.assertRegex(outcome(greedy), r"used 2[56]\d MiB .* policy lets it borrow no more")
        self.assertEqual(outcome(restarts), "finished")
        wait_for(lambda: self.known("node/jobs_lost")[-1] == 1, "the count of lost runs")
        wait_for(lambda: self.known("node/jobs_saved")[-1] == 1, "the count of saved jobs")


class Blame(Node):
    CONFIG = Node.CONFIG + """
        SLOTMEM_RELEASE_DELAY = 0
        SLOTMEM_LEARN = up
    """

    def test_a_job_that_the_nodes_oom_killer_took_runs_again_at_its_size_and_teaches_nothing(self):
        def cap(size):
            run("systemctl", "set-property", "--runtime", "condor", f"MemoryMax={size}")

        def requests(job):
            return run("condor_q", "-allusers", job.id.partition(".")[0], "-af",
                       "RequestMemory").stdout.split()
        self.collectd = Collectd(policies.policy("watch-only", {}), 10).start()
        first = "requirements = ProcId == 0"
        job = self.ready(
            self.pool.submit("touch 400 report @ready hold", 512, extra=first, count=2))
        self.addCleanup(cap, "infinity")
        cap("380M")
        wait_gone(job.pid)
        cap("infinity")
        job.mailbox.wait("ready", 2)

        greedy = self.pool.submit("touch 150 report @ready hold", 128, extra=first, count=2)
        greedy.mailbox.wait()
        self.assertEqual((requests(job), requests(greedy)), (["512"] * 2, ["384"] * 2))


class Speed(Node):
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
        print(f"The same while a job trips its brake without end: {percent}; {events}")
        self.assertGreater(int(events[events.index("high") + 1]), 100)
        self.assertLessEqual(kernel(streamer, "memory.high"), 128)
        self.assertLess(statistics.median(waits), 100)
        self.assertLess(percent[0], 2)

        # A collectd that hangs is no better than a dead one.
        self.collectd.process.send_signal(signal.SIGSTOP)
        self.wait_braked(streamer, False)
        self.collectd.process.send_signal(signal.SIGCONT)
        self.wait_braked(streamer)
        self.assertEqual(elastic.runs(streamer), 1)
