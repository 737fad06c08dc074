"""Whether a job within its allocation can tell that slotmem is there: the work that it does, and
the heap that a JVM picks, with and without the lender, in turn on one full node."""

import argparse
import math
import os
import re
import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from guest.node import cgroup_of
from lib.condor import Pool
from lib.system import MIB, read, read_or_empty, wait_for

from . import full_node
from .full_node import MEMORY, counter, setting

KINDS = {"anonymous": "moves between 95% and 99%", "mapped": "rereads a mapped file at 99%",
         "stream": "streams a file"}
ALLOCATION, JVM_ALLOCATION = 256, 640
TARGET = 0.97
WARM_UP_SECONDS = 2
WORKER = Path(__file__).with_name("worker.py")
JAVA = "/usr/lib/jvm/java-25-openjdk-*/bin/java -Xint -XX:+PrintFlagsFinal -version"


class Worker:
    def __init__(self, pool: Pool, kind: str) -> None:
        self.job = pool.submit_script(
            f"mkfifo @orders; echo $$ > @pid; exec python3 -S {WORKER} {kind} {ALLOCATION} @.",
            ALLOCATION)
        self.kind = kind
        self.folder = self.job.mailbox.path
        self.orders = -1
        self.runs = 0
        self.cgroup = Path()

    def wait_ready(self) -> None:
        def opened() -> bool:
            try:
                self.orders = os.open(self.folder / "orders", os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                raise AssertionError(f"{error}\n{self.job.events()}") from None
            return True
        wait_for(opened, "a worker to fill its allocation")
        self.cgroup = cgroup_of(int(read(self.folder / "pid")))

    def hits(self) -> int:
        return counter(self.cgroup / "memory.events", "high")

    def run(self, seconds: float) -> float:
        """Returns its pace."""
        os.write(self.orders, b"%f\n" % seconds)
        time.sleep(seconds)  # To look sooner would slow it.
        line = wait_for(lambda: read(self.folder / "results").split("\n")[self.runs:-1],
                        "a worker's result", every=0.02)[0]
        self.runs += 1
        pace, share = map(float, line.split())
        # The kernel drops a streaming job's cache in large batches.
        assert share > 0.94 or self.kind == "stream", \
            f"the {self.kind} job holds only {share:.0%} of its allocation"
        return pace


class Jvm:
    """A job that starts a JVM whenever it is asked to."""

    def __init__(self, pool: Pool) -> None:
        self.job = pool.submit_script(
            f"mkfifo @orders; memload report @ready; while read name < @orders; do "
            f"{JAVA} > @$name 2>&1; echo ended >> @$name; done", JVM_ALLOCATION)

    def heap_mib(self, name: str) -> int:
        self.job.mailbox.wait()
        (self.job.mailbox.path / "orders").write_text(f"{name}\n")
        path = self.job.mailbox.path / name
        wait_for(lambda: read_or_empty(path).endswith("ended\n"), "the JVM")
        found = re.search(r" MaxHeapSize += (\d+)(?s:.*)^(openjdk version \S+)", read(path), re.M)
        assert found, read(path)
        print(f"{name} slotmem, {found[2]} picks a heap of {int(found[1]) // MIB} MiB")
        return int(found[1]) // MIB


@contextmanager
def side(name: str, idle: Path) -> Iterator[None]:
    """The memory.high of an idle job shows whether the lender is at work."""
    def lender_at_work() -> bool:
        return math.isfinite(setting(idle, "memory.high"))
    if name == "with":
        collectd = full_node.start_lender()
        wait_for(lender_at_work, "memory.high to be set")
        yield
        assert lender_at_work(), collectd.logs()
        collectd.stop()
    else:
        wait_for(lambda: not lender_at_work(), "memory.high to be removed")
        with full_node.stopped(full_node.daemons()):
            yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20, choices=range(2, 1001, 2), metavar="N",
                        help="an even number (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=1, help="of a run (default: %(default)s)")
    options = parser.parse_args()
    pool = full_node.start("elastic")
    workers = {kind: Worker(pool, kind) for kind in KINDS}
    jvm = Jvm(pool)
    rest = pool.submit("report @ready hold", MEMORY - len(KINDS) * ALLOCATION - JVM_ALLOCATION)
    idle = cgroup_of(rest.mailbox.wait().pid)
    for worker in workers.values():
        worker.wait_ready()
    jvm.job.mailbox.wait()
    full_node.assert_full(pool)

    paces: dict[tuple[str, str], list[float]] = {}
    heaps = {}
    # Each side has two runs in a row, so that each goes first in every other pair.
    turns = [("without", 1), *[("with", 2), ("without", 2)] * (options.pairs // 2)]
    turns[-1] = "without", 1
    for name, runs in turns:
        with side(name, idle):
            # A job that lives at its size has long been met by the lender, and by collectd's start.
            for worker in workers.values():
                worker.run(WARM_UP_SECONDS)
            hits = {kind: worker.hits() for kind, worker in workers.items()}
            for kind in [*KINDS] * runs:
                paces.setdefault((kind, name), []).append(workers[kind].run(options.seconds))
            print(f"{name:8}pace:", *(
                f"{kind} {' '.join(f'{pace:.1f}' for pace in paces[kind, name][-runs:])} "
                f"({workers[kind].hits() - hits[kind]} times at memory.high);"
                for kind in KINDS))
            if name not in heaps:
                heaps[name] = jvm.heap_mib(name)

    faults = []
    for kind, title in KINDS.items():
        low, median, high = statistics.quantiles(
            (ours / alone for ours, alone in zip(paces[kind, "with"], paces[kind, "without"])))
        print(f"A job that {title} does {median:.1%} of its work (quartiles {low:.1%} and "
              f"{high:.1%}, {options.pairs} pairs; target {TARGET:.0%})")
        if median < TARGET:
            faults.append(f"FAIL: a job that {title} is slowed")
    # A JVM takes a quarter of the limit that it sees.
    assert heaps["without"] == JVM_ALLOCATION // 4, "the JVM does not go by its slot"
    if heaps["with"] != heaps["without"]:
        faults.append("FAIL: the JVM picks another heap")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
