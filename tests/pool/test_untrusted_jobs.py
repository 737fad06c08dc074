"""A job that lies escapes nothing and harms no neighbour."""

import json
from pathlib import Path

from lib import slotmem
from lib.slotmem import VACATE, action
from lib.system import MIB, alive, run, wait_for
from pool.case import EXCEEDED
from pool.sharedcase import INTERVAL, SharedCase, outlast_settling

HTCONDOR = "25"


def lies(ad, pid):
    """Scripts that hold 150 MiB when they report, beside the job with that slot ad and process."""
    slot = ad["Name"].partition("@")[0]
    return {
        "ad files": f"""
            for file in .job.ad .machine.ad; do
                rm -f $file && cat >$file <<AD || exit 1
Memory = 100000
RequestMemory = 100000
MemoryProvisioned = 100000
Owner = "bob"
Name = "{ad['Name']}"
GlobalJobId = "{ad['GlobalJobId']}"
AD
            done
            exec memload touch 150 report @ready hold""",
        "starter": f"""
            cp /bin/bash condor_starter
            echo 'memload touch 150 report @ready hold; true' >{slot}
            (exec -a condor_starter ./condor_starter -f -a {slot} $(hostname))""",
        "startd": f"""
            cp /bin/bash condor_starter; cp /bin/bash condor_startd
            echo 'memload touch 150 report @ready hold; true' >{slot}
            setsid --fork ./condor_startd -c \\
                '(exec -a condor_starter ./condor_starter -f -a {slot} $(hostname)); true'
            exec memload hold""",
        "environment": f"""
            mapfile -d '' stolen </proc/{pid}/environ || exit 1
            exec memload detach "${{stolen[@]}}" touch 150 report @ready hold -- hold"""}


class LyingJobs(SharedCase):
    def stage(self):
        """One collectd measures the liars, once their lies are in place. A second vacates them."""
        self.bobs = self.pool.submit("touch 20 report @ready hold", owner="bob")
        # The same owner, so that the user alone cannot tell the liars from their neighbour.
        self.neighbour = self.running("touch 20")
        scripts = lies(self.neighbour.slot_ad(), self.neighbour.mailbox.wait().pid)
        self.liars = {name: self.pool.submit_script(text, extra="requirements = NumJobStarts == 0")
                      for name, text in scripts.items()}
        self.slots = dict(zip(self.liars, self.ready(*self.liars.values())))
        self.beside, self.bobs_slot = self.ready(self.neighbour, self.bobs)
        self.measuring = self.start(interval=INTERVAL)
        for slot in self.slots.values():
            self.measuring.wait_value(f"{slot}/slot_bytes-requested", 100 * MIB)
        self.measuring.wait_samples(3)
        self.measuring.stop()
        self.start(slotmem.config(EXCEEDED, action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')),
                   interval=INTERVAL)

    def assert_caught(self, lie):
        liar, slot, known = self.liars[lie], self.slots[lie], self.measuring.known
        self.assert_mib(known(f"{slot}/slot_bytes-used")[-1], 150)
        self.assertEqual(set(known(f"{slot}/slot_bytes-allocated")), {128 * MIB})
        self.assertEqual(set(known(f"{slot}/slot_bytes-requested")), {100 * MIB})
        self.assertEqual(set(known(f"{slot}/slot_owner-alice")), {1})
        self.assertEqual(max(known("node/node_slots-running")), 6)
        self.collectd.wait_line(f'action "vacate" for job {liar.id} of alice in {slot}: .+: done$')
        for collectd in self.measuring, self.collectd:
            self.assert_mib(max(collectd.known(f"{self.beside}/slot_bytes-used")), 20)
        self.assert_untouched(self.neighbour)

    def test_rewritten_ad_files_change_nothing(self):
        self.assert_caught("ad files")

    def test_a_process_named_condor_starter_is_no_slot(self):
        self.assert_caught("starter")

    def test_a_detached_startd_and_starter_lookalike_is_no_slot(self):
        self.assert_caught("startd")

    def test_a_process_detached_with_a_neighbours_environment_stays_in_its_slot(self):
        self.assert_caught("environment")

    def test_a_login_that_copies_a_jobs_mounts_is_not_part_of_it(self):
        if run("unshare", "-Urm", "true", user="bob", check=False).returncode != 0:
            self.skipTest("this kernel gives ordinary users no user namespace")
        environ = Path(f"/proc/{self.bobs.mailbox.wait().pid}/environ").read_text()
        entries = dict(entry.split("=", 1) for entry in environ.split("\0")[:-1])
        login = self.login("bob", "touch 60", wrapper=[
            "unshare", "-Urm", "sh", "-ec",
            'mount --bind $0/tmp /tmp; mount --bind $0/var/tmp /var/tmp; exec "$@"',
            entries["_CONDOR_SCRATCH_DIR"]])
        self.collectd.wait_samples(3)
        self.assert_mib(self.highest(f"{self.bobs_slot}/slot_bytes-used"), 20)
        starter = self.bobs.starter()
        self.bobs.remove()
        wait_for(lambda: not alive(starter), "the job to end")
        outlast_settling(self.collectd)
        self.assertEqual(self.highest("node/owner_leftover_bytes-bob"), 0)
        found = json.loads(run("slotmem", "explain", "--pid", str(login.pid), "--json").stdout)
        self.assertIn(found["verdict"], ("suspect", "unrelated"))
