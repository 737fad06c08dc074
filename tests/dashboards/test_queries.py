"""Every query, against Prometheus with the shipped config, scraping collectd on a real pool.

alice runs a job within its slot, and bob one that is over and sets off three actions. Another job
of alice's has ended and left a process behind. stand_ins.py adds four nodes.
"""

import math
import re
import socket
import time

from lib import slotmem
from lib.case import LoggedCase
from lib.collectd import Collectd
from lib.condor import Daemons, Pool
from lib.system import MIB, tail, wait_for

from . import expected, grafana, stand_ins
from .expected import Events, On
from .server import EXAMPLES, Window, start_with_example

# Timeout makes the ended slot's series linger for the whole test, not just two intervals.
CONFIG = "Timeout 2000\n" + (EXAMPLES / "collectd-exporter.conf").read_text() + slotmem.config(
    slotmem.alert("big", 'Above "slot_bytes-used" "190M"') + stand_ins.name_check(),
    "".join(slotmem.action(name, 'On "big"', f'Exec "/bin/sh" "-c" "exit {status}"')
            for name, status in (("works", 0), ("fails", 1), ("refuses", 77))))


class Scene:
    def __init__(self, collectd, server):
        self.collectd, self.server = collectd, server
        self.node, self.ram = socket.gethostname(), slotmem.ram_bytes()
        start = int(time.time())
        for name in "calm", "limited", "blind":
            stand_ins.put(collectd, name, getattr(stand_ins, name.upper()))
        # A counter's first value is no event, so Prometheus must have seen it before.
        self.wait("count(collectd_slotmem_actions_done_total offset 2s) == 3 and "
                  "count(collectd_slotmem_actions_dry_run_total offset 2s) == 4")
        stand_ins.put(collectd, "gone", stand_ins.CALM)
        stand_ins.put(collectd, "limited", {"node/actions_dry_run-drain": 1})
        # The OOM kill comes while its counter is missing from the scrapes.
        stand_ins.put(collectd, "limited", {"node/oom_kills": 4}, interval=0.0001)
        self.run_jobs()
        self.wait('absent(collectd_slotmem_oom_kills_total{instance="limited"})')
        stand_ins.put(collectd, "limited", {"node/oom_kills": 5})
        self.wait('count_over_time(collectd_slotmem_startd_up{instance="gone"}[1h]) >= 3')
        stand_ins.put(collectd, "gone", stand_ins.CALM, interval=0.0001)
        self.wait('absent(collectd_slotmem_node_bytes{instance="gone"})')
        settled = time.time() + 2
        self.wait(f"timestamp(job:slotmem_stranded:ratio) > {settled}")
        end = wait_for(lambda: self.scraped_second(settled), "a good scrape", every=0.5)
        self.window, self.seconds = Window(start, end, 1), end - start

    def scraped_second(self, after):
        """A second whose scrape is over and did not time out, as one may on a busy machine."""
        second = int(time.time()) - 2
        fresh = (f"up == 1 and timestamp(up) > {after} "
                 f"and on () timestamp(job:slotmem_stranded:ratio) > {after}")
        return second if self.server.instant(fresh, second) else None

    def run_jobs(self):
        pool, collectd = Pool(), self.collectd
        alice = pool.submit("touch 140 wait @go free touch 100 hold", 200, "alice")
        bob = pool.submit("touch 180 memfd 20 hold", 100, "bob")
        ended = pool.submit("detach touch 60 hold -- wait @go", 100, "alice")
        self.alice, self.bob, self.ended = alice.slot(), bob.slot(), ended.slot()
        self.clusters = {job.owner: int(job.id.partition(".")[0]) for job in (alice, bob)}
        collectd.wait_value(f"{self.alice}/slot_bytes-used", 140 * MIB, 4 * MIB)
        self.wait(f'collectd_slotmem_slot_bytes{{slotmem="{self.ended}",type="used"}} > {50 * MIB} '
                  f'and on (slotmem) collectd_slotmem_slot_ratio{{type="used"}} > 0')
        alice.mailbox.send("go")
        ended.mailbox.send("go")
        for name, mib in (("node/node_bytes-leftover", 60), ("node/node_bytes-stranded", 640),
                          (f"{self.alice}/slot_bytes-used", 100),
                          (f"{self.bob}/slot_bytes-used", 200)):
            collectd.wait_value(name, mib * MIB, 4 * MIB)
        for outcome in "done", "failed", "refused":
            self.wait(f"collectd_slotmem_actions_{outcome}_total == 1")

    def wait(self, expr):
        wait_for(lambda: self.server.instant(expr), expr, every=0.5)

    def raw(self, name):
        """For the values that depend on the machine: what was scraped, or None."""
        kind, _, instance = name.partition("-")
        found = self.server.instant(
            f'collectd_slotmem_{kind}{{instance="{self.node}",type="{instance}"}}', self.window.end)
        return float(found[0]["value"][1]) if found else None

    def share_of_ram(self, sizes):
        return tuple(size / self.ram for size in sizes)

    def ask(self, query, **variables):
        chosen = {"pool": "slotmem", "node": self.node, "slot": self.bob, "owner": ".+"}
        return self.server.ask(query, {**chosen, **variables}, self.window)


