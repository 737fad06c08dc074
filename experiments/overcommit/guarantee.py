"""All jobs of an overcommitted node fill their slots at once, at full speed. In every other trial,
each of slotmem's processes is stopped first. Fails unless every guaranteed job lives. It runs in a
guest of 2 GiB."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from guest import overcommit_node as node
from guest.node import cgroup_of, named, start_condor
from lib.collectd import Collectd
from lib.condor import Job, Pool
from lib.system import alive, wait_for
from loans import full_node
from loans.guarantee import HTCONDOR_SCORE, oom_counts, processes_of, show_kills, whole

# By size, the kernel would take the first of these before any other job.
GUARANTEED = 768, 384, 256, 128
OPPORTUNISTIC = 384, 384, 256


class Node:
    """The guaranteed jobs stay for all trials. The opportunistic ones are new in each."""

    def __init__(self, pool: Pool, collectd: Collectd, trials: int) -> None:
        self.pool, self.collectd, self.trials = pool, collectd, 0
        self.guaranteed = [pool.submit("report @ready " + "".join(
            f"wait @grow{n} touch {whole(size)} report @grown{n} wait @free{n} free "
            for n in range(trials)) + "hold", size) for size in GUARANTEED]
        self.pids = [job.mailbox.wait().pid for job in self.guaranteed]
        node.wait_backing(self.guaranteed, "guaranteed")

    def start_opportunistic(self) -> list[Job]:
        """One of them is made of many small processes."""
        jobs = [self.pool.submit(f"report @ready wait @grow fork {forks} "
                                 f"touch {whole(size) // (forks + 1) - bool(forks)} "
                                 "report @grown hold", size, "bob")
                for size, forks in zip(OPPORTUNISTIC, (0, 7, 0))]
        node.wait_backing(jobs, "opportunistic")
        return jobs

    def trial(self, stops: bool, control: bool = False) -> bool:
        """Says whether the guaranteed jobs lived. A control undoes slotmem's scores first."""
        others = self.start_opportunistic()
        pids = [job.mailbox.wait().pid for job in others]
        decoys = wait_for(lambda: list(filter(alive, named("slotmem-decoy"))), "the decoys")
        assert self.collectd.process
        before = oom_counts()
        with (full_node.stopped([self.collectd.process.pid, *full_node.daemons()], decoys)
              if stops else nullcontext()):
            for process in processes_of(full_node.JOBS) if control else ():
                Path(f"/proc/{process}/oom_score_adj").write_text(HTCONDOR_SCORE)
            for job in others:
                job.mailbox.send("grow")
            for job in self.guaranteed:
                job.mailbox.send(f"grow{self.trials}")
            for job, pid in zip(self.guaranteed, self.pids):
                wait_for(lambda: job.mailbox.reports(f"grown{self.trials}") or not alive(pid),
                         "a guaranteed job to grow")
            for job, pid in zip(others, pids):
                wait_for(lambda: job.mailbox.reports("grown") or not alive(pid),
                         "an opportunistic job to grow or go")
            lived, gone = all(map(alive, self.pids)), sum(not alive(pid) for pid in pids)
            counts = {name: count - before[name] for name, count in oom_counts().items()}
            for job in self.guaranteed:
                job.mailbox.send(f"free{self.trials}")
        print(f"{'control' if control else 'stopped' if stops else 'running':8} opportunistic jobs "
              f"gone: {gone}; processes that the kernel killed: {counts['kills']:2}; guaranteed "
              f"jobs {'live' if lived else 'KILLED'}")
        assert (gone or not lived) and not counts["at a job's limit"], f"no shortage: {counts}"
        for job in others:
            job.remove()
        wait_for(lambda: not any(map(alive, pids)) and all(
            full_node.setting(cgroup_of(pid), "memory.current") < 32
            for pid in self.pids if alive(pid)), "the node to empty")
        self.trials += 1
        return lived


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20, help="(default: %(default)s)")
    options = parser.parse_args()
    start_condor(f"{node.SETTINGS}\nNEGOTIATOR_INTERVAL = 2", "overcommit")
    collectd = node.start_collectd(2, WarmUpTime=1)
    try:
        it = Node(Pool(), collectd, options.trials + 1)
        for trial in range(options.trials):
            assert it.trial(stops=trial % 2 == 1), "a guaranteed job was killed"
        print(f"Every guaranteed job lived, in {options.trials} trials of {options.trials}.")
        assert not it.trial(stops=True, control=True), "they live with any score"
    except AssertionError as error:
        print(collectd.logs())
        show_kills()
        sys.exit(f"FAIL: {error}")


if __name__ == "__main__":
    main()
