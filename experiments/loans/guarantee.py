"""With loans out and all of slotmem stopped, bystanders grow at full speed into their whole
allocations, until the node runs out. Fails unless the kernel then kills borrowers and nobody else.
It runs in a guest of 2 GiB."""

import argparse
import re
import sys
import time
from collections import deque
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Iterator, NamedTuple

from guest.node import cgroup_of, named, swap
from lib.collectd import Collectd
from lib.condor import Job, Pool
from lib.system import alive, read, run, wait_for

from . import full_node
from .full_node import JOBS, MEMORY, SERVICE, counter, setting


class Layout(NamedTuple):
    """Allocations in MiB. An idle job has the rest of the node, so that everything would fit if
    nothing were lent."""
    bystanders: tuple[int, ...]
    borrowers: tuple[int, ...]


# The bystanders are smaller than the borrower in the first layout, and larger in the second.
LAYOUTS = Layout((384, 256, 256, 256), (512,)), Layout((1152,), (256, 256))
BORROWERS_USE = 1.85
MANY = 16
CAP_MIB, SWAP_MIB = 1600, 128
# What runs out in each trial of a layout, and how many processes each borrower has.
CASES = [(shortage, processes) for shortage in ("RAM", "cap", "swap", "RAM", "RAM")
         for processes in (1, MANY)]
HTCONDOR_SCORE = "800"
DAEMONS = "master", "startd", "schedd", "collecto", "negotiat", "procd", "shared_p"
CONFIG = "DISABLE_SWAP_FOR_JOB = false\nSLOTMEM_RELEASE_DELAY = 3600"
ONCE = "requirements = NumJobStarts == 0"
# One borrower follows another on the same claim, and is then told what to do.
BORROWER = "echo $$ $1 >> @started; memload wait @go$$; exec memload $(< @steps$$)"


def whole(allocation: int) -> int:
    """All that a job can touch beside its page tables and its stack."""
    return allocation - allocation // 512 - 2


def processes_of(cgroup: Path) -> list[str]:
    return [pid for path in cgroup.rglob("cgroup.procs") for pid in read(path).split()]


def oom_counts() -> dict[str, int]:
    """A cgroup's memory.events counts for its children too, also after they have gone."""
    return {"kills": counter("/proc/vmstat", "oom_kill"),
            "kills in jobs": counter(JOBS / "memory.events", "oom_kill"),
            "at a job's limit": counter(JOBS / "memory.events", "oom"),
            "at the cap": counter(SERVICE / "memory.events.local", "oom")}


@contextmanager
def capped(mib: int) -> Iterator[None]:
    run("systemctl", "set-property", "--runtime", "condor", f"MemoryMax={mib}M")
    try:
        yield
    finally:
        run("systemctl", "set-property", "--runtime", "condor", "MemoryMax=infinity")


