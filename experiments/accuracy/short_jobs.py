"""Passes two-second jobs through 64 slots, and counts those that get their true peak.
Usage: python3 -m accuracy.short_jobs JOBS. In the guest it fails unless all do."""

import sys

from lib.system import MIB

from .experiment import IN_GUEST, INTERVAL, start_collectd, start_pool, wait_journal
from .verdict import close

CONFIG = "NUM_CPUS = 64\nMEMORY = 8192\nCLAIM_WORKLIFE = 1200\n"


def truth(line: dict) -> int:
    """Neighbours differ by more than the tolerance, so a peak on the wrong job is a miss."""
    return (6 + 6 * (int(line["job"].partition(".")[2]) % 5)) * MIB


def main(count: int) -> int:
    pool = start_pool(CONFIG)
    collectd = start_collectd()
    pool.submit("touch $INT(size) sleep 2", count=count, extra="size = 6 + 6 * ($(Process) % 5)")
    lines = wait_journal(count)
    collectd.stop()
    right = sum(close(line["peak_bytes"], truth(line)) for line in lines)
    none = sum(line["peak_bytes"] is None for line in lines)
    seconds = sorted(line["run_seconds"] for line in lines)[len(lines) // 2]
    print(f"{'cgroup v2' if IN_GUEST else 'no cgroups'}, interval {INTERVAL} s: of {len(lines)} "
          f"jobs in {len({line['slot'] for line in lines})} slots, {right} have their true peak, "
          f"{none} have none, and {len(lines) - right - none} another. "
          f"The median job held its slot for {seconds} s.")
    for line in lines:
        if line["peak_bytes"] is not None and not close(line["peak_bytes"], truth(line)):
            print(f"job {line['job']}: {line['peak_bytes'] / MIB:.1f} MiB, "
                  f"at most {line['peak_upper_bytes'] / MIB:.1f}, of {truth(line) / MIB:.0f}")
    return int(IN_GUEST and right < len(lines))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
