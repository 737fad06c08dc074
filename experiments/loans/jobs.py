"""The jobs of the mix, and what became of them."""

import random
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from lib.condor import MEMLOAD
from lib.system import add_user, run

EVENT = re.compile(r"^(\d{3}) \(\d+\.(\d+)\.\d+\) (.*?)^\.\.\.$", re.M | re.S)


class Job(NamedTuple):
    kind: str
    request: int
    need: int
    steps: str


def make_job(number: int, dice: random.Random) -> Job:
    kind = ("honest", "bursting", "leaking", "late", "cache")[number % 5]
    request = 384 if kind == "late" else 128
    low, high = {"bursting": (1.1, 1.9), "leaking": (1.1, 2.3), "late": (0.98, 0.995),
                 "honest": (0.1, 0.57), "cache": (0.1, 0.57)}[kind]
    need = int(request * dice.uniform(low, high))
    # Each runs for about 10 s, so that a slot is seldom between two jobs.
    steps = {"honest": f"touch {need} sleep 10",
             "bursting": f"touch 30 sleep {dice.uniform(0, 8):.1f} touch {need - 30} sleep 5",
             "leaking": f"touch 60 sleep 3 leak {need - 60} 20",
             "late": f"touch 40 sleep 8 touch {need - 40} sleep 2",
             "cache": f"touch {need} sleep 4 cache /var/tmp/file{number} 130 sleep 4"}[kind]
    return Job(kind, request, need, f"name job{number} {steps}")


def submit(jobs: list[Job], log: Path, gate: Path, retry: bool) -> None:
    """No job begins its steps before the file `gate` exists."""
    add_user("alice")
    rows = "".join(f"{job.request} {job.request * 2} {job.request * 4} {job.steps}\n"
                   for job in jobs)
    run("condor_submit", user="alice", input=f"""
        executable = {MEMLOAD}
        transfer_executable = false
        should_transfer_files = no
        request_disk = 1M
        request_memory = $(size)
        # A claimed slot of a larger job would save it with no loan.
        requirements = TARGET.DynamicSlot =!= true || TARGET.Memory < RequestMemory + 128
        {"retry_request_memory = $(second), $(third)" if retry else ""}
        arguments = wait {gate} $(steps)
        log = {log}
        queue size, second, third, steps from (\n{rows})\n""")


def tally(jobs: list[Job], events: list[tuple[str, str, str]],
          runs: list[dict[str, Any]]) -> dict[str, Any]:
    starts = Counter(int(proc) for code, proc, _ in events if code == "001")
    finished = {int(proc) for code, proc, text in events if "(return value 0)" in text}
    sizes = [(int(proc), int(size)) for code, proc, text in events if code == "001"
             for size in re.findall(r"^\s+Memory = (\d+)$", text, re.M)]
    bystanders = {n for n, job in enumerate(jobs) if job.need <= job.request}
    twice = {n for n, job in enumerate(jobs) if job.request < job.need <= 2 * job.request}
    at_once = {n for n in finished if starts[n] == 1}
    last_run = {seen["job"]: seen for seen in runs}

    def longest_stall(cache: bool) -> float:
        return max(seen["stall"] for seen in runs
                   if seen["job"] in bystanders and (jobs[seen["job"]].kind == "cache") == cache)
    return {
        "finished": len(finished), "bystanders": len(bystanders),
        "killed": len(bystanders - at_once),
        "resized": sum(starts[n] > 1 and len({size for m, size in sizes if m == n}) > 1
                       for n in bystanders),
        "frozen": sum(seen["frozen"] for seen in runs if seen["job"] in bystanders),
        "stall": longest_stall(False), "cache_stall": longest_stall(True),
        "twice": len(twice), "twice_at_once": len(twice & at_once),
        "lost_cpu": sum(seen["cpu"] for seen in runs
                        if seen["job"] not in finished or seen is not last_run[seen["job"]])}
