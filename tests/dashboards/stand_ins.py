"""Nodes that the test pool cannot be, put into its collectd by hand.

`limited` has cgroup values, an OOM kill, a dry run, and an ended job that was over its allocation.
`blind` can measure nothing. `calm` is healthy and idle. `gone` stops reporting.
"""

from lib.collectd import Collectd
from lib.slotmem import alert
from lib.system import MIB

GIB = 1024 * MIB
UNKNOWN = "U"

CALM = {
    **{f"node/node_bytes-{name}": 0 for name in ("jobs_used", "leftover", "suspect", "stranded")},
    "node/node_bytes-total": 8 * GIB, "node/node_bytes-headroom": 7 * GIB,
    "node/node_ratio-zombie_pressure": 0, "node/node_ratio-stall": 0,
    "node/node_slots-running": 0, "node/node_slots-exceeded": 0,
    "node/node_processes-unreadable": 0, "node/startd_up": 1,
}
LIMITED = {
    **CALM, "node/node_ratio-stall": 0.3, "node/node_slots-running": 1,
    "node/node_bytes-suspect": 5 * MIB,
    "node/node_bytes-swap_total": 64 * MIB, "node/node_bytes-swap_free": 48 * MIB,
    "node/owner_requested_bytes-alice": 1000 * MIB, "node/owner_allocated_bytes-alice": GIB,
    "node/owner_used_bytes-alice": 24 * MIB, "node/owner_leftover_bytes-alice": 0,
    "slot1/slot_owner-alice": 1, "slot1/slot_bytes-limit": GIB, "slot1/slot_bytes-cache": 7 * MIB,
    "slot1/slot_ratio-stall": 0.25, "slot1/slot_seconds-to_limit": 90,
    "slot2/slot_owner-bob": 0, "slot2/slot_bytes-exceeded": GIB,
    "node/oom_kills": 4, "node/actions_dry_run-drain": 0,
}
BLIND = {
    **dict.fromkeys(CALM, UNKNOWN),
    "node/node_bytes-total": 8 * GIB, "node/node_bytes-headroom": GIB,
    "node/node_processes-unreadable": 9, "node/startd_up": 0,
    "node/owner_requested_bytes-bob": 100 * MIB, "node/owner_allocated_bytes-bob": 128 * MIB,
    "node/owner_used_bytes-bob": UNKNOWN, "node/owner_leftover_bytes-bob": UNKNOWN,
}


def put(collectd: Collectd, host: str, values: dict, interval: float = 10) -> None:
    for name, value in values.items():
        reply = collectd.command(f'PUTVAL "{host}/slotmem-{name}" interval={interval} N:{value}')
        assert reply[0].startswith("0 "), (name, reply)


def name_check() -> str:
    """An alert that the plugin refuses to load unless it has the cgroup values' names."""
    names = [name.removeprefix("slot1/") for name in LIMITED
             if name.startswith("slot1/") and "owner" not in name]
    return alert("names", *(f'Below "{name}" 0' for name in names))
