"""Slow samples still lead to actions. A collectd that has stalled acts on nothing, and says so."""

import json

from lib import slotmem
from lib.slotmem import VACATE, action, alert, config
from lib.system import run, wait_for
from pool.case import ALWAYS, NodeCase, PoolCase, Recorder
from pool.staging import ShimmedCollectd

HTCONDOR = "23"


def warnings(case):
    return [line for line in case.complaints() if "slotmem: samples take" in line]


class SlowSamples(PoolCase):
    LONG = True
    DROP_IN = True

    def test_a_job_is_vacated_on_time_with_one_warning(self):
        collectd = ShimmedCollectd(config(
            alert("exceeded", 'Above "slot_ratio-used" 1.0', "For 9"),
            action("vacate", 'On "exceeded"', f'Exec "{VACATE}"', 'Cooldown "1h"')))
        self.launch(collectd)
        job = self.pool.submit("touch 10 wait @go touch 150 report @ready hold")
        slot = self.wait_identified(job)
        self.assertEqual(collectd.latest("node/node_slots-exceeded"), 0)
        collectd.faults.sample_delay = 5
        collectd.wait_samples(2)
        job.mailbox.send("go")
        self.wait_evicted(job)
        collectd.wait_line(f'"vacate" for job {job.id} .*: done$')
        # Each sample counts in full toward For, so the third one that exceeds raises the alert.
        raised = wait_for(lambda: self.alerts("FAILURE"), "the alert")[0]
        self.assertIn(slot, raised.message)
        self.assertRegex(raised.message, r"for 1\d(\.\d+)? s$")
        self.assertEqual(collectd.latest("node/sampling_slow"), 1)
        self.assertIn("A sample takes", run("slotmem", "doctor", "--json", check=False).stdout)
        self.assertEqual(len(warnings(self)), 1)

        collectd.faults.sample_delay = 0
        collectd.wait_line("samples keep up with the interval again")
        collectd.wait_value("node/sampling_slow", 0)


class Stall(NodeCase):
    def test_a_stalled_collectd_acts_on_nothing_and_says_so_once(self):
        recorder = Recorder()
        run("slotmem", "pause")
        collectd = self.launch(ShimmedCollectd(
            config(ALWAYS, action("note", 'On "always"', recorder.exec))))
        collectd.wait_line(r'"note" .*: put off \(slotmem is paused\)$')
        self.addCleanup(setattr, collectd.faults, "sample_delay", 0)
        collectd.faults.sample_delay = 3600
        collectd.wait_line("cannot decide, so no action starts")
        run("slotmem", "resume")
        stalls = len(collectd.lines("cannot decide"))
        goal = len(self.known("node/actions_stalled")) + 15
        wait_for(lambda: self.known("node/actions_stalled")[goal:] != [], "time to act")
        self.assertEqual(collectd.latest("node/actions_stalled"), 1)
        self.assertEqual((recorder.runs(), len(collectd.lines("cannot decide"))), ([], stalls))
        decisions = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
        self.assertEqual([each["why"] for each in decisions].count("slotmem cannot decide"), stalls)

        collectd.faults.sample_delay = 0
        recorder.wait()
        collectd.wait_value("node/actions_stalled", 0)
        self.assertEqual(warnings(self), [])
        self.assertEqual(json.loads((slotmem.RUNTIME / "snapshot.json").read_text())["actions"],
                         "live")
