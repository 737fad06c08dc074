"""Tells slotmem's story on a throwaway pool, and fails if it does not come true."""

import os
import signal
import sys
import textwrap
import time

from lib import slotmem
from lib.collectd import Collectd
from lib.condor import Daemons, Job, Pool
from lib.slotmem import DRAIN, UNDRAIN, VACATE, action, alert
from lib.system import MIB, alive, run, wait_for

GRACE_SECONDS = 8
# A real node would wait for a large share of its RAM. The demo has only 150 MiB to lose.
CLOGGED = float(f"{100 * MIB / slotmem.ram_bytes():.2g}")

CONFIG = slotmem.config(
    alert("exceeded", 'Above "slot_ratio-used" 1.0', f"For {GRACE_SECONDS}")
    + alert("clogged", f'Above "node_ratio-zombie_pressure" {CLOGGED:f}', "For 4"),
    action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')
    + action("drain", 'On "clogged"', f'Exec "{DRAIN}"', f'ExecOnClear "{UNDRAIN}"'))

pool = Pool()
collectd = Collectd(CONFIG, interval=1)


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n== {text}", flush=True)


def say(text: str) -> None:
    print(textwrap.fill(text, 96), flush=True)


def show(*command: str) -> None:
    print(textwrap.indent(f"\n$ {' '.join(command)}\n{run(*command).stdout}", "    "), flush=True)
    if sys.stdout.isatty():
        time.sleep(2)  # for the reader


def show_log(pattern: str) -> None:
    print(f"\n    {collectd.wait_line(pattern)}\n", flush=True)


def require(holds: object, claim: str) -> None:
    if not holds:
        raise AssertionError(f"it is not true that {claim}")


def wait_mib(name: str, mib: int) -> None:
    collectd.wait_value(name, mib * MIB, slotmem.tolerance(mib * MIB))


def require_untouched(job: Job) -> None:
    running = [report.pid for report in job.mailbox.reports()]
    require(running and all(map(alive, running)) and "evicted" not in job.events(),
            f"job {job.id} runs on")
    say(f"{job.owner}'s job {job.id} runs on, still as PIDs {' and '.join(map(str, running))}.")


def start() -> None:
    heading("A throwaway node")
    version = run("condor_version").stdout.split()[1]
    say(f"Starting HTCondor {version} and collectd in namespaces of their own. slotmem has two "
        f"rules: vacate a job that outgrows its slot for {GRACE_SECONDS} s, and drain the node "
        f"while dead jobs hold over {CLOGGED:.2%} of its RAM.")
    Daemons.configure("MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(RequestMemory, {128, 896})",
                      drop_in=True)
    Daemons.start()
    pool.wait_ready()
    collectd.start()


def pipeline() -> Job:
    heading("1. Requested, allocated and used are three numbers")
    say("bob asks for 750 MiB, which this site rounds up to 896, and runs a pipeline of a 20 MiB "
        "and a 500 MiB program.")
    job = pool.submit_script("memload name reader touch 20 report @ready hold |"
                             "memload name solver touch 500 report @ready hold", 750, "bob")
    job.mailbox.wait(count=2)
    slot = job.slot()
    collectd.wait_value(f"{slot}/slot_bytes-requested", 750 * MIB)
    collectd.wait_value(f"{slot}/slot_bytes-allocated", 896 * MIB)
    wait_mib(f"{slot}/slot_bytes-used", 520)
    wait_mib(f"{slot}/process_bytes-reader", 20)
    wait_mib(f"{slot}/process_bytes-solver", 500)
    show("slotmem", "status", "--processes")
    return job


def offender(neighbour: Job) -> None:
    heading("2. A job outgrows its slot")
    say("alice asks for 100 MiB, gets 128, and touches 300. With no cgroup, HTCondor lets it be.")
    job = pool.submit("name greedy touch 300 report @ready hold",
                      extra="requirements = NumJobStarts == 0")
    pid, slot = job.mailbox.wait().pid, job.slot()
    collectd.wait_value(f"{slot}/slot_bytes-allocated", 128 * MIB)
    wait_mib(f"{slot}/slot_bytes-used", 300)
    show("slotmem", "status")
    say(f"After {GRACE_SECONDS} s the alert rises, and that slot alone is vacated:")
    show_log(f'action "vacate" for job {job.id} .*: done$')
    wait_for(lambda: "evicted" in job.events() and not alive(pid), "the eviction")
    job.remove()
    say("HTCondor queued the job again; the demo removes it.")
    require_untouched(neighbour)


def leftover() -> int:
    heading("3. A dead job keeps its memory")
    say("alice's next job detaches a 150 MiB process with an empty environment, and exits at "
        "once. She also has 60 MiB in a login on the node, which is none of slotmem's business.")
    run("memload", *"detach name editor touch 60 hold --".split(), user="alice")
    job = pool.submit("detach name orphan touch 150 report @ready hold --")
    job.wait_ended()
    wait_mib("node/owner_leftover_bytes-alice", 150)
    show("slotmem", "status")
    return job.mailbox.wait().pid


def drain(running: Job, orphan: int) -> None:
    heading("4. The node drains, and comes back")
    show_log('action "drain" for the node: .*: done$')
    say(f"HTCondor gives the reason as: {pool.drain_reason()}")
    waiting = pool.submit("report @ready hold")
    collectd.wait_samples(6)
    require(not waiting.mailbox.reports(), "no new job starts")
    say(f"A new job, {waiting.id}, has to wait.")
    require_untouched(running)
    say(f"The admin kills the leftover, PID {orphan}:")
    os.kill(orphan, signal.SIGKILL)
    show_log(r'action "drain" \(on clear\) .*: done$')
    waiting.mailbox.wait()
    require(pool.drain_reason() is None, "the drain is undone")
    say(f"Job {waiting.id} has started.")
    require_untouched(running)

    say("An admin's own drain is never undone:")
    run("condor_drain", "-reason", "new disk", pool.startd_address())
    refusal = run(UNDRAIN, check=False)
    require(refusal.returncode == 77 and pool.drain_reason() == "new disk", "undrain refuses")
    print(textwrap.indent(f"\n$ {UNDRAIN}\n{refusal.stdout}{refusal.stderr}", "    "))


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    began = time.monotonic()
    try:
        start()
        neighbour = pipeline()
        offender(neighbour)
        drain(neighbour, leftover())
    except AssertionError as error:
        print(f"{collectd.logs()}\nThe story did not come true: {error}", file=sys.stderr)
        return 1
    say(f"All of it came true, in {time.monotonic() - began:.0f} s. The pool ends with this demo.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
