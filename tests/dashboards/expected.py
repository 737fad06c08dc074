"""What every query must return in scene.py's scene.

A query's series are keyed by their node, slot, owner and name, as far as they have these labels
and the dashboard shows them. A pair is a range.
"""

from math import inf

from lib.slotmem import tolerance
from lib.system import MIB

from .stand_ins import GIB


class Events(dict):
    """The sums over the time range, in place of the last values."""


class Besides(dict):
    """One more series may or may not be there."""

    def __init__(self, optional, **series):
        super().__init__(series)
        self.optional = optional


class On:
    """The query is asked with other variables."""

    def __init__(self, expected, **variables):
        self.expected, self.variables = expected, variables


def about(mib, jobs=1):
    return mib * MIB - jobs * tolerance(mib * MIB), mib * MIB + jobs * tolerance(mib * MIB)


def limited(expected):
    return On(expected, node="limited", slot="slot1")


# A failed action is tried again, for as long as the scene lasts.
FAILURES = (1, 99)
NODES = ["blind", "calm", "gone", "limited"]


def overcommit(scene):
    """Prometheus extends a counter's rise to the ends of the time range."""
    return {"Opportunistic jobs": 1, "Opportunistic use": 160 * MIB,
            "Core-hours gained": (29.9 * scene.rounds, 40 * scene.rounds),
            "Core-hours lost": (1.99 * scene.rounds, 3 * scene.rounds)}


def pool(scene):
    node = scene.node
    # The machine that runs the test may really be stalled or slow.
    stall, sample = scene.raw("node_ratio-stall") or 0, scene.raw("sample_seconds")
    stalled, slow = stall if stall > 0.1 else None, sample if sample > 5 else None
    return {
        "variable/pool": ["slotmem"], "variable/over": [node, "short"],
        "Nodes": 5, "In trouble": 4 + bool(stalled or slow), "Jobs": 5, "Jobs over": 2,
        "OOM kills": 1, "Failed actions": FAILURES,
        "Jobs saved": (3 * scene.rounds, 4 * scene.rounds),
        "Runs lost": (2 * scene.rounds, 3 * scene.rounds),
        "Lent": 32 * MIB, "How full the pool is/Lent": 32 * MIB,
        "Idle": about(156 + 1352), "How full the pool is/Idle": about(156 + 1352),
        "Exceeded": about(72 + 32), **overcommit(scene),
        "How full the pool is/Opportunistic": 160 * MIB,
        "RAM": scene.ram + 32 * GIB, "Allocated": (384 + 1536 + 128) * MIB,
        "Used": about(300 + 184 + 160, jobs=2), "Stranded": 640 * MIB, "Leftover": about(60),
        "How full the pool is/Requested": (200 + 100 + 1000 + 100 + 600) * MIB,
        "How full the pool is/Allocated": (384 + 1536 + 128) * MIB,
        "How full the pool is/Used": about(300 + 184 + 160, jobs=2),
        "Memory that no job can use/Stranded": 640 * MIB,
        "Memory that no job can use/Leftover": about(60),
        "Memory that no job can use/Suspect": 5 * MIB,
        "Nodes in trouble/Reporting": {"gone": 0},
        "Nodes in trouble/Headroom": {"short": -GIB},
        "Nodes in trouble/Zombie pressure": {"short": 0.3},
        "Nodes in trouble/Stall": {"limited": 0.3, node: stalled},
        "Nodes in trouble/Startd": {"blind": 0},
        "Nodes in trouble/Unreadable": {"blind": 9},
        "Nodes in trouble/Sample time": {"short": 6, node: slow},
        "OOM kills by node/Jobs": {"limited": 1},
        "Failed actions by node/Failed": {node: FAILURES},
        "Most stranded/Stranded": {node: 640 * MIB},
        "Jobs over their allocation/Over by": {f"{node} {scene.bob} bob": about(72),
                                               "short slot1 carol": 32 * MIB},
        **{f"Actions and OOM kills/{name}": Events({"": 1})
           for name in ("Done", "Refused", "Dry run", "OOM kills")},
        "Actions and OOM kills/Failed": Events({"": FAILURES}),
    }


