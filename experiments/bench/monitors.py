"""The monitors that are compared. Each is one process, whose CPU time and memory can be read."""

import os
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from lib.collectd import TYPES, Collectd
from lib.system import read, stat_fields, wait_for

CROWD = "/opt/workloads/crowd"
EXPORTER = "/opt/workloads/process-exporter"
EXPORTER_ADDRESS = "127.0.0.1:9256"

SLOTMEM = """
LoadPlugin slotmem
LoadPlugin notify_slotmem
<Plugin slotmem>
  <Alert "exceeded">
    Above "slot_ratio-used" 1.0
    For "1h"
  </Alert>
</Plugin>
<Plugin notify_slotmem>
  DryRun true
  <Action "vacate">
    On "exceeded"
    Exec "/usr/libexec/slotmem/vacate"
  </Action>
</Plugin>
"""
# The release that mk/upgrade.mk builds. With files of its own, it can run beside this build.
RELEASED_RUN_DIR = "/run/released"
RELEASED = 'PluginDir "/opt/released/92e705a/usr/lib/collectd"' + SLOTMEM.replace(
    "<Plugin slotmem>",
    f'<Plugin slotmem>\n  RunDir "{RELEASED_RUN_DIR}"\n  StateDir "/var/lib/released"')
PROCESSES = 'LoadPlugin processes\n<Plugin processes>\n  Process "crowd"\n</Plugin>\n'
NO_WRITER = '<Chain "PostCache">\n  Target "stop"\n</Chain>\n'
# The least that makes collectd start its read threads.
NEARLY_NOTHING = "LoadPlugin uptime\n"


def memory_bytes(pid: int, kind: str) -> int:
    """Rss, or the part of it that is Anonymous."""
    return int(read(f"/proc/{pid}/smaps_rollup").split(f"{kind}:")[1].split()[0]) << 10


def cpu_seconds(pid: int) -> float:
    """With that of the programs that it has run."""
    children = sum(map(int, stat_fields(pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    return time.clock_gettime(~pid << 3 | 2) + children


class Monitor:
    def __init__(self, *command: str) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)

    def sample(self) -> None:
        """Makes it sample, unless it has a timer of its own."""

    def cpu_seconds(self) -> float:
        assert self.process.poll() is None, f"{self.process.args!r} has exited"
        return cpu_seconds(self.process.pid)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class InCollectd(Monitor):
    """With no writer, values go as far as collectd's cache."""

    def __init__(self, plugins: str, interval: float, writer: str = NO_WRITER) -> None:
        config = Path(tempfile.mkdtemp()) / "collectd.conf"
        config.write_text(f'Hostname "bench"\nBaseDir "{config.parent}"\nInterval {interval}\n'
                          + writer + plugins)
        super().__init__("collectd", "-f", "-C", str(config))


class StatPass(Monitor):
    def __init__(self) -> None:
        super().__init__(CROWD, "stat")

    def sample(self) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), b"\n")


class Exporter(Monitor):
    def __init__(self) -> None:
        super().__init__(EXPORTER, "-procnames", "crowd", "-web.listen-address", EXPORTER_ADDRESS)
        wait_for(lambda: ":2428 " in read("/proc/net/tcp"), "process-exporter to listen", 600)

    def sample(self) -> None:
        with urllib.request.urlopen(f"http://{EXPORTER_ADDRESS}/metrics", timeout=600) as reply:
            assert b'groupname="crowd"' in reply.read()


def cache_cost(slots: int) -> tuple[int, int]:
    """slotmem's series, and the bytes that collectd takes for them with no slotmem loaded."""
    source = Collectd(NO_WRITER + SLOTMEM, 1).start()

    def all_sent() -> list[str] | None:
        """A slot's owner comes after its other values, and only once the startd has answered."""
        names = source.names()
        return names if sum("/slot_owner-" in name for name in names) == slots else None
    names = wait_for(all_sent, "every slot's series")
    source.stop()
    empty = Collectd(TYPES + NO_WRITER, 3600).start()
    assert empty.process
    before = memory_bytes(empty.process.pid, "Anonymous")
    for name in names:
        empty.command(f'PUTVAL "{empty.host}/slotmem-{name}" N:1')
    grown = memory_bytes(empty.process.pid, "Anonymous") - before
    wait_for(lambda: len(empty.names()) == len(names), "the cache to have them all")
    empty.stop()
    return len(names), grown
