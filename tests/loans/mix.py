"""One run of the mix, inside the guest: `mix.py hard|retry|slotmem|killed JOBS SEED`.
It ends with JSON. Every side gets the same guest, settings and jobs."""

import json
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from guest.node import configure
from lib import elastic
from lib.collectd import Collectd
from lib.condor import MEMLOAD, Mailbox, Pool
from lib.system import add_user, read_or_empty, run

BASE = Path("/sys/fs/cgroup/system.slice/condor.service/htcondor")
CONFIG = """
NUM_CPUS = 6
MEMORY = 2048
CLAIM_WORKLIFE = 1200
DISABLE_SWAP_FOR_JOB = true
PERIODIC_EXPR_INTERVAL = 5
SLOTMEM_RELEASE_DELAY = 1
"""
EVENT = re.compile(r"^(\d{3}) \(\d+\.(\d+)\.\d+\) (.*?)^\.\.\.$", re.M | re.S)


class Job(NamedTuple):
    kind: str
    request: int
    need: int
    steps: str


def make_job(number: int, dice: random.Random) -> Job:
    kind = ("honest", "bursting", "leaking", "late", "cache")[number % 5]
    request = 384 if kind == "late" else 128
    low, high = {"bursting": (1.1, 1.9), "leaking": (1.1, 2.3), "late": (0.8, 0.95),
                 "honest": (0.3, 0.95), "cache": (0.1, 0.5)}[kind]
    need = int(request * dice.uniform(low, high))
    steps = {"honest": f"touch {need} sleep 2",
             "bursting": f"touch 30 sleep {dice.uniform(0, 2):.1f} touch {need - 30} sleep 1",
             "leaking": f"touch 60 leak {need - 60} 40",
             "late": f"touch 20 sleep 5 touch {need - 20} sleep 1",
             "cache": f"touch {need} cache /var/tmp/file{number} 130"}[kind]
    return Job(kind, request, need, f"name job{number} {steps}")


def submit(jobs: list[Job], log: Path, retry: bool) -> None:
    add_user("alice")
    rows = "".join(f"{job.request} {job.request * 2} {job.request * 4} {job.steps}\n"
                   for job in jobs)
    run("condor_submit", user="alice", input=f"""
        executable = {MEMLOAD}
        transfer_executable = false
        should_transfer_files = no
        request_disk = 1M
        request_memory = $(size)
        {"retry_request_memory = $(second), $(third)" if retry else ""}
        arguments = $(steps)
        log = {log}
        queue size, second, third, steps from (\n{rows})\n""")


def watch_runs(runs: dict[int, dict[str, Any]]) -> None:
    """Notes the kernel's latest figures for each run, since they go with its cgroup."""
    for cgroup in BASE.glob("*@*"):
        try:
            seen = runs.setdefault(cgroup.stat().st_ino, {"job": None, "frozen": False})
            if seen["job"] is None:
                for pid in "".join(map(read_or_empty, cgroup.rglob("cgroup.procs"))).split():
                    if name := re.match(r"job(\d+)", read_or_empty(f"/proc/{pid}/comm")):
                        seen["job"] = int(name[1])
            seen["cpu"] = int((cgroup / "cpu.stat").read_text().split()[1]) / 1e6
            seen["stall"] = int((cgroup / "memory.pressure").read_text().split("=")[-1]) / 1e6
            seen["frozen"] |= (cgroup / "cgroup.freeze").read_text() == "1\n"
        except OSError:
            pass  # The run has just ended.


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


def main(side: str, count: int, seed: int) -> None:
    dice = random.Random(seed)
    jobs = [make_job(number, dice) for number in range(count)]
    lends = side in ("slotmem", "killed")
    if lends:
        elastic.add_drop_ins()
    configure(CONFIG, drop_in=lends)
    run("systemctl", "start", "condor")
    Pool().wait_ready()
    if lends:
        collectd = Collectd(elastic.policy(), 10).start()
        collectd.wait_line('action "grant" for the node.*: done')
    log = Mailbox().path / "events"
    submit(jobs, log, side == "retry")
    runs: dict[int, dict[str, Any]] = {}
    began = look_at = time.monotonic()
    switch_at, kills, ended = began + dice.uniform(5, 30), 0, 0
    while ended < count:
        watch_runs(runs)
        time.sleep(0.25)
        now = time.monotonic()
        if side == "killed" and now > switch_at:
            alive = collectd.running()
            collectd.kill() if alive else collectd.start()
            kills += alive
            switch_at = now + (dice.uniform(0, 10) if alive else dice.uniform(5, 30))
        if now > look_at:
            look_at = now + 10
            events = EVENT.findall(read_or_empty(log))
            ended = len({proc for code, proc, _ in events
                         if code == "005" or (code == "012" and side == "hard")})
            print(f"{now - began:.0f} s: {ended} jobs have ended")
    if lends:
        print(*re.findall(r'.*(?:"hold"|"recall"|"requeue|warning|error).*', collectd.log()),
              sep="\n")
    seen = [seen for _, seen in sorted(runs.items()) if seen["job"] is not None and "stall" in seen]
    print(json.dumps({**tally(jobs, events, seen), "kills": kills}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
