"""Five nodes and one collector: only a set share of the pool drains."""

import fcntl
import functools
import os
import signal
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from lib import release, slotmem
from lib.case import LoggedCase
from lib.slotmem import DRAIN, UNDRAIN, action, alert
from lib.system import pids, run, wait_for
from pool.case import script, stopped
from pool.nodes import STATIC_SLOTS, Collector, Node, Relay

CAPPED = (DRAIN, "--max-share", "40%")
# Each node counts only its own defunct processes, so they make trouble that one node can shed.
TROUBLE = """
import os, sys
for _ in range(20):
    os.fork() or os._exit(0)
sys.stdin.read()
for _ in range(20):
    os.wait()
"""


def at_once(function, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(function, items))


@functools.cache
def five_nodes():
    """Both classes use one pool, which ends with the module."""
    relay, collector = Relay(), Collector()
    unittest.addModuleCleanup(collector.stop)
    nodes = [Node(f"exec{i}", STATIC_SLOTS if i % 2 else "") for i in range(5)]
    for node in nodes:
        unittest.addModuleCleanup(node.stop)
    return relay, collector, nodes


class PoolOfFive(LoggedCase):
    @classmethod
    def setUpClass(cls):
        cls.relay, cls.collector, cls.nodes = five_nodes()

    def setUp(self):
        self.collectds = {}
        self.relay.delay = 0
        self.wait_open()
        wait_for(lambda: "0 of 5" in self.nodes[0].run(DRAIN, "--max-share", "0%").stdout,
                 "the collector to be trusted", every=1)
        self.addCleanup(at_once, lambda node: node.run(UNDRAIN), self.nodes)
        # A script outlives its collectd, and may take a turn that the test's end has freed.
        self.addCleanup(wait_for, lambda: not pids("-f", "drain --max-share"), "the scripts to end")
        self.earlier = {node: node.ad().get("LastDrainStartTime") for node in self.nodes}

    def wait_open(self):
        idle = "Draining =!= true && (SlotmemDrainClaim ?: 0) == 0"
        wait_for(lambda: len(self.collector.machines(idle)) == 5
                 and not self.collector.machines(f"!({idle})"), "five open nodes", every=0.5)

    def logs(self):
        return "".join([*(node.logs() for node in self.nodes),
                        *(collectd.logs(6) for collectd in self.collectds.values())])

    def reports(self, node):
        node.claim(0)
        return node.host in self.collector.machines()

    def ever_drained(self):
        """By each startd's own record, which no short drain escapes."""
        return [node for node in self.nodes
                if node.ad().get("LastDrainStartTime") != self.earlier[node]]


class FiveNodes(PoolOfFive):
    def test_late_updates_do_not_break_the_cap(self):
        self.relay.delay = 3
        done = at_once(lambda node: node.run(*CAPPED), self.nodes)
        self.assertEqual(sorted(each.returncode for each in done), [0, 0, 75, 75, 75], done)
        self.assertEqual(len(self.ever_drained()), 2)
        self.assertEqual({node.ad().get("SlotmemDrainClaim", 0) for node in self.nodes}, {0})


