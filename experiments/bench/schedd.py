"""Trials of the daemon beside the schedd, on a real pool under `elastic,learn --live`.
Usage: python3 -m bench.schedd cost JOBS | dag-cost JOBS | rerun | crowd | chaos SEED"""

import contextlib
import os
import random
import re
import shutil
import signal
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from lib import elastic, learning
from lib.collectd import Collectd
from lib.condor import Daemons, Job, Pool
from lib.setup import setup
from lib.system import pids, read, run, stat_fields, wait_for

from .verdict import Figure, conclude

LONG = 1800
EDIT_SECONDS, SETTLE_SECONDS, QUIET_SECONDS = 60, 10, 30
TARGETS = {"memory": 1.15, "log": 1.1, "CPU": 1.4, "autoclusters": 1}

# These are HTCondor's own, where the test pools are made quicker.
DEFAULTS = """
NEGOTIATOR_INTERVAL = 60
NEGOTIATOR_CYCLE_DELAY = 20
NEGOTIATOR_MIN_INTERVAL = 5
SCHEDD_INTERVAL = 300
SCHEDD_MIN_INTERVAL = 5
UPDATE_INTERVAL = 300
MAX_JOBS_PER_OWNER = 1000000
"""


@contextlib.contextmanager
def pool_with(config: str, slotmem: bool = True, on_node: bool = False) -> Iterator[Pool]:
    """The queue starts empty. With `on_node`, collectd stops every job that passes its slot."""
    Daemons.configure(config, drop_in=on_node)
    for entry in Path(run("condor_config_val", "SPOOL").stdout.strip()).glob("*"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    if slotmem:
        setup("--policy", "elastic,learn", "--live", "--role", "submit")
    Daemons.start()
    Pool().wait_ready()
    collectd = Collectd(elastic.policy("100%")).start() if on_node else None
    yield Pool()
    if collectd:
        collectd.stop()
    Daemons.stop()
    if slotmem:
        shutil.rmtree("/etc/slotmem")
        shutil.rmtree("/etc/condor/slotmem.d")
        Path("/etc/condor/config.d/00-slotmem.conf").unlink()


def schedd() -> int:
    return pids("-o", "-x", "condor_schedd")[0]


def daemon() -> int:
    return learning.daemons()[0]


def cpu_seconds(pid: int) -> float:
    """With that of the children that it has waited for, which answer a schedd's queries."""
    return sum(map(int, stat_fields(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return int(read(f"/proc/{pid}/status").partition("VmHWM:")[2].split()[0]) / 1024


def edit_steadily(clusters: list[Job], size: int) -> None:
    """Five a second: a priority, or a hold with a reason of its own, and its release."""
    dice = random.Random(1)
    began = time.monotonic()
    for step in range(5 * EDIT_SECONDS):
        job = f"{learning.cluster(dice.choice(clusters))}.{dice.randrange(size)}"
        if step % 2:
            run("condor_qedit", job, "JobPrio", str(step), user="alice")
        else:
            run("condor_hold", "-reason", f"number {step}", job, user="alice")
            run("condor_release", job, user="alice")
        time.sleep(max(0, began + (step + 1) / 5 - time.monotonic()))


def measure_queue(jobs: int, slotmem: bool) -> dict[str, float]:
    with pool_with(DEFAULTS, slotmem) as pool:
        size = jobs // 20
        clusters = [pool.submit("hold", 1024 * (1 + number % 4), count=size,
                                extra="requirements = TARGET.Nowhere\nlog =")
                    for number in range(20)]
        edit_steadily(clusters, size)
        time.sleep(SETTLE_SECONDS)
        if slotmem:
            busy = cpu_seconds(daemon())
        time.sleep(QUIET_SECONDS)
        if slotmem:
            print(f"  the daemon: {peak_mib(daemon()):.1f} MiB at most, {busy:.1f} s of CPU for "
                  f"the submissions and edits, then "
                  f"{100 * (cpu_seconds(daemon()) - busy) / QUIET_SECONDS:.2f}% of a core")
        log = Path(run("condor_config_val", "JOB_QUEUE_LOG").stdout.strip())
        return {"memory": peak_mib(schedd()), "log": log.stat().st_size / 2**20,
                "CPU": cpu_seconds(schedd()),
                "autoclusters": len(run("condor_q", "-allusers", "-autocluster", "-af", "JobCount",
                                        timeout=LONG).stdout.split())}


def try_cost(jobs: int) -> bool:
    print(f"{jobs} idle jobs, {EDIT_SECONDS} s of edits and {QUIET_SECONDS} s of quiet")
    without, with_it = measure_queue(jobs, False), measure_queue(jobs, True)
    # The release's job transform would take 10 GB at 200,000 jobs, so the baseline is stricter.
    return not conclude([Figure(f"the schedd's {name}", "{:.1f}", with_it[name], without[name],
                                target * without[name], noise=target - 1,
                                against="without slotmem")
                         for name, target in TARGETS.items()])


def try_dag_cost(jobs: int) -> bool:
    """A real job's lines are repeated in a log that no schedd reads, since one would need minutes
    and gigabytes for so many clusters."""
    with pool_with(DEFAULTS) as pool:
        pool.submit("hold", extra="requirements = TARGET.Nowhere")
        log = Path(run("condor_config_val", "JOB_QUEUE_LOG").stdout.strip())
        lines = "".join(re.findall(r"(?m)^10[13] 0?1\.(?:-1|0) .*\n", read(log)))
        run("condor_off", "-subsystem", "schedd")
        wait_for(lambda: not pids("-x", "condor_schedd"), "the schedd to end")
        before = cpu_seconds(daemon())
        with log.open("a") as file:
            for number in range(2, jobs + 2):
                file.write(re.sub(r"(?m)^(10[13] 0?)1\.", rf"\g<1>{number}.", lines).replace(
                    "/memload", f"/flow/.snakemake/tmp.k3x9/snakejob.align_reads.{number}.sh"))
        for _ in range(2):
            learning.LIVENESS.unlink(missing_ok=True)
            wait_for(learning.LIVENESS.exists, "the daemon to catch up", LONG)
        print(f"{jobs} clusters of one job, each with its own program: the daemon took "
              f"{peak_mib(daemon()):.1f} MiB at most, and {cpu_seconds(daemon()) - before:.1f} s "
              f"of CPU for {log.stat().st_size / 2**20:.0f} MiB of log")
        return peak_mib(daemon()) < 100


def moment_of(job: Job, event: str, count: int = 1) -> float:
    wait_for(lambda: job.events().count(event) >= count, f'"{event}"', every=0.01)
    return time.monotonic()


def try_rerun() -> bool:
    """Each job has another request, so that none learns from the last."""
    released, running = [], []
    with pool_with(DEFAULTS, on_node=True) as pool:
        for number in range(5):
            job = pool.submit("touch 150 wait @end", 100 + number)
            held = moment_of(job, "Job was held")
            released.append(moment_of(job, "Job was released") - held)
            running.append(moment_of(job, "Job executing", 2) - held)
            job.mailbox.send("end")
            job.wait_ended()
    for name, times in ("its release", released), ("its next run", running):
        print(f"From a hold to {name}: {statistics.median(times):.1f} s at the median of "
              f"{len(times)}, {max(times):.1f} s at most")
    return max(released) < 2 and max(running) < 30


def try_crowd() -> bool:
    """A rule of the site holds idle jobs whose ads bring their use along."""
    met = True
    config = DEFAULTS + """
        MEMORY = 65536
        PERIODIC_EXPR_INTERVAL = 1
        PERIODIC_EXPR_TIMESLICE = 0.5
        SYSTEM_PERIODIC_HOLD = MY.Go && MemoryUsage > RequestMemory
        SUBMIT_REQUIREMENT_NAMES = Size
        SUBMIT_REQUIREMENT_Size = RequestMemory <= 12000
    """
    varied = "(1100 + 9 * $(Process))"
    for title, request, use in (("alike", "1000", "1100"),
                                ("with 1,000 sizes of use", "1000", varied),
                                ("with 1,000 requests too", "$INT(Asked)", varied)):
        with pool_with(config) as pool:
            job = pool.submit("hold", request, count=1000, extra=f"""
                requirements = TARGET.Nowhere
                Asked = 100 + $(Process)
                Used = {use}
                +MemoryUsage = $INT(Used)
                +SlotmemLearn = false""")
            wait_for(lambda: run("condor_status", "-af", "Name").stdout, "the collector")
            run("condor_qedit", learning.cluster(job), "Go", "true", user="alice")
            held = moment_of(job, "Job was held")
            wait_for(lambda: job.events().count("Job was released") >= 1000, "all", LONG, every=0.2)
            seconds = time.monotonic() - held
        print(f"1,000 jobs, {title}: all released {seconds:.1f} s after the first hold")
        met &= seconds < 30
    return met


def try_chaos(seed: int) -> bool:
    dice = random.Random(seed)
    config = learning.SITE + "MASTER_SCHEDD_BACKOFF_CEILING = 2\nSLOTMEM_STOP_GRACE = 2\n" \
        "MASTER_SLOTMEM_RESIZER_BACKOFF_CEILING = 2\nSLOTMEM_CLOSE_ON_STALL = never\n"
    with pool_with(config, on_node=True) as pool:
        jobs = [pool.submit(f"touch {dice.randrange(140, 250)} sleep 6", 20 + number, count=5)
                for number in range(40)]
        kills = {schedd: 0, daemon: 0}
        deadline = time.monotonic() + LONG
        while not all(len(set(re.findall(r"(?m)^005 \((\S+)\)", job.events()))) == 5
                      for job in jobs) and time.monotonic() < deadline:
            time.sleep(dice.uniform(0, 6))
            victim = schedd if dice.random() < 0.15 else daemon
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(victim(), signal.SIGKILL)
                kills[victim] += 1
        wait_for(lambda: not run("condor_q", "-allusers", "-af", "ProcId").stdout, "an empty queue")
        rows = {(cluster, proc): rest for cluster, proc, *rest in map(str.split, run(
            "condor_history", "-af", "ClusterId", "ProcId", "ExitCode", "SlotmemRetries ?: 0",
            "RequestMemory").stdout.splitlines())}
    finished = sum(code == "0" for code, _, _ in rows.values())
    stops = sum(job.events().count("Job was held") for job in jobs)
    retries = sum(int(retries) for _, retries, _ in rows.values())
    largest = max(int(request) for _, _, request in rows.values())
    print(f"{finished} of 200 finished, while the daemon was killed {kills[daemon]} times and the "
          f"schedd {kills[schedd]}. {stops} holds, {retries} retries, and no request above "
          f"{largest} MiB")
    # A second raise for one run would take any job past 1.5 times the most that one uses.
    return finished == 200 and largest <= 512


if __name__ == "__main__":
    trial = {"cost": try_cost, "dag-cost": try_dag_cost, "rerun": try_rerun, "crowd": try_crowd,
             "chaos": try_chaos}[sys.argv[1]]
    sys.exit(not trial(*map(int, sys.argv[2:])))
