"""HTCondor's startd, tools and files go wrong. Jobs are still measured, and nothing is made up."""

import os
import signal
from pathlib import Path

from lib import slotmem
from lib.condor import LOG_DIR
from lib.slotmem import JOURNAL
from lib.system import MIB, pids, read, run, wait_for
from pool.case import EXCEEDED, PoolCase, stopped
from pool.staging import false_tool, gigabyte, replaced, resident_bytes, set_aside

HTCONDOR = "23"


def link(path):
    path.symlink_to("/dev/zero")


class Condor(PoolCase):
    CONFIG = "MASTER_BACKOFF_CONSTANT = 1"

    def assert_outage(self, job, fault, cause):
        """An offender is measured and not accused while its size is unknown, and accused after."""
        slot = job.slot()
        slotmem.forget()
        with fault:
            collectd = self.start(slotmem.config(EXCEEDED), interval=0.2)
            collectd.wait_line(f"the startd does not answer.*{cause}")
            self.wait_mib(f"{slot}/slot_bytes-used", 140)
            collectd.wait_value("node/startd_up", 0)
            self.assertEqual(self.known(f"{slot}/slot_bytes-allocated")
                             + self.known("node/node_bytes-allocated"), [])
            self.assertEqual(self.alerts("FAILURE"), [])
            self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        self.assertEqual(len(collectd.lines("does not answer")), 1)
        self.assertEqual(len(collectd.lines("answers again")), 1)
        self.assertNotRegex(collectd.log(), r"[\x00-\x09\x0b-\x1f]|\\x")
        self.assertEqual(collectd.stop(), 0)

    def test_tools_that_are_missing_or_print_nonsense(self):
        job = self.running("touch 140")
        status, settings = "condor_status", "condor_config_val"
        for fault, cause in (
                (set_aside(f"/usr/bin/{status}"), "tools are not in"),
                (set_aside(f"/usr/bin/{settings}"), "No such file"),
                (false_tool(status, f"head -c 100000 /usr/bin/{settings}"), "printed no slot"),
                (false_tool(status, r"printf '\033[2J\377%%n'; kill -SEGV $$"), "signal 11"),
                (false_tool(status, "yes | head -c 6000000"), "over 4 MiB"),
                (false_tool(settings, "echo EXECUTE = 7"), "no EXECUTE")):
            with self.subTest(cause):
                self.assert_outage(job, fault, cause)

    def test_an_address_file_that_is_a_fifo_a_link_or_a_gigabyte(self):
        job = self.running("touch 140")
        for make, cause in ((os.mkfifo, "not a regular file"), (link, "not a regular file"),
                            (gigabyte, "larger than")):
            with self.subTest(make.__name__):
                self.assert_outage(job, replaced(LOG_DIR / ".startd_address", make),
                                   f"startd_address: .*{cause}")

    def test_ad_files_that_are_a_fifo_a_link_and_a_gigabyte(self):
        job = self.pool.submit_script(
            "rm -f .job.ad .machine.ad .update.ad; mkfifo .job.ad; ln -s /dev/zero .machine.ad\n"
            "truncate -s 1G .update.ad && test -p .job.ad && "
            "exec memload touch 140 report @ready hold")
        job.mailbox.wait()
        collectd = self.start(slotmem.config(EXCEEDED), interval=0.2)
        collectd.wait_value(f"{job.slot()}/slot_bytes-allocated", 128 * MIB)
        wait_for(lambda: self.alerts("FAILURE"), "the alert")
        self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
        self.assertEqual(slotmem.status()["slots"][0]["job"], job.id)

    def test_a_history_file_that_is_a_fifo_a_link_or_a_gigabyte(self):
        history = Path(run("condor_config_val", "STARTD_HISTORY").stdout.strip())
        collectd = self.start(interval=0.2)
        collectd.wait_value("node/startd_up", 1)
        for make in os.mkfifo, link, gigabyte:
            history.unlink(missing_ok=True)
            make(history)
            collectd.wait_samples(4)
            if make is not gigabyte:
                collectd.wait_line(f"cannot read {history}, .*: not a regular file")
                history.unlink()
                collectd.stop()
                collectd = self.start(interval=0.2)  # It is said only once.
                collectd.wait_value("node/startd_up", 1)
        self.assertLess(resident_bytes(collectd.process.pid), 32 * MIB)
        history.unlink()
        self.pool.submit("exit 3")
        wait_for(lambda: '"exit 3"' in read(JOURNAL), "the next job's ending")

    def test_a_startd_that_is_dead_is_unknown_and_its_successor_is_found(self):
        collectd = self.start(interval=0.2)
        collectd.wait_value("node/node_bytes-unallocated", 4096 * MIB)
        with stopped(pids("-x", "condor_master")[0]):
            os.kill(pids("-x", "condor_startd")[0], signal.SIGKILL)
            collectd.wait_value("node/startd_up", 0)
            collectd.wait_samples(2)
            self.assertIsNone(collectd.value("node/node_bytes-unallocated"))
            self.assertGreater(collectd.latest("node/node_bytes-available"), 0)
        collectd.wait_value("node/node_bytes-unallocated", 4096 * MIB)
        self.pool.wait_ready()