def shown_labels(query):
    """The labels that tell a query's series apart on the screen."""
    if query.expr.startswith("max by ("):
        by = query.expr.partition(")")[0]
        return [label for label in ("instance", "slotmem", "owner") if label in by]
    return ["owner"] if query.name == "Owner" else re.findall(r"{{(\w+)}}", query.legend)


class Queries(LoggedCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        Daemons.configure("MEMORY = 1024")
        Daemons.start()
        cls.collectd = Collectd(CONFIG).start()
        cls.addClassCleanup(cls.collectd.stop)
        cls.server = start_with_example(1)
        cls.addClassCleanup(cls.server.stop)
        Pool().wait_ready()
        cls.scene = Scene(cls.collectd, cls.server)

    def logs(self):
        return self.collectd.logs(10) + tail(self.server.log, 5)

    def values(self, query, series, events=False):
        found = {}
        for one in series:
            points = one.get("values") or [one["value"]]
            if query.name == "annotation/New job":
                self.assertEqual(len(points), 1)
            if events or points[-1][0] == self.scene.window.end:
                key = " ".join(one["metric"][label] for label in shown_labels(query))
                self.assertNotIn(key, found, "two series would look the same")
                found[key] = sum(float(value) for _, value in (points if events else points[-1:]))
        return found

    def check_query(self, query, want):
        variables = {}
        if isinstance(want, On):
            want, variables = want.expected, want.variables
        answer = self.scene.ask(query, **variables)
        if query.kind == "variable":
            return self.assertEqual(answer, want)
        got = self.values(query, answer, isinstance(want, Events))
        want = want if isinstance(want, dict) else {"": want}
        want = {key: value for key, value in want.items() if value is not None}
        self.assertTrue(want)
        self.assertCountEqual(got, want)
        for key, value in want.items():
            low, high = value if isinstance(value, tuple) else (value, value)
            self.assertTrue(math.isnan(got[key]) if math.isnan(low) else low <= got[key] <= high,
                            f"{key!r}: {got[key]}, not {value}")

    def check_dashboard(self, name):
        queries = list(grafana.queries(grafana.dashboards()[name]))
        wanted = getattr(expected, name)(self.scene)
        self.assertCountEqual([query.name for query in queries], wanted)
        for query in queries:
            with self.subTest(query.name):
                self.check_query(query, wanted[query.name])

    def test_pool_dashboard(self):
        self.check_dashboard("pool")

    def test_node_dashboard(self):
        self.check_dashboard("node")

    def test_slot_dashboard(self):
        self.check_dashboard("slot")

    def test_owners_dashboard(self):
        self.check_dashboard("owners")

    def slot_panels(self, **variables):
        """The names of the Slot dashboard's panel queries that have a value now."""
        return {query.name for query in grafana.queries(grafana.dashboards()["slot"])
                if not query.name.startswith(("variable/", "annotation/"))
                and self.values(query, self.scene.ask(query, **variables))}

    def test_an_ended_job_is_not_shown_while_its_series_linger(self):
        lingering = f'collectd_slotmem_slot_bytes{{slotmem="{self.scene.ended}",type="allocated"}}'
        self.assertTrue(self.server.instant(f"{lingering} > 0", self.scene.window.end))
        self.assertEqual(self.slot_panels(slot=self.scene.ended), set())

    def test_cgroup_values_are_absent_and_not_zero_without_cgroups(self):
        self.assertEqual(self.slot_panels(node="limited", slot="slot1") - self.slot_panels(),
                         {"Time to limit", "Use against allocation/Limit", "Stall/Stall",
                          "Shared, swap and cache/Cache"})

    def test_another_pool_shows_nothing_of_this_one(self):
        for name, dashboard in grafana.dashboards().items():
            self.assertEqual([query.name for query in grafana.queries(dashboard)
                              if self.scene.ask(query, pool="other")], ["variable/pool"], name)

    def test_the_rules_read_series_that_exist(self):
        rules = [rule for group in self.server.get("rules", {})["groups"]
                 for rule in group["rules"]]
        self.assertTrue(rules)
        self.assertEqual({rule["name"]: rule.get("lastError") for rule in rules
                          if rule["health"] == "err"}, {})
        for rule in rules:
            selectors = re.findall(r"(?:collectd_|job\w*:)[\w:]+(?:{[^}]*})?", rule["query"])
            self.assertTrue(selectors, rule["name"])
            for selector in selectors:
                with self.subTest(selector):
                    found = self.server.instant(selector, self.scene.window.end)
                    self.assertTrue([one for one in found
                                     if one["metric"].get("instance") in (None, self.scene.node)])

    def test_the_recorded_sums_are_right(self):
        found = self.server.instant("job_owner:slotmem_allocated_bytes:sum", self.scene.window.end)
        self.assertEqual({one["metric"]["owner"]: int(one["value"][1]) / MIB for one in found},
                         {"alice": 1280, "bob": 256})
