"""Staging faults: a collectd under tests/workloads/faults.c, small disks and false tools."""

import contextlib
import ctypes
import mmap
import os
import re
from pathlib import Path

from lib.collectd import Collectd
from lib.system import read, run, wait_for
from pool.case import script


class Controls(ctypes.Structure):
    _fields_ = [(name, ctypes.c_longlong) for name in (
        "injected", "allocations", "forks", "threads", "clock_seconds", "deadly_write",
        "heap_bytes", "sample_delay")]


class ShimmedCollectd(Collectd):
    def __init__(self, config, interval=0.2):
        super().__init__(config, interval)
        path = self.folder / "controls"
        path.write_bytes(bytes(ctypes.sizeof(Controls)))
        with open(path, "r+b") as file:
            self.faults = Controls.from_buffer(mmap.mmap(file.fileno(), 0))
        self.wrapper = ["env", "LD_PRELOAD=/opt/workloads/faults.so", f"FAULTS={path}",
                        "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"]  # It would count as in use.

    def heap_bytes(self):
        self.faults.heap_bytes = -1
        return wait_for(lambda: max(self.faults.heap_bytes, 0), "the heap's size", every=0.01)


class FaultyCollectd(ShimmedCollectd):
    """Its log and values go to standard error, so they need no descriptor of their own."""

    def configure(self, config):
        super().configure(config)
        self.config_file.write_text(re.sub(f'"{self.folder}/(log|csv)"', '"stderr"',
                                           self.config_file.read_text()))

    def log(self):
        return re.sub(r"(?m)^PUTVAL .*\n?", "", super().log())

    def logs(self, lines=40):
        return "\n".join(["--- collectd", *self.log().splitlines()[-lines:], ""])

    def history(self, name):
        rows = re.findall(rf"/slotmem-{re.escape(name)} interval=\S+ ([\d.]+):(\S+)\n",
                          super().log())
        return [(float(seconds), float(value)) for seconds, value in rows]

    def cached(self, name):
        return next((value for _, value in self.history(name)[-1:] if value == value), None)

    def wait_samples(self, count):
        assert self.running(), f"collectd has ended with {self.process.returncode}"
        super().wait_samples(count)

    @contextlib.contextmanager
    def failing(self, **faults):
        before = self.faults.injected
        for name, value in faults.items():
            setattr(self.faults, name, value)
        try:
            yield
        finally:
            for name in faults:
                setattr(self.faults, name, 0)
        assert self.faults.injected > before, f"nothing failed under {faults}"


def resident_bytes(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", read(f"/proc/{pid}/status"))[1]) * 1024


def descriptors(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/fd")]


@contextlib.contextmanager
def small_disk(directory):
    directory.mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "-o", "size=256k,mode=755", "tmpfs", directory)
    try:
        yield
    finally:
        run("umount", "--lazy", directory)


@contextlib.contextmanager
def full(directory):
    """Fills a small disk. Use it while nothing else writes there."""
    with contextlib.suppress(OSError):
        (directory / "ballast").write_bytes(bytes(1 << 20))
    assert os.statvfs(directory).f_bavail == 0
    try:
        yield
    finally:
        (directory / "ballast").unlink()


@contextlib.contextmanager
def read_only(directory):
    run("mount", "-o", "remount,ro", directory)
    try:
        yield
    finally:
        run("mount", "-o", "remount,rw", directory)


@contextlib.contextmanager
def set_aside(path):
    """Puts the file back afterwards, over whatever has taken its place."""
    kept = Path(path).rename(f"{path}.kept")
    try:
        yield Path(path)
    finally:
        kept.replace(path)


@contextlib.contextmanager
def replaced(path, make):
    with set_aside(path) as free:
        make(free)
        yield


def false_tool(name, body):
    return replaced(f"/usr/bin/{name}", lambda path: path.symlink_to(script(body)))


def gigabyte(path):
    path.touch()
    os.truncate(path, 1 << 30)