class Node:
    """The bystanders of a layout stay for all of its trials. The borrowers are new in each."""

    def __init__(self, pool: Pool, collectd: Collectd, layout: Layout, trials: int,
                 together: bool) -> None:
        if named("condor_starter"):
            pool.clear()
        self.pool, self.collectd, self.layout, self.together = pool, collectd, layout, together
        self.trials = self.borrowings = 0
        self.bystanders = [pool.submit("report @ready " + "".join(
            f"wait @grow{n} touch {whole(size)} report @grown{n} wait @free{n} free "
            for n in range(trials)) + "hold", size, extra=ONCE) for size in layout.bystanders]
        idle = pool.submit("report @ready hold", MEMORY - sum(map(sum, layout)), extra=ONCE)
        self.queue = pool.submit_script(BORROWER, layout.borrowers[0],
                                        extra=f"arguments = $(Process)\n{ONCE}",
                                        count=3 * trials * len(layout.borrowers))
        self.pids = [job.mailbox.wait().pid for job in (*self.bystanders, idle)]

    def borrow(self, processes: int) -> dict[int, int]:
        """Returns the first process of each borrower, by its number in the cluster, or nothing if
        one has reached its limit before its loan came."""
        count, size = len(self.layout.borrowers), self.layout.borrowers[0]
        mailbox = self.queue.mailbox

        def started() -> list[str]:
            lines = read(mailbox.path / "started").splitlines()[self.borrowings * count:]
            return lines if len(lines) == count else []
        borrowers = {int(number): int(pid)
                     for pid, number in map(str.split, wait_for(started, "the borrowers"))}
        self.borrowings += 1
        full_node.assert_full(self.pool)
        for pid in borrowers.values():
            (mailbox.path / f"steps{pid}").write_text(mailbox.expand(
                f"fork {processes - 1} touch {int(size * BORROWERS_USE / processes)} "
                f"report @ready{pid} wait @end{pid}"))
            mailbox.send(f"go{pid}")
        for pid in borrowers.values():
            wait_for(lambda: len(mailbox.reports(f"ready{pid}")) == processes or not alive(pid),
                     "a loan")
        if not all(map(alive, borrowers.values())):
            print(f"A borrower of {processes} processes got no loan in time, so others take over.")
            self.end(borrowers)
            return {}
        for pid in borrowers.values():
            assert setting(cgroup_of(pid), "memory.max") > 1.5 * size, "no loan is out"
        return borrowers

    def end(self, borrowers: dict[int, int]) -> None:
        for pid in borrowers.values():
            self.queue.mailbox.send(f"end{pid}")

    def grow(self) -> float:
        """Returns the seconds until every bystander has grown or died. Their order changes, so that
        each in turn is the one that meets the shortage."""
        began = time.monotonic()
        jobs = deque(zip(self.bystanders, self.pids))
        jobs.rotate(self.trials)
        for job in self.bystanders if self.together else ():
            job.mailbox.send(f"grow{self.trials}")
        for job, pid in jobs:
            job.mailbox.send(f"grow{self.trials}")
            wait_for(lambda: job.mailbox.reports(f"grown{self.trials}") or not alive(pid),
                     "a bystander to grow")
        return time.monotonic() - began

    def shrink(self) -> None:
        for job, pid in zip(self.bystanders, self.pids):
            job.mailbox.send(f"free{self.trials}")
        wait_for(lambda: all(setting(cgroup_of(pid), "memory.current") < 32
                             for pid in self.pids if alive(pid)), "the bystanders to shrink")

    def trial(self, shortage: str, processes: int, control: bool = False) -> bool:
        """Says whether the bystanders lived. A control undoes slotmem's scores first."""
        daemons = [pid for name in DAEMONS for pid in named(f"condor_{name}")[:1]]
        with ExitStack() as stack:
            if shortage != "RAM":
                stack.enter_context(capped(CAP_MIB) if shortage == "cap" else swap(SWAP_MIB))
            borrowers = self.borrow(processes) or self.borrow(processes) or self.borrow(processes)
            assert borrowers, "no loan came in three tries"
            assert self.collectd.process
            decoys = wait_for(lambda: list(filter(alive, named("slotmem-decoy"))), "the decoys")
            stack.enter_context(
                full_node.stopped([self.collectd.process.pid, *full_node.daemons()], decoys))
            if control:
                for process in processes_of(JOBS):
                    Path(f"/proc/{process}/oom_score_adj").write_text(HTCONDOR_SCORE)
            scores = [read(f"/proc/{pid}/oom_score_adj").strip()
                      for pid in (*self.pids[:-1], *borrowers.values())]
            run("dmesg", "--clear")
            before = oom_counts()
            seconds = self.grow()
            counts = {name: count - before[name] for name, count in oom_counts().items()}
            self.shrink()
            killed = [number for number, pid in borrowers.items() if not alive(pid)]
            decoys_killed = len(re.findall(r"Killed process \d+ \(slotmem-decoy\)",
                                           run("dmesg").stdout))
            self.end(borrowers)
        lived = all(map(alive, self.pids))
        print(f"{'control' if control else shortage:8}{processes:3} processes a borrower; scores "
              f"{' '.join(scores)}; grown in {seconds:.1f} s; borrowers killed: {len(killed)}; "
              f"decoys: {decoys_killed}; bystanders {'live' if lived else 'KILLED'}")
        assert counts["kills"] and not counts["at a job's limit"] and \
            bool(counts["at the cap"]) == (shortage == "cap"), f"no such shortage: {counts}"
        assert counts["kills"] == counts["kills in jobs"] + decoys_killed and \
            all(map(alive, daemons)), f"the shortage was not confined to the jobs: {counts}"
        assert killed or not lived, f"no borrower was killed: {counts}"
        for number in killed:
            assert (code := hold_code(self.queue, number)) == "34", f"held with code {code}"
        self.trials += 1
        return lived


def hold_code(cluster: Job, number: int) -> str:
    event = rf"^012 \(\d+\.0*{number}\.000\) .*\n.*\n\s*Code (\d+)"
    return wait_for(lambda: re.findall(event, cluster.events(), re.M), "a borrower's hold")[0]


def show_kills() -> None:
    """The kernel's account of the kills of the last trial."""
    print(*re.findall(r".*(?:invoked oom|memory: usage|Killed process|\] anon \d).*",
                      run("dmesg").stdout)[-30:], sep="\n")


def run_layout(pool: Pool, collectd: Collectd, layout: Layout, cases: list[tuple[str, int]],
               together: bool) -> tuple[int, Node | None]:
    """Returns in how many trials a bystander died, and the node unless one died in the last."""
    print(f"Bystanders of {layout.bystanders} MiB, borrowers of {layout.borrowers}")
    node, deaths = None, 0
    for number, case in enumerate(cases):
        node = node or Node(pool, collectd, layout, len(cases) - number + 1, together)
        if not node.trial(*case):
            show_kills()
            node, deaths = None, deaths + 1
    return deaths, node


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20, choices=range(2, 201, 2), metavar="N",
                        help="an even number; 12 cover every case (default: %(default)s)")
    parser.add_argument("--shortage", choices=("RAM", "cap", "swap"), help="only that kind")
    parser.add_argument("--together", action="store_true",
                        help="four bystanders grow at once, and not one after another")
    options = parser.parse_args()
    layouts = LAYOUTS[:1] if options.together else LAYOUTS
    cases = list(islice(cycle(case for case in CASES if options.shortage in (None, case[0])),
                        options.trials // len(layouts)))
    pool = full_node.start("elastic", CONFIG)
    collectd = full_node.start_lender()
    deaths = 0
    try:
        for layout in layouts:
            died, node = run_layout(pool, collectd, layout, cases, options.together)
            deaths += died
        print(f"The bystanders lived in {options.trials - deaths} of {options.trials} trials.")
        if node and not options.together:
            assert not node.trial("RAM", 1, control=True), "the bystander lives with any score"
    except AssertionError:
        print(collectd.logs())
        show_kills()
        raise
    sys.exit("FAIL: a bystander was killed" if deaths else 0)


if __name__ == "__main__":
    main()