def node(scene):
    raw, cluster = scene.raw, scene.clusters
    once = Events({"": 1})

    def slots(alice, bob):
        return {scene.alice: alice, scene.bob: bob}

    return {
        "variable/pool": ["slotmem"], "variable/node": [*NODES, scene.node, "short"],
        "annotation/Done": Events(works=1), "annotation/Failed": Events(fails=FAILURES),
        "annotation/Refused": Events(refuses=1), "annotation/Dry run": limited(Events(drain=1)),
        "annotation/OOM kills": limited(once),
        "Reporting": 1, "Startd": 1, "RAM": scene.ram, "Headroom": On(-GIB, node="short"),
        "Jobs": 2, "Jobs over": 1, "OOM kills": limited(1), "Sample time": On(6, node="short"),
        "Where the memory went/Jobs": about(300, jobs=2),
        "Where the memory went/Leftover": about(60),
        "Where the memory went/Other": raw("node_bytes-other"),
        "Where the memory went/Available": raw("node_bytes-available"),
        "Promised and really free/Allocated": 384 * MIB,
        "Promised and really free/Unallocated": 640 * MIB,
        "Promised and really free/Stranded": 640 * MIB,
        "Promised and really free/Headroom": On(-GIB, node="short"),
        # bob's excess is not taken off what alice leaves idle.
        "Idle and lent/Idle": about(156), "Idle and lent/Exceeded": about(72),
        "Idle and lent/Lent": limited(32 * MIB),
        "Idle and lent/Opportunistic": limited(160 * MIB),
        **{name: limited(value) for name, value in overcommit(scene).items()},
        "Slots/Lent": limited({"slot1": 32 * MIB}),
        "Slots/Owners": {f"{scene.alice} alice": 1, f"{scene.bob} bob": 1},
        "Slots/Cluster": slots(cluster["alice"], cluster["bob"]), "Slots/Proc": slots(0, 0),
        "Slots/Requested": slots(200 * MIB, 100 * MIB),
        "Slots/Allocated": slots(256 * MIB, 128 * MIB),
        "Slots/Used": slots(about(100), about(200)), "Slots/Peak": slots(about(140), about(200)),
        "Slots/Fullness": slots((0.37, 0.41), (1.53, 1.6)),
        "Slots/Running": slots((1, scene.seconds), (1, scene.seconds)),
        "Fullness of the slots/Fullest": (1.53, 1.6), "Fullness of the slots/Mean": (0.95, 1.01),
        "Fullness of the slots/Emptiest": (0.37, 0.41),
        "Zombie pressure/Zombie pressure": scene.share_of_ram(about(60)),
        "Stall/Stall": limited(0.3),
        "Owners/Requested": {"alice": 200 * MIB, "bob": 100 * MIB},
        "Owners/Allocated": {"alice": 256 * MIB, "bob": 128 * MIB},
        "Owners/Used": {"alice": about(100), "bob": about(200)},
        "Owners/Leftover": {"alice": about(60), "bob": 0},
        **{f"Actions and OOM kills/{name}": once for name in ("Done", "Refused")},
        "Actions and OOM kills/Failed": Events({"": FAILURES}),
        **{f"Actions and OOM kills/{name}": limited(once) for name in ("Dry run", "OOM kills")},
        "Leftovers/Leftover": about(60), "Leftovers/Suspect": limited(5 * MIB),
        "Odd processes/Leftover": 1, "Odd processes/Defunct": raw("node_processes-defunct"),
        "Odd processes/Unreadable": On(9, node="blind"),
        "Swap/Total": limited(64 * MIB), "Swap/Free": limited(48 * MIB),
    }


def in_stores(scene, dashboard):
    """InfluxDB and Graphite are asked later than Prometheus, and some values have moved since."""
    if dashboard == "pool":
        return {"In trouble": (4, 5), "Nodes in trouble/Stall": Besides(scene.node, limited=0.3),
                "Nodes in trouble/Sample time": Besides(scene.node, short=6)}
    return {"Where the memory went/Other": (MIB, scene.ram),
            "Where the memory went/Available": (MIB, scene.ram), "Odd processes/Defunct": (0, 9),
            "Slots/Running": dict.fromkeys((scene.alice, scene.bob), (1, 3600))}


def job_graphs(with_cgroup):
    return {
        "Use against allocation/Used": about(200), "Use against allocation/Peak": about(200),
        "Use against allocation/Requested": 100 * MIB,
        "Use against allocation/Allocated": 128 * MIB,
        "Use against allocation/Limit": with_cgroup(GIB),
        "Programs/Programs": Besides("rest", memload=about(200)),
        "Kinds of memory/Shared": about(20), "Kinds of memory/Swap": 0,
        "Kinds of memory/Cache": with_cgroup(7 * MIB),
        "Kinds of memory/Kernel": with_cgroup(3 * MIB),
        "Stall/Stall": with_cgroup(0.25), "Processes/Live": 1, "Processes/Defunct": 0,
    }


