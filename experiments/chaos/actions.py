"""200 jobs, a tenth of them offenders, while collectd is killed and restarted at random."""

import json
import os
import random
import re
import signal
import time
from collections import Counter

from lib import slotmem
from lib.slotmem import VACATE, action, alert
from lib.system import run
from pool.case import PoolCase

SEED = int(os.environ.get("SEED", "1"))
JOBS = 200
DEADLINE = 900
CONFIG = slotmem.config(
    alert("exceeded", 'Above "slot_ratio-used" 1.0', "For 1"),
    action("vacate", 'On "exceeded"', f'Exec "{VACATE}"', 'Cooldown "1h"', "MaxPerHour 100"))


def harmless(dice):
    """Within 128 MiB, though some would not seem so by the sum of their RSS."""
    forks = dice.choice(["", "", "fork 3"])
    return f"touch {dice.randint(5, 100)} {forks} sleep {dice.uniform(0.5, 4):.1f}"


def workload(dice, offenders):
    """An offender stays until it is evicted. Its rerun, often in the same slot, is harmless."""
    lines = [f"{proc}) mkdir @ran{proc} && exec memload touch {dice.randint(140, 180)} hold\n"
             f"exec memload {harmless(dice)} ;;" if proc in offenders
             else f"{proc}) exec memload {harmless(dice)} ;;" for proc in range(JOBS)]
    return "\n".join(["case $1 in", *lines, "esac"])


def events(job, text):
    """How often each proc has logged that."""
    return Counter(map(int, re.findall(rf"\(\d+\.(\d+)\.\d+\) .* {text}", job.events())))


class Chaos(PoolCase):
    CONFIG = "NUM_CPUS = 10"

    def test_every_offender_is_vacated_once_and_no_other_job_is_touched(self):
        dice = random.Random(SEED)
        offenders = set(dice.sample(range(JOBS), JOBS // 10))
        collectd = self.start(CONFIG)
        job = self.pool.submit_script(workload(dice, offenders), count=JOBS,
                                      extra="arguments = $(Process)")
        began = time.monotonic()
        stops = Counter()
        while len(events(job, "Job terminated")) < JOBS:
            self.assertLess(time.monotonic() - began, DEADLINE, "jobs are still running")
            time.sleep(dice.uniform(0, 5))
            how = dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
            collectd.stop(how)
            stops[how.name] += 1
            time.sleep(dice.uniform(0, 1.5))
            collectd.start()
        collectd.wait_samples(2)

        decisions = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
        evicted = events(job, "Job was evicted")
        outcomes = Counter(f"{each['outcome']} ({each['why']})" if each["why"] else each["outcome"]
                           for each in decisions)
        print(f"seed {SEED}: {JOBS} jobs in {time.monotonic() - began:.0f} s, stops {dict(stops)}, "
              f"{len(offenders & set(evicted))} of {len(offenders)} offenders evicted, "
              f"{len(set(evicted) - offenders)} others; journal {dict(outcomes)}")
        self.assertEqual(evicted, Counter(offenders))
        self.assertEqual(events(job, "Job executing"), Counter(range(JOBS)) + Counter(offenders))
        self.assertEqual(job.events().count("Normal termination (return value 0)"), JOBS)
        self.assertEqual({int(each["job"].partition(".")[2]) for each in decisions}, offenders)
        self.assertEqual(collectd.lines("set aside"), [])
        self.assertGreater(stops["SIGKILL"], 5)
