"""HTCondor's tools and files go wrong. Jobs are still measured, and nothing is made up."""

from lib import slotmem
from lib.system import MIB, wait_for
from pool.case import EXCEEDED
from pool.sharedcase import INTERVAL, SharedCase
from pool.staging import false_tool, resident_bytes

HTCONDOR = "23"


class Condor(SharedCase):
    def stage(self):
        self.job = self.pool.submit_script(
            "rm -f .job.ad .machine.ad .update.ad; mkfifo .job.ad; ln -s /dev/zero .machine.ad\n"
            "truncate -s 1G .update.ad && test -p .job.ad && "
            "exec memload touch 140 report @ready hold")
        self.slot, = self.ready(self.job)

    def test_an_offender_is_measured_while_a_tool_floods_and_is_accused_only_afterwards(self):
        with false_tool("condor_status", "yes | head -c 6000000"):
            collectd = self.start(slotmem.config(EXCEEDED), interval=INTERVAL)
            collectd.wait_line("the startd does not answer.*over 4 MiB")
            self.wait_mib(f"{self.slot}/slot_bytes-used", 140)
            collectd.wait_value("node/startd_up", 0)
            self.assertEqual(self.known(f"{self.slot}/slot_bytes-allocated")
                             + self.known("node/node_bytes-allocated"), [])
            self.assertEqual(self.alerts("FAILURE"), [])
            self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        self.assertEqual(len(collectd.lines("does not answer")), 1)
        self.assertEqual(len(collectd.lines("answers again")), 1)

    def test_ad_files_that_are_a_fifo_a_link_and_a_gigabyte(self):
        collectd = self.start(slotmem.config(EXCEEDED), interval=INTERVAL)
        collectd.wait_value(f"{self.slot}/slot_bytes-allocated", 128 * MIB)
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
        wait_for(lambda: slotmem.status()["slots"][0]["job"] == self.job.id, "the job's name")