def slot(scene):
    """Of bob's job, unless it says otherwise."""
    return {
        "variable/pool": ["slotmem"], "variable/node": [*NODES, scene.node, "short"],
        "variable/slot": sorted([scene.alice, scene.bob, scene.ended]),
        # One mark each, whose value is the job's age, or its time over, then.
        "annotation/New job": Events({"": (0, inf)}),
        "annotation/Over allocation": Events({"": (0, inf)}),
        "Owner": {"bob": 1}, "Cluster": scene.clusters["bob"], "Proc": 0,
        "Running": (1, scene.seconds), "Peak": On(about(140), slot=scene.alice),
        "Fullness": (1.53, 1.6), "Over for": (1, scene.seconds), "Time to limit": limited(90),
        **job_graphs(limited),
    }


def job(scene):
    """The graphs are of bob's job. The table also finds the one that has ended."""
    def ended(expected):
        return On({f"{scene.node} {scene.ended}": expected}, job=f"{scene.clusters['ended']}.0")

    return {
        "variable/pool": ["slotmem"],
        "variable/cluster": [str(scene.clusters["bob"])], "variable/proc": ["0"],
        "variable/job_nodes": On(["limited"], job="77.40"),
        "Where it ran/Owners": {f"{scene.node} {scene.bob} bob": 1},
        "Where it ran/State": {f"{scene.node} {scene.bob}": 1},
        "Where it ran/Ran for": ended((0, scene.seconds)),
        "Where it ran/Requested": ended(100 * MIB), "Where it ran/Allocated": ended(128 * MIB),
        "Where it ran/Peak": ended(about(60)),
        **job_graphs(lambda expected: On(expected, job="77.40")),
    }


def owners(scene):
    """What `blind` knows of bob and carol is only under Not counted."""
    unused = {"alice": (1152 * MIB, 1160 * MIB), "carol": 320 * MIB}
    return {
        "variable/pool": ["slotmem"], "variable/owner": ["alice", "bob", "carol"],
        "variable/over": [scene.node, "short"],
        "Owners/Requested": {"alice": 1200 * MIB, "bob": 100 * MIB, "carol": 600 * MIB},
        "Owners/Allocated": {"alice": 1280 * MIB, "bob": 128 * MIB, "carol": 640 * MIB},
        "Owners/Used": {"alice": about(124), "bob": about(200), "carol": 320 * MIB},
        "Owners/Unused": {**unused, "bob": 0},
        "Owners/Efficiency": {"alice": (0.093, 0.1), "bob": (1.53, 1.6), "carol": 0.5},
        "Owners/Not counted": {"bob": 128 * MIB, "carol": 50 * MIB},
        "Owners/Jobs over": {"bob": 1, "carol": 1},
        "Owners/Leftover": {"alice": about(60), "bob": 0, "carol": 0},
        # bob is in the graph if his job was sampled before it had filled its slot.
        "Unused/Owners": Besides("bob", **unused),
        "Left behind/Owners": {"alice": about(60)},
        "Jobs over their allocation/Over by": {f"{scene.node} {scene.bob} bob": about(72),
                                               "short slot1 carol": 32 * MIB},
        "Where the leftovers are/Leftover": {f"{scene.node} alice": about(60)},
    }


def accounting(scene):
    """alice's ended job used 60 MiB, but advice must also fit her running one, which had 140.
    None of bob's has ended."""
    wasted, rounds = (1e-7, scene.seconds / 3600), scene.rounds
    return {
        "variable/pool": ["slotmem"], "variable/owner": ["alice", "bob"],
        "GiB-hours wasted": wasted, "Jobs saved": (3, 3 * rounds), "Runs lost": (2, 2 * rounds),
        "Runs stopped": (1, rounds),
        "Who wasted most/GiB-hours": {"alice": wasted, "bob": (0, wasted[1])},
        "Who wasted most/Requested": {"alice": 200, "bob": 100},
        "Who wasted most/Should request": {"alice": (1.2 * 136, 1.2 * 145)},
        "GiB-hours wasted by owner/Owners": On(Events(alice=wasted), owner="alice"),
        "Whose jobs were stopped/Runs": {"alice": (1, rounds)},
        # A record that falls on the very second between two steps is in both.
        "Saved and lost/Jobs saved": Events({"": (3, 6 * rounds)}),
        "Saved and lost/Runs lost": Events({"": (2, 4 * rounds)}),
    }
