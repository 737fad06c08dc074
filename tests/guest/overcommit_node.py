"""The guest as a node that advertises three times its RAM, under the policy `overcommit`."""

import json

from lib.collectd import Collectd
from lib.policies import policy
from lib.slotmem import RUNTIME
from lib.system import read, run, wait_for

# Of the guest's 1970 MiB, its system takes 300. So it guarantees four slots of this size.
SLOT = 384
RESERVE = "400M"
SETTINGS = """
MEMORY = 3 * $(DETECTED_MEMORY)
NUM_CPUS = 16
CLAIM_WORKLIFE = 1200
DISABLE_SWAP_FOR_JOB = true
MAXJOBRETIREMENTTIME = 72 * 3600
"""


def start_collectd(interval, live=True, reserve=RESERVE, **settings):
    collectd = Collectd(policy("overcommit", live=live, Reserve=reserve, **settings),
                        interval).start()
    if live:
        collectd.wait_line("overcommit: live")
    return collectd


def backings():
    """Each running job's id, with "guaranteed" or "opportunistic", as far as the lender knows."""
    loans = {loan["cgroup"]: loan for loan in json.loads(read(RUNTIME / "loans.json"))["loans"]}
    return {slot["job"]: kind for slot in json.loads(read(RUNTIME / "snapshot.json"))["slots"]
            for kind in ("guaranteed", "opportunistic") if loans.get(slot["cgroup"], {}).get(kind)}


def wait_backing(jobs, kind):
    def have_it():
        found = backings()
        assert all(found.get(job.id) == kind for job in jobs), found
        return True
    wait_for(have_it, f"jobs {[job.id for job in jobs]} to be {kind}", every=0.3)


def decisions(action):
    lines = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
    return [(line["job"], line["outcome"]) for line in lines if line["action"] == action]
