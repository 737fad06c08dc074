"""Runs the workloads side by side on a throwaway machine, and prints a JSON row for each.
Usage: python3 -m accuracy.measure INTERVAL STARTER_UPDATE_INTERVAL"""

import json
import sys
import time
from pathlib import Path

from lib.collectd import Collectd
from lib.system import MIB, read_or_empty, wait_for

from .experiment import IN_GUEST, start_pool
from .verdict import close
from .workloads import WORKLOADS

PATIENCE_INTERVALS = 10
KERNEL_STACK_BYTES = 16 << 10


def status_sum(marker, key, file="status"):
    """Adds up a line of a file in /proc, for the processes whose arguments hold the marker."""
    return sum(int(line.split()[1]) * 1024 for process in Path("/proc").glob("[0-9]*")
               if read_or_empty(process / "comm") == "memload\n"
               and marker in read_or_empty(process / "cmdline")
               for line in read_or_empty(process / file).splitlines() if line.startswith(key))


class Trial:
    def __init__(self, pool, workload):
        self.workload = workload
        self.job = pool.submit(f"{workload.before} report @ready wait @go {workload.step}", 512)
        self.row = {"name": workload.name, "condor_seconds": None}
        self.stepped = None

    def note_condor(self, ad):
        """Takes the slot's ad, where HTCondor's figure is freshest."""
        figure = ad["ResidentSetSize"] * 1024
        if self.stepped is None:
            self.slot = ad["Name"].partition("@")[0]
            self.condor_before = figure
        elif (self.row["condor_seconds"] is None and not close(figure, self.condor_before)
              and (figure > self.condor_before) == self.grew):
            self.row["condor_seconds"] = time.monotonic() - self.stepped
        self.row["condor"] = figure

    def step(self, collectd):
        mailbox = self.job.mailbox
        name = f"{self.slot}/slot_bytes-{self.workload.value}"
        wait_for(lambda: collectd.cached(name) is not None, name)
        rss_before = status_sum(f"{mailbox.path}/", "VmRSS:")
        mailbox.send("go")
        mailbox.wait("done", self.workload.reports, deadline=300)
        reports = mailbox.reports("done")
        truth = max(report.bytes for report in reports)
        self.grew = truth > mailbox.wait().bytes
        self.stepped = max(report.seconds for report in reports)
        stepped_wall = self.stepped + time.time() - time.monotonic()
        truth += status_sum(f"{mailbox.path}/", "VmPTE:")
        if self.workload.crowd:
            truth += status_sum(f"{mailbox.path}/", "Pss_Anon:", "smaps_rollup")
            truth += IN_GUEST * len(reports) * KERNEL_STACK_BYTES

        seconds = None
        deadline = stepped_wall + PATIENCE_INTERVALS * collectd.interval
        while seconds is None and time.time() < deadline:
            time.sleep(0.2)
            seconds = next((when - stepped_wall for when, value in collectd.history(name)
                            if when > stepped_wall and close(value, truth)), None)
        rss = status_sum(f"{mailbox.path}/", "VmRSS:")
        self.row.update(truth=truth, slotmem_seconds=seconds, rss=rss,
                        rss_moved=not close(rss, rss_before))

    def finish(self, collectd):
        """Takes the worst figure since the step was seen, so that one lucky sample cannot pass."""
        seen = self.stepped + (self.row["slotmem_seconds"] or 0) + time.time() - time.monotonic()
        if self.row["slotmem_seconds"] is None:
            seen += PATIENCE_INTERVALS * collectd.interval
        name = f"{self.slot}/slot_bytes-{self.workload.value}"
        values = [value for when, value in collectd.history(name) if when > seen - 0.01]
        known = values and all(value == value for value in values)
        self.row["slotmem"] = (max(values, key=lambda value: abs(value - self.row["truth"]))
                               if known else None)


def poll_condor(pool, trials):
    """True once every job has a figure."""
    ads = {ad.get("JobId"): ad for ad in pool.slot_ads() if ad.get("ResidentSetSize") is not None}
    for trial in trials:
        if trial.job.id in ads:
            trial.note_condor(ads[trial.job.id])
    return all(trial.job.id in ads for trial in trials)


def main(interval, update_interval):
    pool = start_pool("NUM_CPUS = 32\nMEMORY = 16384\n"
                      f"STARTER_UPDATE_INTERVAL = {update_interval}\n")
    if IN_GUEST:
        from guest import node
        pool.allow_locking()
        node.reserve_huge_pages(64)
    collectd = Collectd(interval=interval).start()
    trials = [Trial(pool, workload) for workload in WORKLOADS
              if IN_GUEST or not workload.guest_only]
    for trial in trials:
        trial.job.mailbox.wait(deadline=300)
    # The starter's first update comes early. The steps follow it, as in any long job.
    started = time.monotonic()
    wait_for(lambda: poll_condor(pool, trials) and time.monotonic() > started + 15,
             "HTCondor's first figures", every=3)
    for trial in trials:
        trial.step(collectd)
        poll_condor(pool, trials)
    # A figure that does not move shows no update, so this has to be a fixed time.
    while time.monotonic() < trials[-1].stepped + update_interval + 30:
        time.sleep(3)
        poll_condor(pool, trials)
    for trial in trials:
        trial.finish(collectd)
        assert trial.row["truth"] >= 10 * MIB, trial.row
        print(json.dumps(trial.row))
    collectd.stop()


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
