"""What every query must return in test_queries.py's scene.

A query's series are keyed by their node, slot, owner and name, as far as they have these labels
and the dashboard shows them. A pair is a range, and NAN is unknown.
"""

from math import inf, nan as NAN

from lib.slotmem import tolerance
from lib.system import MIB

from .stand_ins import GIB


class Events(dict):
    """The sums over the time range, in place of the last values."""


class On:
    """The query is asked with other variables."""

    def __init__(self, expected, **variables):
        self.expected, self.variables = expected, variables


def about(mib, jobs=1):
    return mib * MIB - jobs * tolerance(mib * MIB), mib * MIB + jobs * tolerance(mib * MIB)


def limited(expected):
    return On(expected, node="limited", slot="slot1")


def pool(scene):
    node, raw = scene.node, scene.raw

    def troubled(here, on_limited, on_blind):
        return {node: here, "limited": on_limited, "blind": on_blind}

    return {
        "variable/pool": ["slotmem"],
        "Nodes": 4, "In trouble": 3, "Jobs": 3, "Over allocation": 1, "Leftover": about(60),
        "Stranded": 640 * MIB, "OOM kills": 1, "Failed actions": 1,
        "Nodes in trouble/Headroom": troubled(raw("node_bytes-headroom"), 7 * GIB, GIB),
        "Nodes in trouble/Zombie pressure": troubled(scene.share_of_ram(about(60)), 0, NAN),
        "Nodes in trouble/Leftover": troubled(about(60), 0, NAN),
        "Nodes in trouble/Stall": {"limited": 0.3, "blind": NAN, node: raw("node_ratio-stall")},
        "Nodes in trouble/Jobs over": troubled(1, 0, NAN),
        "Nodes in trouble/Unreadable": troubled(0, 0, 9),
        "Nodes in trouble/Startd": troubled(1, 1, 0),
        "Requested, allocated and used/Requested": (200 + 100 + 1000 + 100) * MIB,
        "Requested, allocated and used/Allocated": (256 + 128 + 1024 + 128) * MIB,
        "Requested, allocated and used/Used": about(100 + 200 + 24, jobs=2),
        "Memory that no job can use/Stranded": 640 * MIB,
        "Memory that no job can use/Leftover": about(60),
        "Memory that no job can use/Suspect": 5 * MIB,
        "Jobs over their allocation/Over by": {f"{node} {scene.bob} bob": about(72)},
        "Most stranded/Stranded": {node: 640 * MIB},
        "Silent nodes/Silent for": {"gone": (1, scene.seconds)},
        "Actions/Done": Events(works=1), "Actions/Failed": Events(fails=1),
        "Actions/Refused": Events(refuses=1), "Actions/Dry run": Events(drain=1),
    }


def annotations():
    return {
        "annotation/Done": Events(works=1), "annotation/Failed": Events(fails=1),
        "annotation/Refused": Events(refuses=1), "annotation/Dry run": limited(Events(drain=1)),
        "annotation/OOM kills": limited(Events({"": 1})),
    }


