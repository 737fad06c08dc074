"""Nodes that the test pool cannot be, put into its collectd by hand.

`limited` has cgroup values, a loan, an opportunistic job, an OOM kill, a dry run, jobs that were
saved, lost and stopped, and an ended job that was over its allocation. `blind` can measure little.
`calm` is healthy and empty. `gone` stops reporting. `short` is clogged, out of headroom and slow.

`blind` knows only the allocation of bob's jobs, and only the use of carol's. carol is over her
allocation on `short`, and under it on `limited`.
"""

import threading

from lib.collectd import Collectd
from lib.slotmem import alert
from lib.system import MIB

GIB = 1024 * MIB
UNKNOWN = "U"

CALM = {
    **{f"node/node_bytes-{name}": 0
       for name in ("allocated", "jobs_used", "idle", "exceeded", "leftover", "suspect",
                    "stranded")},
    "node/node_bytes-total": 8 * GIB, "node/node_bytes-headroom": 7 * GIB,
    "node/node_ratio-zombie_pressure": 0, "node/node_ratio-stall": 0,
    "node/node_slots-running": 0, "node/node_slots-exceeded": 0,
    "node/node_processes-unreadable": 0, "node/startd_up": 1, "node/sample_seconds": 0.01,
}
SHORT = {**CALM, "node/node_bytes-headroom": -GIB, "node/node_ratio-zombie_pressure": 0.3,
         "node/sample_seconds": 6, "node/node_slots-running": 1, "node/node_slots-exceeded": 1,
         "node/node_bytes-allocated": 128 * MIB, "node/node_bytes-jobs_used": 160 * MIB,
         "node/node_bytes-exceeded": 32 * MIB,
         "slot1/slot_owner-carol": 1, "slot1/slot_bytes-exceeded": 32 * MIB,
         "node/owner_requested_bytes-carol": 100 * MIB, "node/owner_used_bytes-carol": 160 * MIB,
         "node/owner_allocated_bytes-carol": 128 * MIB, "node/owner_leftover_bytes-carol": 0}
LIMITED = {
    **CALM, "node/node_ratio-stall": 0.3, "node/node_slots-running": 2,
    "node/node_bytes-suspect": 5 * MIB, "node/node_bytes-allocated": 1536 * MIB,
    "node/node_bytes-jobs_used": 184 * MIB, "node/node_bytes-idle": 1352 * MIB,
    "node/node_bytes-swap_total": 64 * MIB, "node/node_bytes-swap_free": 48 * MIB,
    "node/owner_requested_bytes-alice": 1000 * MIB, "node/owner_allocated_bytes-alice": GIB,
    "node/owner_used_bytes-alice": 24 * MIB, "node/owner_leftover_bytes-alice": 0,
    "node/owner_requested_bytes-carol": 500 * MIB, "node/owner_allocated_bytes-carol": 512 * MIB,
    "node/owner_used_bytes-carol": 160 * MIB, "node/owner_leftover_bytes-carol": 0,
    "slot1/slot_owner-alice": 1, "slot1/slot_bytes-limit": GIB, "slot1/slot_bytes-cache": 7 * MIB,
    "slot1/slot_ratio-stall": 0.25, "slot1/slot_seconds-to_limit": 90,
    "slot1/slot_job-cluster": 77, "slot1/slot_job-proc": 40,
    "slot2/slot_owner-bob": 0, "slot2/slot_bytes-exceeded": GIB,
    "slot1/slot_bytes-lent": 32 * MIB, "node/node_bytes-lent": 32 * MIB,
    "slot1/slot_bytes-kernel": 3 * MIB, "node/jobs_saved": 7, "node/jobs_lost": 2,
    "node/node_slots-opportunistic": 1, "node/node_bytes-opportunistic": 160 * MIB,
    "node/core_seconds-gained": 0, "node/core_seconds-lost": 0,
    "node/owner_jobs_stopped-alice": 0, "node/oom_kills": 4, "node/actions_dry_run-drain": 0,
}
BLIND = {
    **dict.fromkeys(CALM, UNKNOWN),
    "node/node_bytes-total": 8 * GIB, "node/node_bytes-headroom": GIB,
    "node/node_processes-unreadable": 9, "node/startd_up": 0,
    "node/owner_requested_bytes-bob": 100 * MIB, "node/owner_allocated_bytes-bob": 128 * MIB,
    "node/owner_used_bytes-bob": UNKNOWN, "node/owner_leftover_bytes-bob": UNKNOWN,
    "node/owner_requested_bytes-carol": UNKNOWN, "node/owner_allocated_bytes-carol": UNKNOWN,
    "node/owner_used_bytes-carol": 50 * MIB, "node/owner_leftover_bytes-carol": UNKNOWN,
}


class Nodes:
    """Sends the kept values every second: InfluxDB and Graphite store only what they are sent."""

    def __init__(self, collectd: Collectd) -> None:
        self.collectd = collectd
        self.kept: dict[tuple[str, str], tuple[object, float]] = {}
        self.lock, self.stopping = threading.Lock(), threading.Event()
        self.thread = threading.Thread(target=self.repeat, daemon=True)
        self.thread.start()

    def put(self, host: str, values: dict, interval: float = 10, at: int | str = "N") -> None:
        for name, value in values.items():
            self.collectd.command(
                f'PUTVAL "{host}/slotmem-{name}" interval={interval} {at}:{value}')

    def keep(self, host: str, values: dict, interval: float = 10) -> None:
        """A value with a shorter interval is sent once, and then expires."""
        with self.lock:
            self.put(host, values, interval)
            self.kept.update({(host, name): (value, interval) for name, value in values.items()})

    def repeat(self) -> None:
        while not self.stopping.wait(1):
            with self.lock:
                for (host, name), (value, interval) in self.kept.items():
                    if interval >= 1:
                        self.put(host, {name: value})

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()


def name_check() -> str:
    """An alert that the plugin refuses to load unless it has the cgroup values' names."""
    names = [name.removeprefix("slot1/") for name in LIMITED
             if name.startswith("slot1/") and "owner" not in name]
    return alert("names", *(f'Below "{name}" 0' for name in names))
