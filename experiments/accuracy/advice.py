"""Runs seeded jobs under hard limits, with room to spare and then at the size that `slotmem report`
advises. Fails if one is killed, or if the median advice is over 1.3 times the need plus 32 MiB.
Usage, in the guest: python3 -m accuracy.advice SEED"""

import json
import random
import statistics
import sys
from pathlib import Path
from typing import Callable

from lib.condor import Mailbox
from lib.system import MIB, add_user, run

from .experiment import start_collectd, start_pool, wait_journal

ROOM_MIB = 512
JOBS_OF_A_KIND = 3

# No request is rounded up and no claim is reused, so a job's limit is exactly its request.
CONFIG = "NUM_CPUS = 8\nMEMORY = 8192\nMODIFY_REQUEST_EXPR_REQUESTMEMORY = RequestMemory\n"

WORKERS = """
import multiprocessing, os, sys
def report():
    own = next(line for line in open("/proc/self/smaps_rollup") if line.startswith("Pss_Anon:"))
    return int(own.split()[1]) * 1024
def work(_):
    data = b"x" * (int(sys.argv[1]) << 20)
    together.wait()
    held = report()
    together.wait()
    return held
context = multiprocessing.get_context("fork")
together = context.Barrier(3)
with context.Pool(3) as pool:
    print(os.getpid(), sum(pool.map(work, range(3), 1)) + report(), 0, file=open(sys.argv[2], "a"))
"""

Draw = Callable[[int, int], int]

# Each job reports what it holds at its highest, which is its true need.
KINDS: dict[str, Callable[[Draw], str]] = {
    "steady": lambda n: f"memload touch {n(40, 200)} report @need sleep {n(2, 14)}",
    "ramping": lambda n: f"memload leak {n(60, 200)} {n(15, 40)} report @need",
    "50 ms spike": lambda n: (f"memload touch {n(10, 40)} sleep {n(1, 12)} touch {n(80, 250)} "
                              f"report @need sleep 0.05 free sleep {n(0, 4)}"),
    "spike in a child": lambda n: (f"memload touch {n(10, 40)} sleep {n(1, 12)} child touch "
                                   f"{n(80, 250)} report @need -- sleep {n(0, 4)}"),
    "forking": lambda n: f"memload touch {n(15, 35)} fork {n(2, 5)} rewrite report @need sleep 3",
    "streaming": lambda n: (f"memload touch {(size := n(20, 36))} write file {10 * size} "
                            "stream file 1 report @need"),
    "streaming, then a spike": lambda n: (f"memload touch {(size := n(12, 20))} write file "
                                          f"{10 * size} child touch {n(60, 120)} report @need --"),
    "sort": lambda n: f"memload program sort -S {n(30, 70)}M -o sorted /srv/lines -- report @need",
    "xz": lambda n: f"memload program xz -T1 -{n(4, 7)} -c /srv/text -- report @need >text.xz",
    "multiprocessing": lambda n: f"python3 /srv/workers.py {n(15, 50)} @need",
}


class Job:
    def __init__(self, kind: str, command: str) -> None:
        self.kind = kind
        self.mailbox = Mailbox()
        self.script = self.mailbox.path / "job.sh"
        self.script.write_text(
            "#!/bin/sh\nexport PATH=/usr/bin:/opt/workloads\n"
            f"exec {self.mailbox.expand(command)}\n")
        self.script.chmod(0o755)


def write_inputs(generator: random.Random) -> None:
    Path("/srv/workers.py").write_text(WORKERS)
    block = "".join(f"{generator.getrandbits(64):016x}{'.' * 200}\n" for _ in range(2000))
    Path("/srv/lines").write_text(block * 120)
    Path("/srv/text").write_text(block * 8)


def run_all(jobs: list[Job], sizes: list[int], earlier: int) -> list[dict]:
    """Returns each job's line in the journal. Each is a cluster of its own."""
    description = ('transfer_executable = false\nshould_transfer_files = yes\nrequest_disk = 1M\n'
                   'transfer_output_files = ""\nrequirements = NumJobStarts == 0\n')
    ids = [run("condor_submit", "-terse", user="alice", timeout=600,
               input=f"{description}executable = {job.script}\nrequest_memory = {size}\nqueue\n"
               ).stdout.split()[0] for job, size in zip(jobs, sizes)]
    lines = {line["job"]: line for line in wait_journal(earlier + len(jobs))}
    assert [lines[name]["allocated_bytes"] for name in ids] == [size * MIB for size in sizes]
    return [lines[name] for name in ids]


def failed(line: dict) -> bool:
    """A busy startd can be too late with a job's exit status. An OOM kill is known without it."""
    return line["oom_killed"] or line["ended"] not in ("exit 0", "unknown")


def main(seed: int) -> int:
    generator = random.Random(seed)
    start_pool(CONFIG)
    add_user("alice")
    jobs = [Job(kind, draw(generator.randint))
            for _ in range(JOBS_OF_A_KIND) for kind, draw in KINDS.items()]
    write_inputs(generator)
    collectd = start_collectd()
    first = run_all(jobs, [ROOM_MIB] * len(jobs), 0)
    assert not any(map(failed, first)), list(filter(failed, first))
    needs = [max(report.bytes for report in job.mailbox.reports("need")) / MIB for job in jobs]
    groups = json.loads(run("slotmem", "report", "--json").stdout)["groups"]
    by_job = {f"{group['cluster']}.0": group["request_memory_mib"] for group in groups}
    advice = [by_job[line["job"]] for line in first]
    print("The first runs have ended.", flush=True)
    second = run_all(jobs, advice, len(jobs))
    collectd.stop()

    print(f"{'KIND':24} {'NEED':>6} {'PEAK':>6} {'UPPER':>6} {'ADVICE':>6}  AT THAT SIZE")
    for job, need, line, size, again in zip(jobs, needs, first, advice, second):
        print(f"{job.kind:24} {need:6.0f} {(line['peak_bytes'] or 0) / MIB:6.0f} "
              f"{line['peak_upper_bytes'] / MIB:6.0f} {size:6}  {again['ended']}")
    killed = sum(map(failed, second))
    ratio = statistics.median(size / need for size, need in zip(advice, needs))
    over = [size - (1.3 * need + 32) for size, need in zip(advice, needs)]
    print(f"\nadvice: seed {seed}, {len(jobs)} jobs, {killed} killed. The median advice is "
          f"{ratio:.2f} times the need, and {sum(each <= 0 for each in over)} are within "
          "1.3 times the need plus 32 MiB.")
    return int(killed > 0 or statistics.median(over) > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
