"""The systemd drop-in's capabilities are the least: something fails without each.
CAP_SYSLOG, those for loans, and that they are enough under systemd, are tested in the guest."""

import json
import re

from lib.system import alive, read, run, wait_for
from pool.case import PoolCase

HTCONDOR = "25"
GRANTED = re.findall(r"CAP_(\w+)", " ".join(re.findall(
    r"(?m)^CapabilityBoundingSet=.*", read("/usr/share/slotmem/systemd/slotmem.conf"))))


def slotmem(*arguments, without=""):
    kept = "".join(f",+{name.lower()}" for name in GRANTED if name not in without.split())
    return run("setpriv", f"--bounding-set=-all{kept}", "slotmem", *arguments, check=False)


def node(without=""):
    return json.loads(slotmem("status", "--json", without=without).stdout)["node"]


class Least(PoolCase):
    def test_each_capability_is_needed(self):
        self.assertCountEqual(GRANTED,
                              ["SYS_PTRACE", "DAC_READ_SEARCH", "SYSLOG", "KILL", "SETUID",
                               "CHOWN", "SYS_RESOURCE", "DAC_OVERRIDE"])
        self.start()
        job = self.pool.submit("detach sysv-keep 20 touch 30 report @left hold -- wait @go")
        left = job.mailbox.wait("left").pid
        self.wait_used(job, 50)
        job.mailbox.send("go")
        self.login("alice", "touch 12",
                   env={"_CONDOR_SCRATCH_DIR": "/var/lib/condor/execute/dir_99999"})
        self.wait_mib("node/node_bytes-leftover", 50)
        self.collectd.stop()

        self.assert_mib(node()["leftover_bytes"], 50)
        wait_for(lambda: node("SYS_PTRACE")["leftover_bytes"] is None, "collectd's sample to age")
        self.assertEqual(slotmem("reap", "--grace", "0", without="KILL").returncode, 1)
        self.assertTrue(alive(left))
        self.assertEqual(slotmem("reap", without="SETUID").returncode, 1)
        self.assertEqual((alive(left), len(read("/proc/sysvipc/shm").splitlines())), (False, 2))
        self.assertEqual(slotmem("reap").returncode, 0)
        self.assertEqual(len(read("/proc/sysvipc/shm").splitlines()), 1)

        run("rm", "-r", "/run/slotmem")
        wait_for(lambda: node()["suspect_bytes"], "the suspect")
        # DAC_OVERRIDE includes it, but a node that does not lend can do without that one.
        self.assertTrue(node("DAC_OVERRIDE")["suspect_bytes"])
        self.assertFalse(node("DAC_READ_SEARCH DAC_OVERRIDE")["suspect_bytes"])
