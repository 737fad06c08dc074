"""A job for pace.py: `worker.py anonymous|mapped|stream MIB FOLDER`. For each line of seconds in
the pipe FOLDER/orders it works that long, and then appends to FOLDER/results its pace,
and the share of its allocation that its cgroup holds."""

import itertools
import mmap
import os
import sys
import time
from pathlib import Path
from typing import Iterator

MIB, PAGE = 1 << 20, mmap.PAGESIZE
LOW, HIGH = 0.95, 0.99
TURN_SECONDS = 0.1
CGROUP = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().strip().partition("::")[2])


def held() -> int:
    return int((CGROUP / "memory.current").read_text())


def dirty(memory: mmap.mmap, mib: int) -> None:
    memory[mib * MIB:(mib + 1) * MIB:PAGE] = b"\1" * (MIB // PAGE)


def fill(allocation: int, share: float) -> tuple[mmap.mmap, int]:
    """Dirties memory until the cgroup is within 1 MiB of that share. Returns it, and its MiB."""
    memory = mmap.mmap(-1, allocation * MIB, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    mib = 0
    while held() + MIB <= share * allocation * MIB:
        dirty(memory, mib)
        mib += 1
    return memory, mib


def new_file(mib: int) -> int:
    """None of it is left in the page cache."""
    file = os.open("data", os.O_RDWR | os.O_CREAT)
    for _ in range(mib):
        os.write(file, b"\1" * MIB)
    os.fsync(file)
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    return file


def anonymous(allocation: int) -> Iterator[None]:
    """Gives the top of its heap back and takes it again, as an allocator does."""
    memory, top = fill(allocation, HIGH)
    bottom = top - int((HIGH - LOW) * allocation) + 1
    while True:
        memory.madvise(mmap.MADV_DONTNEED, bottom * MIB, (top - bottom) * MIB)
        for mib in range(bottom, top):
            dirty(memory, mib)
            yield


def mapped(allocation: int) -> Iterator[None]:
    """Rereads a mapped file of half its allocation, which only just fits beside its heap."""
    size = allocation // 2
    file = mmap.mmap(new_file(size), 0, prot=mmap.PROT_READ)
    file[::PAGE]
    heap, _ = fill(allocation, HIGH)
    with heap:
        for mib in itertools.cycle(range(size)):
            file[mib * MIB:(mib + 1) * MIB:PAGE]
            yield


def stream(allocation: int) -> Iterator[None]:
    """Reads a file that is larger than its allocation, again and again."""
    size = allocation * 3 // 2
    file, buffer = new_file(size), bytearray(MIB)
    for mib in range(size):
        os.preadv(file, [buffer], mib * MIB)
    for mib in itertools.cycle(range(size)):
        os.preadv(file, [buffer], mib * MIB)
        yield


def turn(steps: Iterator[object], seconds: float) -> tuple[int, float]:
    began, done = time.monotonic(), 0
    while (spent := time.monotonic() - began) < seconds:
        next(steps)
        done += 1
    return done, spent


def pace(work: Iterator[None], seconds: float) -> float:
    """An emulated CPU's speed wanders by a third from one second to the next. So the work takes
    turns with a loop that needs no new memory, and counts in MiB for 1,000 rounds of that."""
    loop = (sum(range(1000)) for _ in itertools.count())
    turns = [(*turn(work, TURN_SECONDS * 0.8), *turn(loop, TURN_SECONDS * 0.2))
             for _ in range(max(round(seconds / TURN_SECONDS), 1))]
    mib, working, rounds, looping = map(sum, zip(*turns))
    return 1000 * (mib / working) / (rounds / looping)


def main(kind: str, allocation: int, folder: Path) -> None:
    work = {"anonymous": anonymous, "mapped": mapped, "stream": stream}[kind](allocation)
    next(work)
    with open(folder / "orders") as orders, open(folder / "results", "a", buffering=1) as results:
        for seconds in map(float, orders):
            print(pace(work, seconds), held() / MIB / allocation, file=results)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
