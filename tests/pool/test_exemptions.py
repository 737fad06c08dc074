"""ExemptOwner, ExemptSlot and `reap --spare` match alike, and hold wherever reap is run from."""

import os

from lib.slotmem import action, alert, config
from lib.system import alive, run
from pool.case import EXCEEDED, PoolCase, Recorder, script

HTCONDOR = "23"
REAP = "/usr/libexec/slotmem/reap"
CLOGGED = alert("clogged", 'Above "node_bytes-leftover" "30M"')


class ExemptionCase(PoolCase):
    CONFIG = "UID_DOMAIN = example.org\nTRUST_UID_DOMAIN = true"

    def leftovers(self):
        """Leaves 20 MiB from a job of alice's and from one of bob's, and returns both PIDs."""
        jobs = [self.pool.submit("detach touch 20 report @left hold -- wait @go", owner=owner)
                for owner in ("alice", "bob")]
        for job in jobs:
            self.wait_identified(job)
        left = [job.mailbox.wait("left").pid for job in jobs]
        for job in jobs:
            job.mailbox.send("go")
        return left


class Exemptions(ExemptionCase):
    def test_an_exemption_for_all_actions_holds_for_a_copy_of_reap_and_by_hand(self):
        copy = script('exec slotmem reap "$@"')
        collectd = self.start(config(
            CLOGGED, 'ExemptOwner "bob"\n' + action("clean", 'On "clogged"', f'Exec "{copy}"')))
        left = self.leftovers()
        collectd.wait_line('"clean" .*: done$')
        self.assertEqual([alive(pid) for pid in left], [False, True])
        self.assertIn("exempt, and left alone: bob", run(REAP).stdout)
        collectd.stop()
        run(REAP)
        self.assertTrue(alive(left[1]))
        run(REAP, env={**os.environ, "SLOTMEM_EXEMPT_OWNERS": ""})
        self.assertFalse(alive(left[1]))

    def test_spare_matches_as_exempt_owner_does(self):
        self.start()
        left = self.leftovers()
        self.wait_mib("node/node_bytes-leftover", 40)
        run(REAP, "--spare", "BOB", "--spare", "alice@example.org")
        self.assertEqual([alive(pid) for pid in left], [True, True])
        run(REAP, "--spare", "b*@*.org", "--spare", "alice@elsewhere.org")
        self.assertEqual([alive(pid) for pid in left], [False, True])


class ExemptionsOfActions(ExemptionCase):
    LONG = True

    def test_an_owner_matches_with_its_domain(self):
        recorder = Recorder()
        jobs = [self.running("touch 150", owner=owner) for owner in ("alice", "bob")]
        collectd = self.start(config(
            EXCEEDED, 'ExemptOwner "alice@elsewhere.org" "bob@EXAMPLE.org"\n'
            + action("note", 'On "exceeded"', recorder.exec)))
        collectd.wait_line(f'"note" for job {jobs[0].id} .*: done$')
        self.assertRegex(collectd.wait_line(f'"note" for job {jobs[1].id} .*: (done|refused)'),
                         r"refused \(the owner is exempt\)$")
        self.assertEqual([each["SLOTMEM_OWNER"] for each in recorder.runs()], ["alice"])

    def test_a_reap_action_has_exemptions_of_its_own(self):
        collectd = self.start(config(
            CLOGGED, action("slots", 'On "clogged"', f'Exec "{REAP}"', 'ExemptSlot "slot1_*"')
            + action("owner", 'On "clogged"', 'After "slots"', f'Exec "{REAP}"',
                     'ExemptOwner "bob@example.org"')))
        left = self.leftovers()
        collectd.wait_line('"owner" .*: done$')
        self.assertTrue(collectd.lines('"slots" says: no proven leftover'))
        self.assertEqual([alive(pid) for pid in left], [False, True])