def node(scene):
    node, raw = scene.node, scene.raw
    cluster = scene.clusters

    def slots(alice, bob):
        return {f"{node} {scene.alice}": alice, f"{node} {scene.bob}": bob}

    return {
        "variable/pool": ["slotmem"],
        "variable/node": ["blind", "calm", "gone", "limited", node],
        **annotations(),
        "RAM": scene.ram, "Headroom": raw("node_bytes-headroom"),
        "Zombie pressure": scene.share_of_ram(about(60)), "Jobs": 2, "Over allocation": 1,
        "OOM kills": limited(1), "Startd": 1, "Sample time": raw("sample_seconds"),
        "Where the memory went/Jobs": about(300, jobs=2),
        "Where the memory went/Leftover": about(60),
        "Where the memory went/Other": raw("node_bytes-other"),
        "Where the memory went/Available": raw("node_bytes-available"),
        "Promised and really free/Allocated": 384 * MIB,
        "Promised and really free/Unallocated": 640 * MIB,
        "Promised and really free/Stranded": 640 * MIB,
        "Promised and really free/Headroom": raw("node_bytes-headroom"),
        "Promised and really free/Swap in use": limited(16 * MIB),
        "Slots/Owners": {f"{node} {scene.alice} alice": 1, f"{node} {scene.bob} bob": 1},
        "Slots/Cluster": slots(cluster["alice"], cluster["bob"]), "Slots/Proc": slots(0, 0),
        "Slots/Requested": slots(200 * MIB, 100 * MIB),
        "Slots/Allocated": slots(256 * MIB, 128 * MIB),
        "Slots/Used": slots(about(100), about(200)), "Slots/Peak": slots(about(140), about(200)),
        "Slots/Fullness": slots((0.37, 0.41), (1.53, 1.6)),
        "Slots/Running": slots((1, scene.seconds), (1, scene.seconds)),
        "Fullness by slot/Slots": {scene.alice: (0.37, 0.41), scene.bob: (1.53, 1.6)},
        "Pressure/Zombie pressure": scene.share_of_ram(about(60)), "Pressure/Stall": limited(0.3),
        "Leftovers/All": about(60), "Leftovers/Owners": {"alice": about(60)},
        "Leftovers/Suspect": limited(5 * MIB),
        "Odd processes/Leftover": 1, "Odd processes/Defunct": raw("node_processes-defunct"),
        "Odd processes/Unreadable": On(9, node="blind"),
    }


def slot(scene):
    """Of bob's job, unless it says otherwise."""
    return {
        "variable/pool": ["slotmem"],
        "variable/node": ["blind", "calm", "gone", "limited", scene.node],
        "variable/slot": sorted([scene.alice, scene.bob, scene.ended]),
        **annotations(),
        # One mark, whose value is the job's age then.
        "annotation/New job": Events({"": (0, inf)}),
        "Owner": {"bob": 1}, "Cluster": scene.clusters["bob"], "Proc": 0,
        "Running": (1, scene.seconds), "Peak": On(about(140), slot=scene.alice),
        "Fullness": (1.53, 1.6), "Over for": (1, scene.seconds), "Time to limit": limited(90),
        "Use against allocation/Used": about(200), "Use against allocation/Requested": 100 * MIB,
        "Use against allocation/Allocated": 128 * MIB, "Use against allocation/Limit": limited(GIB),
        "Programs/Programs": {"memload": about(200)},
        "Shared, swap and cache/Shared": about(20), "Shared, swap and cache/Swap": 0,
        "Shared, swap and cache/Cache": limited(7 * MIB),
        "Stall/Stall": limited(0.25), "Processes/Live": 1, "Processes/Defunct": 0,
    }


def owners(scene):
    """bob's use on `blind` is unknown, so that node is in neither Unused nor Efficiency."""
    return {
        "variable/pool": ["slotmem"], "variable/owner": ["alice", "bob"],
        "Owners/Requested": {"alice": 1200 * MIB, "bob": 200 * MIB},
        "Owners/Allocated": {"alice": 1280 * MIB, "bob": 256 * MIB},
        "Owners/Used": {"alice": about(124), "bob": about(200)},
        "Owners/Unused": {"alice": (1152 * MIB, 1160 * MIB), "bob": 0},
        "Owners/Efficiency": {"alice": (0.093, 0.1), "bob": (1.53, 1.6)},
        "Owners/Jobs over": {"alice": 0, "bob": 1},
        "Owners/Leftover": {"alice": about(60), "bob": 0},
        "Unused/Owners": On({"alice": (1152 * MIB, 1160 * MIB)}, owner="alice"),
        "Left behind/Owners": {"alice": about(60)},
        "Jobs over their allocation/Over by": {f"{scene.node} {scene.bob} bob": about(72)},
        "Where the leftovers are/Leftover": {f"{scene.node} alice": about(60)},
    }
