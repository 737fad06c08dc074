"""An alert vacates the job that was measured, and no other."""

import os
import re
import time

from lib import slotmem
from lib.condor import MEMLOAD
from lib.slotmem import VACATE, action, alert
from lib.system import alive, run, wait_for
from pool.case import EXCEEDED, THRESHOLD, PoolCase, Recorder, script

VACATE_ACTION = action("vacate", 'On "exceeded"', f'Exec "{VACATE}"')


def vacate(slot, global_job_id, *arguments):
    facts = {"SLOTMEM_SLOT": slot, "SLOTMEM_GLOBAL_JOB_ID": global_job_id}
    return run(VACATE, *arguments, check=False, env={**os.environ, **facts}).returncode


class VacateCase(PoolCase):
    def neighbours(self):
        jobs = [self.pool.submit("touch 30 report @ready hold", owner=owner)
                for owner in ("alice", "bob")]
        for job in jobs:
            job.mailbox.wait()
        return jobs


class Vacating(VacateCase):
    def test_after_its_grace_time_the_offender_alone_is_vacated(self):
        late = alert("exceeded", 'Above "slot_ratio-used" 1.0', 'Above "slot_seconds-running" 1',
                     "For 4")
        collectd = self.start(slotmem.config(late, VACATE_ACTION))
        offender = self.pool.submit("report @ready wait @go touch 300 hold")
        neighbours = self.neighbours()
        slot = self.wait_identified(offender)
        began = time.monotonic()
        offender.mailbox.send("go")
        self.wait_evicted(offender)
        self.assertGreater(time.monotonic() - began, 3.5)
        who = f"job {offender.id} of alice in {slot}"
        collectd.wait_line(f'notify_slotmem: action "vacate" for {who}: .+: done$')
        self.assertIn(f'alert "exceeded" raised for {who}: ', self.alerts("FAILURE")[0].message)
        self.assertEqual(self.alerts("FAILURE")[0].plugin_instance, slot)
        self.assertIn(offender.ad()["JobStatus"], (1, 2), "it is queued again, not held")
        collectd.wait_samples(4)
        for job in neighbours:
            self.assert_untouched(job)

    def test_the_script_refuses_a_job_that_is_not_in_the_slot(self):
        first, second = self.neighbours()
        slot, job_id = first.slot_ad()["Name"], first.ad()["GlobalJobId"]
        self.assertEqual(vacate(slot, second.ad()["GlobalJobId"]), 77)
        self.assertEqual(vacate(re.sub("_[0-9]+@", "_9@", slot), job_id), 77)
        for bad_slot, bad_id in (("", job_id), (slot, ""), ('" || true || "', job_id),
                                 (slot, '" || true || "')):
            self.assertNotEqual(vacate(bad_slot, bad_id), 0, (bad_slot, bad_id))
        self.assert_untouched(first)
        self.assertEqual(vacate(slot, job_id), 0)
        self.wait_evicted(first)
        self.assert_untouched(second)

    def test_a_job_that_ignores_sigterm_goes_after_the_grace(self):
        # Only in its first run: condor_rm would wait ten minutes for a second that is deaf too.
        job = self.pool.submit_script("[[ -e @ready ]] || trap '' TERM\n"
                                      "exec memload report @ready hold")
        pid = job.mailbox.wait().pid
        self.assertEqual(vacate(job.slot_ad()["Name"], job.ad()["GlobalJobId"], "--grace", "2"), 0)
        wait_for(lambda: not alive(pid), "the job to be killed")


class VacatingOnOtherCues(VacateCase):
    LONG = True

    def test_forks_that_share_their_memory_are_left_alone(self):
        collectd = self.start(slotmem.config(EXCEEDED, VACATE_ACTION))
        job = self.running("touch 100 fork 7", reports=8)
        slot = self.wait_identified(job)
        collectd.wait_value(f"{slot}/slot_processes-live", 8)
        collectd.wait_samples(8)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 100)
        self.assertEqual(self.alerts("FAILURE"), [])
        self.assert_untouched(job)

    def test_a_dry_run_only_logs(self):
        collectd = self.start(slotmem.config(EXCEEDED, VACATE_ACTION, dry_run=True))
        job = self.running("touch 160")
        collectd.wait_line(f'action "vacate" for job {job.id} of alice in .+: dry run$')
        self.wait_counter("actions_dry_run-vacate", 1)
        collectd.wait_samples(6)
        self.assert_untouched(job)

    def test_the_threshold_plugin_drives_a_vacate(self):
        follow = action("vacate", 'OnThreshold "slot_ratio-used"', f'Exec "{VACATE}"')
        collectd = self.start(slotmem.config(actions=follow) + THRESHOLD)
        neighbours = self.neighbours()
        offender = self.running("report @ready touch 300")
        self.wait_evicted(offender)
        collectd.wait_line(f'action "vacate" for job {offender.id} of alice in .+: done$')
        for job in neighbours:
            self.assert_untouched(job)

    def test_a_job_that_simply_ends_triggers_no_threshold_action(self):
        recorder = Recorder()
        follow = action("note", 'OnThreshold "slot_ratio-used"', recorder.exec)
        collectd = self.start(slotmem.config(actions=follow) + THRESHOLD)
        job = self.pool.submit("touch 30 wait @go")
        slot = self.wait_identified(job)
        collectd.wait_value(f"{slot}/slot_ratio-used", 30 / 128, 0.05)
        job.mailbox.send("go")
        collectd.wait_line(f"severity = FAILURE.*{slot}.*has not been updated")
        collectd.wait_samples(4)
        self.assertEqual(recorder.runs(), [])
        offender = self.running("touch 160")
        self.assertEqual(recorder.wait()["SLOTMEM_JOB"], offender.id)

    def test_the_next_job_in_the_slot_is_untouched_by_a_late_script(self):
        late = script(f'touch "$0.began"; {MEMLOAD} wait "$0.go"; exec {VACATE}')
        collectd = self.start(slotmem.config(
            EXCEEDED, action("vacate", 'On "exceeded"', f'Exec "{late}"', "Timeout 200")))
        slot = self.running("touch 160").slot()
        wait_for(late.with_suffix(".began").exists, "the script to begin")
        self.pool.clear()
        successor = self.running("touch 30")
        self.assertEqual(successor.slot(), slot)
        late.with_suffix(".go").touch()
        collectd.wait_line(r'action "vacate" for job .+: refused \(.+\)$')
        self.wait_counter("actions_refused-vacate", 1)
        self.assert_untouched(successor)
