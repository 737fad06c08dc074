"""Workloads of known size, as memload steps. Each makes one step in use, on a signal."""

from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    before: str
    step: str
    reports: int = 1
    # It needs a cgroup, huge pages set aside or leave to lock memory, which only a guest has.
    guest_only: bool = False
    value: str = "used"
    # It dirties no private memory, and has so many processes that their stacks and data matter.
    crowd: bool = False


# A step ends with its reports, since memload's own count of the bytes is the truth.
DONE = "report @done hold"
SPIKE = "touch 400 report @done"

WORKLOADS = [
    Workload("one process", "", f"touch 200 {DONE}"),
    Workload("shrinks from 300 MiB", "touch 300", f"free touch 40 {DONE}"),
    Workload("20 small processes", "", f"fork 19 touch 10 {DONE}", 20),
    Workload("7 idle forks", "", f"touch 100 fork 7 {DONE}", 8),
    Workload("7 forks rewrite their copies", "touch 40 fork 7", f"rewrite {DONE}", 8),
    Workload("SysV segment, 4 users", "", f"sysv 200 fork 3 read {DONE}", 4),
    Workload("memfd, 2 users", "", f"memfd 120 fork 1 read {DONE}", 2),
    Workload("maps a 200 MiB file", "", f"cache file 200 touch 20 {DONE}"),
    Workload("reserves 50 GiB", "", f"reserve 51200 touch 10 {DONE}"),
    Workload("main thread has exited", "", f"main-exit touch 50 {DONE}"),
    Workload("detached daemon", "", f"detach touch 80 {DONE} -- hold"),
    Workload("unmapped /dev/shm file", "", f"tmpfs /dev/shm/file 150 {DONE}"),
    Workload("hugetlb pages", "", f"hugetlb 64 {DONE}", guest_only=True),
    Workload("unmapped memfd", "", f"memfd-only 200 {DONE}"),
    Workload("locked file", "", f"lock file 150 {DONE}", guest_only=True),
    Workload("201 processes, one mapping", "", f"memfd 200 fork 200 read {DONE}", 201,
             crowd=True),
    Workload("unread Unix sockets", "", f"sockets 156 {DONE}", guest_only=True),
    Workload("unread pipes", "", f"pipes 48 {DONE}", guest_only=True),
    Workload("peak: a spike", "", f"{SPIKE} free touch 20 {DONE}", 2, value="peak"),
    Workload("peak: a spike in a child", "touch 20", f"child {SPIKE} -- {DONE}", 2, True, "peak"),
    Workload("peak: streams 1 GiB", "", f"write file 1024 touch 100 stream file 1 {DONE}",
             value="peak"),
]
