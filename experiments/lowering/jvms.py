"""Twelve JVMs take a quarter of their slot as their heap. They fit as submitted, and run out of
heap in a slot that would hold their peak. All must succeed under SLOTMEM_LEARN = both."""

import os
import re
import signal
import sys
import time
from pathlib import Path

from lib import learning
from lib.collectd import Collectd
from lib.condor import Mailbox
from lib.policies import policy
from lib.system import add_user, read, read_or_empty, run, wait_for
from loans import full_node

JOBS, REQUEST_MIB, HEAP_MIB, SECONDS = 12, 896, 132, 5
LONG = 900


def description(folder: Path) -> str:
    java = max(Path("/usr/lib/jvm").glob("java-*/bin/java"))
    return f"""
        executable = {java}
        arguments = -Xint -cp /opt/workloads Heap {HEAP_MIB} {SECONDS}
        transfer_executable = false
        request_memory = {REQUEST_MIB}
        request_disk = 1M
        +SlotmemGroup = "{folder.name}"
        log = {folder}/events
        output = {folder}/output
        error = {folder}/errors
    """


def submit(folder: Path, as_dag: bool) -> None:
    if not as_dag:
        run("condor_submit", user="alice", cwd=folder, input=f"{description(folder)}queue {JOBS}\n")
        return
    (folder / "jvm.sub").write_text(f"{description(folder)}queue\n")
    (folder / "all.dag").write_text("".join(f"JOB jvm{n} jvm.sub\n" for n in range(JOBS)))
    run("condor_submit_dag", "all.dag", user="alice", cwd=folder)


def kill_daemon_once_lowered(folder: Path) -> None:
    """It is stopped first, so that the master starts no other until a lowered run has failed."""
    wait_for(lambda: "true" in run("condor_q", "-allusers", "-af",
                                   f"RequestMemory < {REQUEST_MIB}").stdout, "a lowering", LONG, 1)
    daemon, = learning.daemons()
    os.kill(daemon, signal.SIGSTOP)
    wait_for(lambda: "requeued" in read(folder / "events"), "a lowered run to fail", LONG, 1)
    os.kill(daemon, signal.SIGKILL)


def trial(name: str) -> None:
    folder = Mailbox().path
    began = time.monotonic()
    submit(folder, name == "dag")
    if name == "killed":
        kill_daemon_once_lowered(folder)
    wait_for(lambda: read_or_empty(folder / "events").count("Job terminated.") == JOBS,
             "all to end", LONG, 1)
    events = read(folder / "events")
    endings = re.findall(r"Job terminated\.\s+\(\d\) (.*)", events)
    succeeded = endings.count("Normal termination (return value 0)")
    sizes = sorted(set(re.findall(r"lowered from \d+ to (\d+)", events)))
    print(f"{name}: {succeeded} of {JOBS} succeeded in {time.monotonic() - began:.0f} s; "
          f"{events.count('requeued')} runs failed when lowered to {', '.join(sizes)} MiB")
    assert succeeded == JOBS, read(folder / "output") + read(folder / "errors")
    assert "requeued" in events, "no lowered run failed, so this shows nothing"
    if name == "dag":
        said = wait_for(lambda: re.search(r"EXITING WITH STATUS (\d+)",
                                          read(folder / "all.dag.dagman.out")), "DAGMan to end")
        assert said[1] == "0", "DAGMan took a node for a failure"


def main(names: list[str]) -> None:
    add_user("alice")
    full_node.start("elastic,learn", "SLOTMEM_LEARN = both\nDAGMAN_USER_LOG_SCAN_INTERVAL = 2")
    Collectd(policy("elastic"), 1).start().wait_line(full_node.GUARANTEED)
    for name in names or ["cluster", "dag", "killed"]:
        trial(name)


if __name__ == "__main__":
    main(sys.argv[1:])
