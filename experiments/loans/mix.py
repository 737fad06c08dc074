"""One run of the mix, inside the guest: `mix.py hard|retry|slotmem|killed JOBS SEED`.
It ends with JSON. Every side gets the same guest, settings and jobs."""

import json
import random
import re
import sys
import time
from pathlib import Path
from typing import Any

from guest.node import start_condor
from lib.collectd import Collectd
from lib.condor import Mailbox
from lib.policies import policy
from lib.system import read_or_empty
from loans.jobs import EVENT, make_job, submit, tally

BASE = Path("/sys/fs/cgroup/system.slice/condor.service/htcondor")
CONFIG = """
NUM_CPUS = 6
MEMORY = 2048
CLAIM_WORKLIFE = 1200
DISABLE_SWAP_FOR_JOB = true
PERIODIC_EXPR_INTERVAL = 5
"""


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
            # HTCondor freezes each cgroup to clear it, once its job has ended.
            seen["frozen"] |= (cgroup / "cgroup.events").read_text() == "populated 1\nfrozen 1\n"
        except OSError:
            pass  # The run has just ended.


def main(side: str, count: int, seed: int) -> None:
    dice = random.Random(seed)
    jobs = [make_job(number, dice) for number in range(count)]
    lends = side in ("slotmem", "killed")
    start_condor(CONFIG, "elastic" if lends else None)
    if lends:
        collectd = Collectd(policy("elastic"), 10).start()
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
