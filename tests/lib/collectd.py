"""A real collectd, and what it has measured, logged and notified."""

import math
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple, Sequence

from . import watch
from .system import DEADLINE, read, run, tail, wait_for

TYPES = 'TypesDB "/usr/share/collectd/types.db" "/usr/share/collectd/types.db.d/slotmem.db"\n'

BASE_CONFIG = """
Hostname "{host}"
FQDNLookup false
BaseDir "{folder}"
Interval {interval}
WriteThreads 1
LoadPlugin logfile
<Plugin logfile>
  File "{folder}/log"
  LogLevel info
  Timestamp false
  PrintSeverity true
</Plugin>
LoadPlugin unixsock
<Plugin unixsock>
  SocketFile "{folder}/socket"
  SocketGroup "root"
  DeleteSocket true
</Plugin>
LoadPlugin csv
<Plugin csv>
  DataDir "{folder}/csv"
</Plugin>
"""

# It is the last value of every sample, so it counts those that have been written whole.
HEARTBEAT = "node/startd_up"


class Notification(NamedTuple):
    severity: str
    host: str
    plugin: str
    plugin_instance: str
    type: str
    type_instance: str
    message: str


class Collectd:
    """Values are named INSTANCE/TYPE-NAME, as in `slot1_2/slot_bytes-used`."""

    def __init__(self, config: str = "LoadPlugin slotmem", interval: float = 0.5,
                 wrapper: Sequence[str] = ()) -> None:
        """`wrapper` is a command that execs collectd, such as setpriv."""
        self.host = socket.gethostname()
        self.interval = interval
        self.wrapper = wrapper
        self.folder = Path(tempfile.mkdtemp(prefix="collectd."))
        self.config_file = self.folder / "collectd.conf"
        self.process: subprocess.Popen[bytes] | None = None
        (self.folder / "log").touch()
        self.configure(config)

    def configure(self, config: str) -> None:
        base = BASE_CONFIG.format(host=self.host, folder=self.folder, interval=self.interval)
        self.config_file.write_text(f"{base}{config}\n")

    def check(self) -> tuple[int, str]:
        """The exit status of `collectd -T`, and all that it said. In 5.12, -t reads no config."""
        done = run(*self.wrapper, "collectd", "-T", "-C", self.config_file, check=False)
        return done.returncode, done.stdout + done.stderr + self.log()

    def start(self) -> "Collectd":
        watch.drop(self)
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, "collectd", "-f", "-C", self.config_file],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(lambda: not self.running() or self._listening(), "collectd to start",
                 every=0.02)
        assert self.running(), f"collectd did not start:\n{self.log()}"
        watch.add(self, self._death)
        return self

    def _death(self) -> str | None:
        """It is reported once, so that the test's clean-up can still wait for other things."""
        if self.running() or watch.ended_by_the_test(self.process.pid):
            return None
        watch.drop(self)
        return f"collectd has ended by itself, with {self.process.returncode}"

    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Returns its exit status, or None if it was not started."""
        watch.drop(self)
        process, self.process = self.process, None
        if process is None:
            return None
        process.send_signal(how)
        try:
            return process.wait(DEADLINE)
        finally:
            process.kill()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def _listening(self) -> bool:
        try:
            return bool(self._exchange("LISTVAL"))
        except OSError:
            return False

    def command(self, line: str) -> list[str]:
        """Sends one unixsock command, which must succeed. Returns every line of the reply."""
        reply = self._exchange(line)
        assert not reply[0].startswith("-"), f"collectd refused {line}: {reply[0]}"
        return reply

    def _exchange(self, line: str) -> list[str]:
        with socket.socket(socket.AF_UNIX) as peer:
            peer.settimeout(DEADLINE)
            peer.connect(str(self.folder / "socket"))
            peer.sendall(f"{line}\n".encode())
            with peer.makefile(errors="backslashreplace") as reply:
                status = reply.readline()
                rest = [reply.readline() for _ in range(int(status.split()[0]))]
        return [text.rstrip("\n") for text in (status, *rest)]

    def value(self, name: str) -> float | None:
        """The current value (a counter's rate). None means that a whole sample, for which this
        waits, gave NaN for it or left it out."""
        if (number := self.cached(name)) is not None:
            return number
        written = len(self.history(name))
        self.wait_samples(2)
        if all(math.isnan(value) for _, value in self.history(name)[written:][-1:]):
            return None
        return self.value(name)

    def cached(self, name: str) -> float | None:
        """What collectd's cache holds. A stall empties that too, so None proves nothing."""
        reply = self._exchange(f'GETVAL "{self.host}/slotmem-{name}"')
        assert reply[1:] or "No such value" in reply[0], f"collectd refused {name}: {reply[0]}"
        number = float(reply[1].partition("=")[2]) if reply[1:] else math.nan
        if math.isnan(number):
            return None
        # unixsock rounds to 7 digits; the csv file has them all.
        exact = [value for _, value in self.history(name)[-2:]
                 if math.isclose(value, number, rel_tol=1e-6)]
        return exact[-1] if exact else number

    def latest(self, name: str) -> float:
        """The last value written, NaN included. Unlike `value`, it outlasts a stall."""
        return self.history(name)[-1][1]

    def known(self, name: str) -> list[float]:
        """Every value so far but NaN. There can be none only if samples were written."""
        found = [value for _, value in self.history(name) if not math.isnan(value)]
        if not found:
            self._assert_not_crashed()
            assert self.samples(), f"collectd has written no sample, so none of {name}"
        return found

    def _assert_not_crashed(self) -> None:
        assert self.process is None or self.running(), \
            f"collectd has ended by itself, with {self.process.returncode}"

    def names(self) -> list[str]:
        """The values that are current."""
        prefix = f" {self.host}/slotmem-"
        return [line.partition(prefix)[2] for line in self.command("LISTVAL") if prefix in line]

    def names_ever(self) -> list[str]:
        files = list((self.folder / "csv" / self.host).glob("slotmem-*/*"))
        assert files, "collectd has written no value of slotmem's"
        return sorted({f"{path.parent.name.removeprefix('slotmem-')}/{path.name[:-11]}"
                       for path in files})

    def history(self, name: str) -> list[tuple[float, float]]:
        """Every (epoch seconds, value) written, NaN included. A counter gives its count."""
        instance, _, series = name.partition("/")
        folder = self.folder / "csv" / self.host / f"slotmem-{instance}"
        files = sorted(path for path in folder.glob("*") if path.name[:-11] == series)
        rows = (line.split(",") for path in files for line in read(path).split("\n")[1:-1])
        return [(float(seconds), float(value)) for seconds, value in rows]

    def samples(self) -> int:
        return len(self.history(HEARTBEAT))

    def wait_samples(self, count: int) -> None:
        goal = self.samples() + count
        wait_for(lambda: self.samples() >= goal, f"{count} more samples",
                 DEADLINE + count * self.interval)

    def wait_value(self, name: str, expected: float, within: float = 0) -> None:
        def arrived() -> bool:
            value = self.cached(name)
            assert value is not None and abs(value - expected) <= within, value
            return True
        wait_for(arrived, f"{name} to be {expected} +- {within}")

    def log(self) -> str:
        return read(self.folder / "log")

    def lines(self, text: str) -> list[str]:
        """The log's lines that hold the text. There can be none only if collectd is logging."""
        log = self.log()
        found = [line for line in log.splitlines() if text in line
                 # collectd names a connection's thread, and complains if that has ended already.
                 and 'set_thread_name("unixsock conn")' not in line]
        if not found:
            self._assert_not_crashed()
            assert log, "collectd has logged nothing"
        return found

    def wait_line(self, pattern: str) -> str:
        """Waits for a line of the log that the regular expression matches."""
        return wait_for(lambda: [line for line in self.log().splitlines()
                                 if re.search(pattern, line)], f"a log line like {pattern!r}")[0]

    def notifications(self) -> list[Notification]:
        found = []
        for line in self.lines("Notification: severity = "):
            head, _, message = line.partition("Notification: ")[2].partition(", message = ")
            fields = dict(field.split(" = ", 1) for field in head.split(", "))
            found.append(Notification._make(
                [*(fields.get(name, "") for name in Notification._fields[:-1]), message]))
        return found

    def logs(self, lines: int = 40) -> str:
        return tail(self.folder / "log", lines)
