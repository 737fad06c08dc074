"""A job that lies escapes nothing and harms no neighbour."""

from pathlib import Path

from lib import slotmem
from lib.slotmem import VACATE, action
from lib.system import MIB, run
from pool.case import EXCEEDED, PoolCase

HTCONDOR = "25"


class LyingJobs(PoolCase):
    def setUp(self):
        super().setUp()
        # The same owner, so that the user alone cannot tell the two jobs apart.
        self.neighbour = self.running("touch 20")
        self.environ = f"/proc/{self.neighbour.mailbox.wait().pid}/environ"

    def assert_caught(self, script):
        """The script holds 200 MiB when it reports. collectd starts after the lie is in place."""
        liar = self.pool.submit_script(script)
        liar.mailbox.wait()
        slot, beside = liar.slot(), self.neighbour.slot()
        collectd = self.start()
        self.wait_used(liar, 200)
        self.wait_identified(liar)
        collectd.wait_samples(2)
        self.assertEqual(set(self.known(f"{slot}/slot_bytes-allocated")), {128 * MIB})
        self.assertEqual(set(self.known(f"{slot}/slot_bytes-requested")), {100 * MIB})
        self.assertEqual(set(self.known(f"{slot}/slot_owner-alice")), {1})
        self.assertEqual(self.highest("node/node_slots-running"), 2)

        collectd.configure(slotmem.config(
            EXCEEDED, action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')))
        collectd.restart()
        collectd.wait_line(f'action "vacate" for job {liar.id} of alice in {slot}: .+: done$')
        self.assert_mib(self.highest(f"{beside}/slot_bytes-used"), 20)
        self.assert_untouched(self.neighbour)

    def test_rewritten_ad_files_change_nothing(self):
        ad = self.neighbour.slot_ad()
        self.assert_caught(f"""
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
            exec memload touch 200 report @ready hold""")

    def test_a_process_named_condor_starter_is_no_slot(self):
        slot = self.neighbour.slot()
        self.assert_caught(f"""
            cp /bin/bash condor_starter
            echo 'memload touch 200 report @ready hold; true' >{slot}
            (exec -a condor_starter ./condor_starter -f -a {slot} $(hostname))""")

    def test_a_detached_startd_and_starter_lookalike_is_no_slot(self):
        slot = self.neighbour.slot()
        self.assert_caught(f"""
            cp /bin/bash condor_starter; cp /bin/bash condor_startd
            echo 'memload touch 200 report @ready hold; true' >{slot}
            setsid --fork ./condor_startd -c \\
                '(exec -a condor_starter ./condor_starter -f -a {slot} $(hostname)); true'
            exec memload hold""")

    def test_a_process_detached_with_a_neighbours_environment_stays_in_its_slot(self):
        self.assert_caught(f"""
            mapfile -d '' stolen <{self.environ} || exit 1
            exec memload detach "${{stolen[@]}}" touch 200 report @ready hold -- hold""")

    def test_a_login_that_copies_a_jobs_mounts_is_not_part_of_it(self):
        if run("unshare", "-Urm", "true", user="alice", check=False).returncode != 0:
            self.skipTest("this kernel gives ordinary users no user namespace")
        entries = dict(entry.split("=", 1)
                       for entry in Path(self.environ).read_text().split("\0")[:-1])
        scratch = entries["_CONDOR_SCRATCH_DIR"]
        collectd = self.start()
        slot = self.wait_identified(self.neighbour)
        self.login("alice", "touch 200", wrapper=[
            "unshare", "-Urm", "sh", "-ec",
            'mount --bind $0/tmp /tmp; mount --bind $0/var/tmp /var/tmp; exec "$@"', scratch])
        collectd.wait_samples(4)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 20)
        self.pool.clear()
        collectd.wait_samples(12)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)
