"""A /proc/meminfo of the pool's own, so that the machine's other load cannot move a result.

Importing the package `pool` installs it. Benchmarks and guests do not, and read the real file."""

import mmap
import os
import re
import threading
import time
from pathlib import Path

from .system import run

STAND_INS = Path("/srv/proc")
RAM_MIB = 16384
AVAILABLE_MIB = 12288
FIELDS = ("MemTotal", "MemFree", "MemAvailable", "Buffers", "Cached", "SwapTotal", "SwapFree",
          "Shmem")
NO_PRESSURE = "".join(f"{kind} avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"
                      for kind in ("some", "full"))
# For a shell that has mounted a /proc of its own.
MOUNT = f"""
mount --bind {STAND_INS}/meminfo /proc/meminfo
[ ! -e /proc/pressure/memory ] || mount --bind {STAND_INS}/pressure /proc/pressure/memory
"""
FIRST_USER = 1000


def users_kib() -> int:
    """What the processes of jobs and logins hold. A page that several map counts for each."""
    total = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            status = Path(f"/proc/{pid}/status").read_bytes()
        except OSError:
            continue
        if int(re.search(rb"\nUid:\s*(\d+)", status)[1]) >= FIRST_USER:
            total += sum(map(int, re.findall(rb"\nRss(?:Anon|Shmem):\s*(\d+)", status)))
    return total


class Meminfo:
    """The file changes in place, so a descriptor that is kept open sees each change. Each figure
    is one aligned word of eight digits, stored at once, so no reader sees half of one."""

    def __init__(self) -> None:
        if STAND_INS.exists():  # An earlier run in this root has left its files.
            run("umount", "--lazy", "/proc/meminfo", "/proc/pressure/memory", check=False)
        self.real = os.open("/proc/meminfo", os.O_RDONLY)
        self.lock = threading.Lock()
        self.word_of: dict[str, int] = {}
        text = ""
        for name in FIELDS:
            text += f"{name}: "
            text += " " * (-len(text) % 8)
            self.word_of[name] = len(text) // 8
            text += f"{0:8} kB\n"
        STAND_INS.mkdir(parents=True, exist_ok=True)
        (STAND_INS / "meminfo").write_text(text)
        (STAND_INS / "pressure").write_text(NO_PRESSURE)
        with open(STAND_INS / "meminfo", "r+b") as file:
            self.words = memoryview(mmap.mmap(file.fileno(), len(text) // 8 * 8)).cast("Q")
        self.set(RAM_MIB, AVAILABLE_MIB, False)
        run("sh", "-ec", MOUNT)
        threading.Thread(target=self._keep_current, daemon=True).start()

    def set(self, ram_mib: float, available_mib: float, follow: bool) -> None:
        assert 0 <= available_mib <= ram_mib < 10**8 / 1024, (ram_mib, available_mib)
        with self.lock:
            self.available_kib, self.follow = int(available_mib * 1024), follow
            self._store("MemTotal", int(ram_mib * 1024))
            self._update()

    def _store(self, name: str, kib: int) -> None:
        self.words[self.word_of[name]] = memoryview(b"%8d" % kib).cast("Q")[0]

    def _update(self) -> None:
        available = max(self.available_kib - (users_kib() if self.follow else 0), 0)
        self._store("MemAvailable", available)
        self._store("MemFree", available)
        # slotmem takes a change in Shmem as its cue to look at the jobs' shared memory again.
        # Only the kernel knows of every memfd and tmpfs, so this one figure is the machine's.
        shmem = int(re.search(rb"\nShmem: *(\d+)", os.pread(self.real, 4096, 0))[1])
        self._store("Shmem", shmem % 10**8)

    def _keep_current(self) -> None:
        while True:
            time.sleep(0.05)
            with self.lock:
                self._update()


_meminfo: Meminfo | None = None


def install() -> None:
    global _meminfo
    assert "SLOTMEM_GUEST" not in os.environ, "a guest's memory is its own already"
    _meminfo = _meminfo or Meminfo()


def stage(available_mib: float = AVAILABLE_MIB, ram_mib: float = RAM_MIB,
          follow: bool = False) -> None:
    """Sets the node's memory. With `follow`, what users' processes hold is taken off what is
    available, twenty times a second. With no arguments, it gives the node its room back."""
    assert _meminfo, "this machine has the real /proc/meminfo"
    _meminfo.set(ram_mib, available_mib, follow)
