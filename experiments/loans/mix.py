"""One run of the mix, inside the guest: `mix.py hard|retry|slotmem|killed JOBS SEED`.
It ends with JSON. Every side gets the same guest, settings and jobs."""

import json
import random
import re
import statistics
import sys
import time
from typing import Any

from lib.condor import Mailbox
from lib.system import MIB, read_or_empty, run, wait_for

from . import full_node
from .full_node import JOBS, MEMORY, QUANTUM, counter
from .jobs import EVENT, make_job, submit, tally

LOOK_SECONDS = 5
# The events of an eviction, an exit and a hold.
RUN_ENDS = "004", "005", "012"


def watch_runs(runs: dict[int, dict[str, Any]]) -> None:
    """Notes the kernel's latest figures for each run, since they go with its cgroup."""
    for cgroup in JOBS.glob("*@*"):
        try:
            seen = runs.setdefault(cgroup.stat().st_ino, {"job": None, "frozen": False})
            if seen["job"] is None:
                for pid in "".join(map(read_or_empty, cgroup.rglob("cgroup.procs"))).split():
                    if name := re.match(r"job(\d+)", read_or_empty(f"/proc/{pid}/comm")):
                        seen["job"] = int(name[1])
            seen["cpu"] = int((cgroup / "cpu.stat").read_text().split()[1]) / 1e6
            seen["stall"] = int((cgroup / "memory.pressure").read_text().split("=")[-1]) / 1e6
            # HTCondor freezes each cgroup to clear it, once its job has ended.
            seen["frozen"] |= (cgroup / "cgroup.events").read_text() == "populated 1\nfrozen 1\n"
        except OSError:
            pass  # The run has just ended.


def main(side: str, count: int, seed: int) -> None:
    dice = random.Random(seed)
    jobs = [make_job(number, dice) for number in range(count)]
    greedy = {number for number, job in enumerate(jobs) if job.need > job.request}
    lends = side in ("slotmem", "killed")
    pool = full_node.start("elastic" if lends else None, "PERIODIC_EXPR_INTERVAL = 5")
    if lends:
        collectd = full_node.start_lender()
    mailbox = Mailbox()
    log = mailbox.path / "events"
    submit(jobs, log, mailbox.path / "full", side == "retry")
    # These take each slot that the mix leaves, so that its last jobs too run on a full node.
    fillers = pool.submit(f"touch {QUANTUM // 3} hold", QUANTUM, count=MEMORY // QUANTUM,
                          extra="priority = -1\nrequirements = TARGET.DynamicSlot =!= true || "
                                "TARGET.Memory == RequestMemory")
    wait_for(lambda: full_node.allocated(pool) == MEMORY, "the node to fill", every=3)
    mailbox.send("full")
    runs: dict[int, dict[str, Any]] = {}
    loads: list[tuple[float, float]] = []
    began = look_at = time.monotonic()
    switch_at, kills, ended, filling = began + dice.uniform(5, 30), 0, 0, True
    while ended < count:
        watch_runs(runs)
        time.sleep(0.25)
        now = time.monotonic()
        if side == "killed" and now > switch_at:
            alive = collectd.running()
            collectd.kill() if alive else collectd.start()
            kills += alive
            switch_at = now + (dice.uniform(0, 10) if alive else dice.uniform(5, 30))
        if now < look_at:
            continue
        look_at = now + LOOK_SECONDS
        events = EVENT.findall(read_or_empty(log))
        ended = len({proc for code, proc, _ in events
                     if code == "005" or (code == "012" and side == "hard")})
        if filling and greedy <= {int(proc) for code, proc, _ in events if code in RUN_ENDS}:
            filling = False
            run("condor_rm", fillers.id.partition(".")[0], user=fillers.owner)
        load = ""
        if filling and runs:
            loads.append((full_node.allocated(pool) / MEMORY,
                          counter(JOBS / "memory.stat", "anon") / MIB / MEMORY))
            load = "; {:.0%} allocated, {:.0%} used".format(*loads[-1])
        print(f"{now - began:.0f} s: {ended} jobs have ended{load}")
    if lends:
        print(*re.findall(r'.*(?:"stop"|"requeue|lending:|warning|error).*', collectd.log()),
              sep="\n")
    seen = [seen for _, seen in sorted(runs.items()) if seen["job"] is not None and "stall" in seen]
    allocated, used = map(statistics.fmean, zip(*loads))
    print(json.dumps({**tally(jobs, events, seen), "kills": kills, "allocated": allocated,
                      "used": used}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