class FiveNodesInTrouble(PoolOfFive):
    LONG = True

    def test_five_in_trouble_at_once_drain_two_and_a_third_takes_a_freed_turn(self):
        gate = script('echo >>"$0.waiting"; flock --shared "$0" true; exec "$@"')
        config = slotmem.config(
            alert("sick", 'Above "node_processes-defunct" 15'),
            action("drain", 'On "sick"', f'Exec "{gate}" "{DRAIN}" "--max-share" "40%"',
                   f'ExecOnClear "{UNDRAIN}"', "Timeout 120"))
        troubles = {}
        with open(gate) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for node in self.nodes:
                self.collectds[node] = node.collectd(config)
                self.addCleanup(self.collectds[node].kill)
                troubles[node] = self.enterContext(subprocess.Popen(
                    [*node.enter, "python3", "-c", TROUBLE], stdin=subprocess.PIPE))
            wait_for(lambda: run("cat", f"{gate}.waiting").stdout == "\n" * 5, "five scripts")
        for collectd in self.collectds.values():
            collectd.wait_line(r'"drain" for the node: .+: (done|put off \(the cap of 40% .+\))$')
        wait_for(lambda: len(self.ever_drained()) >= 2, "two drains", every=1)
        self.assertEqual(len(drained := self.ever_drained()), 2)
        healed, still_sick = drained

        troubles[healed].stdin.close()
        self.collectds[healed].wait_line(r'"drain" \(on clear\) for the node: .+: done$')
        wait_for(lambda: len(self.ever_drained()) >= 3, "a third drain", every=1)
        (third,) = set(self.ever_drained()) - {healed, still_sick}
        self.assertGreaterEqual(third.ad()["LastDrainStartTime"], healed.ad()["LastDrainStopTime"])
        self.assertEqual({node for node in self.nodes if node.ad().get("Draining")},
                         {still_sick, third})

    def test_nodes_of_the_released_version_share_the_cap_with_new_ones(self):
        release.require()
        released = (str(release.RELEASED / "usr/bin/slotmem"), "drain", *CAPPED[1:])
        self.relay.delay = 2
        done = at_once(lambda pair: pair[0].run(*pair[1]),
                       list(zip(self.nodes, [released, CAPPED, released, CAPPED, CAPPED])))
        self.assertEqual(sorted(each.returncode for each in done), [0, 0, 75, 75, 75], done)
        self.assertEqual(len(self.ever_drained()), 2)
        self.assertEqual({node.ad().get("SlotmemDrainClaim", 0) for node in self.nodes}, {0})

    def test_sigterm_withdraws_a_claim_even_while_the_collector_hangs(self):
        node = self.nodes[0]
        self.relay.delay = 8
        with subprocess.Popen([*node.enter, *CAPPED], stdout=subprocess.PIPE) as drain:
            wait_for(lambda: node.ad().get("SlotmemDrainClaim"), "the claim")
            self.assertIn("another drain of this node", node.run(*CAPPED).stdout)
            with stopped(self.collector.process.pid):
                wait_for(lambda: pids("-f", "^condor_status -pool"), "a query that hangs")
                os.kill(pids("-P", str(drain.pid))[0], signal.SIGTERM)
                self.assertEqual((drain.wait(), drain.stdout.read()), (143, b""))
        self.assertEqual(node.ad()["SlotmemDrainClaim"], 0)
        self.assertEqual(self.ever_drained(), [])
        # The next test must not meet this one's late updates.
        node.claim(1)
        wait_for(lambda: self.collector.machines("SlotmemDrainClaim == 1"), "the relay", every=0.5)
        self.relay.delay = 0
        node.claim(0)

    def test_only_slotmems_drains_and_live_claims_count(self):
        admins, abandoned, claiming, first, second = self.nodes
        address = admins.ad()["MyAddress"]
        run("condor_drain", "-reason", "new disk", address)
        self.addCleanup(run, "condor_drain", "-cancel", address)
        for node, age in (abandoned, 3600), (claiming, 0):
            node.claim(int(time.time() - age) * 1000000)
            self.addCleanup(node.claim, 0)
        wait_for(lambda: len(self.collector.machines("Draining =?= true || SlotmemDrainClaim > 0"))
                 == 3, "the collector to hear of it", every=0.5)
        self.assertEqual([node.run(*CAPPED).returncode for node in (first, second)], [0, 75])

    def test_without_a_collector_that_knows_the_pool_nothing_drains_but_undrain_works(self):
        first, second = self.nodes[:2]
        self.assertEqual(first.run(*CAPPED).returncode, 0)

        def assert_put_off(why):
            done = second.run(DRAIN, "--max-share", "100%")
            self.assertEqual(done.returncode, 75, done)
            self.assertRegex(done.stdout, why)

        with stopped(self.collector.process.pid):
            assert_put_off("the collector does not answer")
        self.collector.stop()
        assert_put_off("the collector does not answer")
        self.assertEqual(first.run(UNDRAIN).returncode, 0)
        self.assertNotIn("Draining", first.ad())
        self.collector.start()
        wait_for(lambda: all([self.reports(node) for node in self.nodes]), "reports", every=1)
        done = second.run("env", "_CONDOR_UPDATE_INTERVAL=300", DRAIN, "--max-share", "100%")
        self.assertEqual(done.returncode, 75, done)
        self.assertIn("the collector has just started", done.stdout)
        self.assertEqual(self.ever_drained(), [first])
