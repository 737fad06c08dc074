"""Several execute nodes around one collector, each with its own processes, /run and collectd."""

import asyncio
import secrets
import subprocess
import threading
from pathlib import Path

from lib import memory, watch
from lib.collectd import Collectd
from lib.condor import Daemons, startd_ads
from lib.system import pids, read, run, tail, wait_for

COLLECTOR_PORT = 9618
RELAY_PORT = 9619

# At the collector, a node may read and advertise its own slots, and nothing else.
CONFIG = f"""
USE_SHARED_PORT = false
# Or a startd takes a collector on its own address for a sibling under one master.
SEC_USE_FAMILY_SESSION = false
COLLECTOR_HOST = 127.0.0.1:{COLLECTOR_PORT}
STARTD.COLLECTOR_HOST = 127.0.0.1:{RELAY_PORT}
COLLECTOR.ALLOW_ADVERTISE_STARTD = condor@*
COLLECTOR.ALLOW_DAEMON = nobody@nowhere
COLLECTOR.ALLOW_WRITE = nobody@nowhere
COLLECTOR.ALLOW_ADMINISTRATOR = nobody@nowhere
COLLECTOR.ALLOW_NEGOTIATOR = nobody@nowhere
# The startds report as rarely as by default, but drain trusts a new collector after 2 s.
STARTD.UPDATE_INTERVAL = 300
UPDATE_INTERVAL = 1
NUM_CPUS = 2
"""

STATIC_SLOTS = """
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
NUM_SLOTS_TYPE_1 = 2
"""

BOOT = memory.MOUNT + """
hostname "$0"
for directory in /run /var/log/condor /var/lib/condor /var/spool/condor /var/lib/slotmem; do
    mkdir -p $directory
    mount -t tmpfs -o mode=755 tmpfs $directory
done
install -d -o condor -g condor /run/condor /run/lock/condor /var/log/condor /var/spool/condor \
    /var/lib/condor /var/lib/condor/execute
cp -a /etc/condor/config.d /run/config.d
mount --bind /run/config.d /etc/condor/config.d
echo "$1" >/etc/condor/config.d/45-node.conf
condor_startd -f &
wait
"""


def store_secret(path: str, text: str) -> None:
    run("install", "-D", "-m", "600", "/dev/stdin", path, input=text)


def watch_process(process: subprocess.Popen[bytes], name: str) -> None:
    """These daemons have no master."""
    def death() -> str | None:
        if process.poll() is None or watch.ended_by_the_test(process.pid):
            return None
        watch.drop(process)
        return f"{name} has ended by itself"
    watch.add(process, death)


class Relay:
    """Carries the startds' updates to the collector, each `delay` seconds late."""

    def __init__(self) -> None:
        self.delay = 0.0
        self.loop = asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", RELAY_PORT))
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def _serve(self, reader, writer):
        try:
            answers, requests = await asyncio.open_connection("127.0.0.1", COLLECTOR_PORT)
            await asyncio.gather(self._copy(reader, requests, late=True),
                                 self._copy(answers, writer, late=False))
        except OSError:
            writer.close()

    async def _copy(self, reader, writer, late):
        due = 0.0
        while data := await reader.read(1 << 16):
            due = max(due + 1e-3, self.loop.time() + late * self.delay)
            self.loop.call_at(due, writer.write, data)
        self.loop.call_at(due + 1e-3, writer.close)


class Collector:
    def __init__(self) -> None:
        Daemons.configure(CONFIG, drop_in=True)
        run("install", "-d", "-o", "condor", "-g", "condor", "/run/condor", "/run/lock/condor")
        # A token is what an execute node usually has, and what lets it in through the relay.
        store_secret("/etc/condor/passwords.d/POOL", secrets.token_hex(32))
        token = run("condor_token_create", "-identity", "condor@slotmem.test",
                    "-authz", "ADVERTISE_STARTD", "-authz", "READ").stdout
        store_secret("/etc/condor/tokens.d/execute", token)
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(["condor_collector", "-f", "-p", str(COLLECTOR_PORT)])
        watch_process(self.process, "the collector")
        wait_for(lambda: run("condor_status"), "the collector")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def machines(self, constraint: str = "true") -> set[str]:
        return set(run("condor_status", "-constraint", constraint, "-af", "Machine").stdout.split())


class Node:
    def __init__(self, name: str, config: str = "") -> None:
        self.host = f"{name}.slotmem.test"
        with open("/etc/hosts", "a") as hosts:
            hosts.write(f"127.0.0.1 {self.host}\n")
        self.process = subprocess.Popen(
            ["unshare", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child",
             "--mount-proc", "bash", "-ec", BOOT, self.host,
             f"NETWORK_HOSTNAME = {self.host}\n{config}"])
        watch_process(self.process, f"the startd of {name}")
        init = wait_for(lambda: pids("-P", str(self.process.pid)), "the node's first process")[0]
        self.root = Path(f"/proc/{init}/root")
        self.enter = ["nsenter", f"--target={init}", "--mount", "--pid", "--uts", "--ipc"]

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return run(*self.enter, *command, check=False)

    def claim(self, microseconds: int) -> None:
        """As drain does. It also makes the startd report."""
        run(*self.enter, "condor_update_machine_ad", "/dev/stdin",
            input=f"SlotmemDrainClaim = {microseconds}\n")

    def collectd(self, config: str) -> Collectd:
        """nsenter passes no signal on, so its end is what stops collectd."""
        collectd = Collectd(config, 1, [*self.enter, "setpriv", "--pdeathsig", "KILL"])
        return collectd.start()

    def ad(self) -> dict:
        """Its first slot's, from the startd itself."""
        address = read(self.root / "var/log/condor/.startd_address").partition("\n")[0]
        return startd_ads(address)[0]

    def logs(self) -> str:
        return tail(self.root / "var/log/condor/StartLog", 8)
