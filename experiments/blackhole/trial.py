"""One trial, inside the guest: `trial.py before|midway without|with JOBS`. Ends with JSON.

Both sides get the same guest, settings, jobs and leftovers. They differ only in that `with` has
slotmem's drop-in and runs collectd."""

import json
import re
import sys
import threading
import time
from datetime import datetime
from pathlib import Path

from lib.collectd import Collectd
from lib.condor import Daemons, Pool
from lib.policies import policy
from lib.slotmem import RUNTIME
from lib.system import alive, read, run, wait_for

JOBS = int(sys.argv[3])
# The leftovers take all but about 100 MiB of a 1 GiB guest. Every trial has as many.
JOB_MIB, LEFTOVERS, LEFTOVER_MIB = 200, 85, 8
CLOG = f"report @stray wait @fill fork {LEFTOVERS - 1} touch {LEFTOVER_MIB} report @left hold"
INTERVAL = 10  # collectd's default
DEADLINE = 1200

# With cgroups, HTCondor ends a job's strays itself. Claims are reused, as by default.
CONFIG = """
NUM_CPUS = 2
MEMORY = 900
NEGOTIATOR_INTERVAL = 5
SCHEDD_INTERVAL = 5
UPDATE_INTERVAL = 300
"""

# It would cost seconds a job, in emulation.
NO_TRANSFER = "should_transfer_files = no\ntransfer_output_files ="

EVENT = re.compile(r"^(\d{3}) \(\d+\.(\d+)\.\d+\) (\S+ \S+) (.*?)^\.\.\.$", re.M | re.S)


def available_mib():
    return int(re.search(r"MemAvailable: +(\d+)", read("/proc/meminfo")).group(1)) // 1024


def endings(queue):
    """(started, ended, finished) for each job that has left the queue or is held, by HTCondor's
    own event log."""
    started, ended = {}, {}
    for code, proc, stamp, text in EVENT.findall(queue.events()):
        at = datetime.fromisoformat(stamp).timestamp()
        if code == "001":
            started[proc] = at
        elif code in ("005", "009", "012"):
            ended[proc] = (started.get(proc, at), at, "(return value 0)" in text)
    return list(ended.values())


def show_progress(queue):
    while True:
        ends = endings(queue)
        print(f"{time.monotonic():.0f} s after boot: {len(ends)} jobs ended,",
              f"{sum(not finished for *_, finished in ends)} lost, {available_mib()} MiB available",
              *(f"[{hold.name}]" for hold in RUNTIME.glob("gate.*")))
        time.sleep(20)


def submit_queue(pool):
    queue = pool.submit(f"touch {JOB_MIB} sleep 1", memory=JOB_MIB, count=JOBS,
                        extra=NO_TRANSFER)
    threading.Thread(target=show_progress, args=[queue], daemon=True).start()
    return queue


def clog_before(pool):
    """A job that has the whole node fills it with strays and ends, while the queue waits."""
    culprit = pool.submit(f"detach {CLOG} -- report @ready wait @end", memory=JOB_MIB,
                          extra="request_cpus = 2")
    culprit.mailbox.wait()
    queue = submit_queue(pool)
    culprit.mailbox.send("fill")
    culprit.mailbox.wait("left", LEFTOVERS, DEADLINE)
    # Two intervals on: a job that starts sooner is the other variant's business.
    full = time.time()
    wait_for(lambda: time.time() > full + 2 * INTERVAL, "two intervals")
    culprit.mailbox.send("end")
    return culprit, queue


def clog_midway(pool):
    """An ended job's small stray multiplies, once a quarter of the queue is done."""
    culprit = pool.submit(f"detach {CLOG} --", owner="bob")
    culprit.wait_ended()
    queue = submit_queue(pool)
    wait_for(lambda: len(endings(queue)) >= JOBS // 4, "a quarter of the queue", DEADLINE, 0.5)
    stray = culprit.mailbox.wait("stray").pid
    culprit.mailbox.send("fill")
    # Some may meet the OOM killer on their way, and slotmem may end them all.
    wait_for(lambda: len(culprit.mailbox.reports("left")) >= LEFTOVERS * 9 // 10
             or not alive(stray), "the leftovers to grow", DEADLINE)
    return culprit, queue


def trial(variant, healing):
    # The OOM killer strikes after a second of thrashing. In emulation it can take minutes.
    Path("/sys/kernel/mm/lru_gen/min_ttl_ms").write_text("1000")
    Daemons.configure(CONFIG, drop_in=healing)
    run("systemctl", "start", "condor")
    pool = Pool()
    pool.wait_ready()
    collectd = Collectd(policy("self-healing"), INTERVAL).start() if healing else None
    culprit, queue = {"before": clog_before, "midway": clog_midway}[variant](pool)
    clogged_at, available = time.time(), available_mib()
    wait_for(lambda: len(endings(queue)) == JOBS, "the queue to end", DEADLINE, 1)
    ends = endings(queue)
    lost = [started for started, _, finished in ends if not finished]
    # The node has recovered with the first job that finishes, after which none is lost.
    healthy_since = max([clogged_at, *lost])
    recoveries = [ended for started, ended, finished in ends
                  if finished and started > healthy_since]
    if collectd:
        print(*collectd.lines("notify_slotmem: action"), sep="\n")
    return {
        "leftovers": LEFTOVERS,
        "available_mib": available, "lost": len(lost), "finished": JOBS - len(lost),
        "last_lost_start": max(lost) - clogged_at if lost else None,
        "recovery": min(recoveries) - clogged_at if recoveries else None,
        "queue_seconds": max(ended for _, ended, _ in ends) - clogged_at,
        "leftovers_alive": sum(alive(left.pid) for left in culprit.mailbox.reports("left")),
        "oom_kills": int(re.search(r"oom_kill (\d+)", read("/proc/vmstat")).group(1)),
    }


if __name__ == "__main__":
    print(json.dumps(trial(sys.argv[1], sys.argv[2] == "with")))
