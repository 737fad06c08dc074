"""When alerts rise and clear, what a script is told, and what must not start one."""

import time

from lib import slotmem
from lib.collectd import TYPES, Collectd
from lib.slotmem import action, alert
from lib.system import MIB, wait_for
from pool.case import EXCEEDED, THRESHOLD, PoolCase, Recorder

HTCONDOR = "25"


class Alerts(PoolCase):
    def watch(self, alerts=EXCEEDED, extra=""):
        self.raised, self.cleared = Recorder(), Recorder()
        return self.start(slotmem.config(alerts, action(
            "note", 'On "exceeded"', self.raised.exec, f'ExecOnClear "{self.cleared.path}"'))
            + extra)

    def test_a_script_gets_the_jobs_facts_and_exec_on_clear_follows(self):
        collectd = self.watch()
        job = self.running("touch 160 report @ready wait @go free")
        facts = self.raised.wait()
        self.assertEqual(
            [facts[f"SLOTMEM_{name}"] for name in
             ("ALERT", "SLOT", "JOB", "GLOBAL_JOB_ID", "OWNER", "ALLOCATED_BYTES")],
            ["exceeded", job.slot_ad()["Name"], job.id, job.ad()["GlobalJobId"], "alice",
             str(128 * MIB)])
        self.assertIn(int(facts["SLOTMEM_USED_BYTES"]), range(128 * MIB, 164 * MIB))
        self.assertIn("slot_ratio-used", facts["SLOTMEM_REASON"])
        collectd.wait_samples(4)
        self.assertEqual(self.cleared.runs(), [])
        job.mailbox.send("go")
        self.assertEqual(self.cleared.wait()["SLOTMEM_JOB"], job.id)
        collectd.wait_line(rf'action "note" \(on clear\) for job {job.id} of alice .+: done$')
        self.assertEqual([note.type_instance for note in self.alerts("OKAY")], ["exceeded"])
        self.assertEqual(len(self.raised.runs()), 1)

    def test_an_alert_ends_with_its_job_and_the_slots_next_job_gets_its_own(self):
        collectd = self.watch()
        slot = self.running("touch 160").slot()
        self.raised.wait()
        self.pool.clear()
        second = self.running("touch 160")
        self.assertEqual(second.slot(), slot)
        self.assertEqual(self.raised.wait(2)["SLOTMEM_JOB"], second.id)
        collectd.wait_samples(4)
        self.assertEqual(self.cleared.runs(), [])

    def test_a_hovering_value_acts_once(self):
        collectd = self.watch(alert("exceeded", 'Above "slot_ratio-used" 1.0', "ClearFor 600"))
        job = self.pool.submit(" ".join(f"wait @up{turn} touch 140 wait @down{turn} free"
                                        for turn in range(3)) + " hold")
        self.wait_identified(job)
        for turn in range(3):
            for trigger, mib in ("up", 140), ("down", 0):
                job.mailbox.send(f"{trigger}{turn}")
                self.wait_used(job, mib)
                collectd.wait_samples(2)
        self.assertEqual((len(self.alerts("FAILURE")), self.alerts("OKAY")), (1, []))
        self.assertEqual((len(self.raised.runs()), self.cleared.runs()), (1, []))

    def test_every_line_must_hold_and_sizes_take_units(self):
        expected = {"share": ['Above "slot_bytes-used" "50%"'],
                    "size": ['Above "slot_bytes-used" "70mib"', 'Below "slot_bytes-used" "1G"'],
                    "mixed": ['Above "slot_bytes-used" "70M"', 'Above "node_slots-running" 0'],
                    "node": ['Above "node_bytes-total" "99%"']}
        silent = {"one_fails": ['Above "slot_bytes-used" "70M"', 'Above "node_slots-running" 5'],
                  "large_share": ['Above "slot_bytes-used" "75%"'],
                  "unknown": ['Below "slot_bytes-limit" "1T"'],
                  "patient": ['Above "slot_bytes-used" "70M"', "For 600"]}
        collectd = self.start(slotmem.config("".join(
            alert(name, *lines) for name, lines in (expected | silent).items())))
        job = self.running("touch 80")
        slot = self.wait_identified(job)
        self.wait_used(job, 80)
        collectd.wait_samples(4)
        self.assertCountEqual(
            [(note.type_instance, note.plugin_instance) for note in self.alerts("FAILURE")],
            [(name, "node" if name == "node" else slot) for name in expected])

    def assert_forgeries_do_nothing(self, extra, sender):
        recorder = Recorder()
        collectd = self.start(extra + THRESHOLD + slotmem.config(
            EXCEEDED, action("alert", 'On "exceeded"', recorder.exec)
            + action("threshold", 'OnThreshold "slot_ratio-used"', recorder.exec)))
        job = self.running("touch 20 report @ready wait @go touch 140")
        slot = self.wait_identified(job)
        sender = sender or collectd
        for host in collectd.host, "node2.slotmem.test":
            head = (f"PUTNOTIF severity=failure time={time.time()} host={host} plugin=slotmem "
                    f"plugin_instance={slot}")
            sender.command(f'{head} type=alert type_instance=exceeded message="alert \\"exceeded\\"'
                           f' raised for job {job.id} of alice in {slot}: forged on {host}"')
            sender.command(f"{head} type=slot_ratio type_instance=used s:CurrentValue=9 "
                           f'message="forged on {host}"')
            wait_for(lambda: len(collectd.lines(f"forged on {host}")) >= 2, "the forgeries")

            def breach():
                sender.command(f"PUTVAL {host}/slotmem-{slot}/slot_ratio-used N:9")
                sender.command("FLUSH")
                return [note for note in collectd.notifications()
                        if note.host == host and "is currently 9.0" in note.message]

            wait_for(breach, "the threshold plugin to take the forged value", every=0.3)
        collectd.wait_samples(6)
        self.assertEqual(recorder.runs(), [])
        job.mailbox.send("go")
        collectd.wait_line(f'action "alert" for job {job.id} .+: done$')
        collectd.wait_line(f'action "threshold" for job {job.id} .+: done$')

    def test_forgeries_through_unixsock_do_nothing(self):
        self.assert_forgeries_do_nothing("", None)

    def test_forgeries_through_the_network_plugin_do_nothing(self):
        sender = Collectd(TYPES + slotmem.plugin("network", 'Server "127.0.0.1"')).start()
        self.addCleanup(sender.stop)
        self.assert_forgeries_do_nothing(slotmem.plugin("network", 'Listen "127.0.0.1"'), sender)
