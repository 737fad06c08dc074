"""A pilot runs a startd of its own, which may make cgroups inside the pilot's."""

from lib.kinds import PILOT
from lib.system import MIB

from ..elastic_node import wait_first_in_line
from ..node import cgroup_of, named
from .case import KindTest


class Pilot(KindTest):
    DROP_INS = "elastic"

    def test_it_borrows_with_its_daemons_and_its_own_job(self):
        self.lend()
        pilot = self.started(self.pool.submit_script(
            PILOT.replace("touch 150", "leak 280 20"), 256))
        wait_first_in_line(pilot.mailbox.wait().pid)
        self.collectd.wait_line(f'action "lend" for job {pilot.id} .*: done')

    def test_its_daemons_and_its_jobs_belong_to_the_outer_slot(self):
        self.start_collectd()
        pilot = self.started(self.pool.submit_script(PILOT, 512))
        payload = pilot.mailbox.wait().pid
        self.assertIn(f"_{pilot.at}@", str(cgroup_of(payload)))
        self.assertEqual(len(named("condor_startd")), 2)
        self.expect(f"{pilot.at}/process_bytes-payload", 150)
        self.expect_about(pilot, "used", 150)
        self.expect_slot(pilot, allocated=512, limit=512)
        self.assertEqual(set(self.known(f"{pilot.at}/slot_bytes-allocated")), {512 * MIB})
        self.assertEqual(max(self.known("node/node_slots-running")), 1)
        self.assertEqual(max(self.known("node/node_bytes-suspect")), 0)
