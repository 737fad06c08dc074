"""`slotmem fit --pool` and `slotmem status --pool`, on nodes around one collector."""

import json

from lib.case import LoggedCase
from lib.condor import Daemons
from lib.system import MIB, add_user, run, wait_for
from pool.nodes import CONFIG, STATIC_SLOTS, Collector, Node, Relay

# It also has no attribute of slotmem's, so its startd is asked how it rounds.
BARE = """
MEMORY = 8450
NUM_CPUS = 8
MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(RequestMemory, {50})
STARTD.STARTD_ATTRS = COLLECTOR_HOST_STRING
STARTD.STARTD_CRON_JOBLIST = none
"""
COARSE = """
MEMORY = 4096
NUM_CPUS = 8
SLOT_TYPE_1 = 100%
SLOT_TYPE_1_PARTITIONABLE = true
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(MY.RequestMemory, {896})
"""
# These stand for what `slotmem classad` prints, which pool/test_gate.py checks.
TROUBLED = """
STARTD.STARTD_CRON_JOBLIST = none
STARTD.STARTD_ATTRS = SlotmemState SlotmemHealthy SlotmemClosedReason SlotmemLeftover \
    SlotmemBorrowed
SlotmemState = "measuring"
SlotmemHealthy = false
SlotmemClosedReason = "new DIMMs"
SlotmemLeftover = 550
SlotmemBorrowed = 128
MEMORY = 2000
"""


def slotmem(*words, **options):
    return run("slotmem", *words, user="alice", check=False, **options)


def ask(*words):
    done = slotmem(*words, "--pool", "--json")
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def prose(*words):
    return " ".join(slotmem(*words, "--pool").stdout.split())


class PoolView(LoggedCase):
    @classmethod
    def setUpClass(cls):
        add_user("alice")
        Relay()
        cls.collector = Collector()
        cls.addClassCleanup(cls.collector.stop)
        # Unlike what setup installs, a copy of the drop-in lets two nodes turn the cron job off.
        Daemons.configure(CONFIG, drop_in="copy")
        cls.nodes = [Node("bare", BARE), Node("coarse", COARSE),
                     Node("troubled", TROUBLED + STATIC_SLOTS)]
        for node in cls.nodes:
            cls.addClassCleanup(node.stop)
        cls.wait_open()

    @staticmethod
    def wait_open():
        def is_open():
            answer = ask("fit", "100")[1]
            assert (answer["jobs_now"], answer["jobs_empty"]) == (16, 18), answer
            return True
        wait_for(is_open, "the slots to be open", every=1)

    def logs(self):
        return "".join(node.logs() for node in self.nodes)

    def test_each_node_rounds_by_its_own_rule(self):
        def sizes():
            return [(kind["rounded_bytes"], kind["jobs_now"], kind["stranded_bytes"] / MIB,
                     kind["rounding_assumed"]) for kind in ask("fit", "2630")[1]["kinds"]]
        # A startd that is slow to answer is taken to have the default.
        wait_for(lambda: sizes() == [(2650 * MIB, 3, 500, False), (2688 * MIB, 1, 0, False),
                                     (None, 0, 0, False)], "the sizes")
        self.assertIn("1991 MiB becomes 2688 MiB", prose("fit", "1991"))
        self.assertIn("Room for 4 now, on 2 of 3 nodes", prose("fit", "2630"))

    def test_what_can_never_start(self):
        for words, why in [(["9G"], "The largest slot has 8450 MiB"),
                           (["100", "--cpus", "9"], "No slot has both"),
                           (["500", "--requires-memory", "9G"], "requires Memory >= 9216")]:
            status, answer = ask("fit", *words)
            self.assertEqual((status, answer["fits"], answer["nodes_empty"]), (4, "never", 0))
            self.assertIn(why, prose("fit", *words))

    def test_the_view_names_troubled_nodes(self):
        answer = ask("status")[1]
        self.assertEqual(answer["counts"], {"nodes": 3, "closed": 1, "drained": 0, "clogged": 1,
                                            "lending": 1, "unmeasured": 2})
        self.assertIn("troubled.slotmem.test 2000 ? 550 128 closed, clogged, lending "
                      "gate: new DIMMs", prose("status"))
        self.assertNotIn("bare", prose("status"))

    def test_with_a_node_drained_its_jobs_come_later(self):
        bare = self.nodes[0]
        run(*bare.enter, "condor_drain", "-reason", "firmware", bare.ad()["MyAddress"])
        self.addCleanup(self.wait_open)
        self.addCleanup(run, *bare.enter, "condor_drain", "-cancel", bare.ad()["MyAddress"])
        wait_for(lambda: "drained, unmeasured drain: firmware" in prose("status"),
                 "the drain", every=1)
        self.assertEqual(ask("fit", "5000")[0], 3)
        self.assertIn("1 slot closed or draining", prose("fit", "5000"))

    def test_without_a_collector_nothing_is_claimed(self):
        for words in ["fit", "100"], ["status"]:
            done = run("env", "_CONDOR_COLLECTOR_HOST=127.0.0.1:9", "slotmem", *words, "--pool",
                       check=False)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("cannot ask the collector", done.stderr)
