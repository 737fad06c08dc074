"""Times `slotmem report`, its release and condor_history on copies of a real job's record. No two
of the jobs are siblings, which takes the report the most time and memory."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from lib import release
from lib.condor import Daemons, Pool
from lib.system import run, wait_for

from .verdict import Figure, conclude

HISTORY = Path("/srv/history")
VARIED = "ClusterId|Cmd|RequestMemory|SlotmemPeakUsage"


def write_history(records: int) -> None:
    job = Pool().submit("touch 10")
    record = wait_for(lambda: run("condor_history", "-long", job.id).stdout.strip(), every=1)
    same = re.sub(f"^({VARIED}) = .*\n", "", f"{record}\n", flags=re.MULTILINE)
    with HISTORY.open("w") as file:
        for number in range(1, records + 1):
            file.write(f'{same}ClusterId = {number}\nCmd = "/bin/p{number // 1000}"\n'
                       f"RequestMemory = {1000 + number % 1000}\nSlotmemPeakUsage = 100\n"
                       f'*** Offset = 0 ClusterId = {number} ProcId = 0 Owner = "alice" '
                       "CompletionDate = 1\n")


def measure(*command: str) -> tuple[float, float]:
    """Returns the seconds of CPU and the most MiB."""
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.PIPE,
                               env={**os.environ, "_CONDOR_HISTORY": str(HISTORY)})
    assert process.stdout
    lines = sum(1 for _ in process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} ended with {status}"
    print(f"{' '.join(command):32} {lines:8} lines {time.monotonic() - began:6.1f} s, "
          f"{usage.ru_utime + usage.ru_stime:6.1f} s of CPU, {usage.ru_maxrss / 1024:4.0f} MiB")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    Daemons.configure()
    Daemons.start()
    Pool().wait_ready()
    write_history(int(sys.argv[1]))
    print(f"{HISTORY.stat().st_size / 1e9:.1f} GB")
    figures = []
    for words in ["report", "--schedd"], ["report", "--schedd", "--json"]:
        ours, released = (measure(program, *words)
                          for program in ("slotmem", f"{release.RELEASED}/usr/bin/slotmem"))
        figures += [Figure(f"{' '.join(words)}: the CPU", "{:.1f} s", ours[0], released[0]),
                    Figure(f"{' '.join(words)}: the memory", "{:.0f} MiB", ours[1], released[1])]
    measure("condor_history")
    return conclude(figures)


if __name__ == "__main__":
    sys.exit(main())
