"""Every query of every dashboard, against the real servers of scene.py."""

import re
import time
from contextlib import ExitStack

from lib.case import LoggedCase
from lib.system import MIB, tail, wait_for

from . import expected, grafana, stores
from .expected import Besides, Events, On
from .grafana import Window
from .scene import Scene


def shown_labels(query):
    """The labels that tell a query's series apart on the screen."""
    if query.kind == "instant" and re.match(r"\w+ by \(", query.expr):
        by = query.expr.partition(")")[0]
        return [label for label in ("instance", "slotmem", "owner") if label in by]
    return re.findall(r"{{(\w+)}}", query.legend)


class Queries(LoggedCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.scene = Scene(cls.enterClassContext(ExitStack()))
        cls.collectd, cls.server = cls.scene.collectd, cls.scene.server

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

    def check_query(self, dashboard, query, want):
        variables = {}
        if isinstance(want, On):
            want, variables = want.expected, want.variables
        answer = self.scene.ask(dashboard, query, **variables)
        if query.kind == "variable":
            return self.assertEqual(answer, want)
        got = self.values(query, answer, isinstance(want, Events))
        if isinstance(want, Besides):
            got.pop(want.optional, None)
        self.compare(got, want)

    def compare(self, got, want):
        want = want if isinstance(want, dict) else {"": want}
        want = {key: value for key, value in want.items() if value is not None}
        self.assertTrue(want)
        self.assertCountEqual(got, want)
        for key, value in want.items():
            low, high = value if isinstance(value, tuple) else (value, value)
            self.assertTrue(low <= got[key] <= high, f"{key!r}: {got[key]}, not {value}")

    def check_dashboard(self, name):
        dashboard = grafana.dashboards()[name]
        queries = list(grafana.queries(dashboard))
        wanted = getattr(expected, name)(self.scene)
        self.assertCountEqual([query.name for query in queries], wanted)
        for query in queries:
            with self.subTest(query.name):
                self.check_query(dashboard, query, wanted[query.name])

    def test_pool_dashboard(self):
        self.check_dashboard("pool")

    def test_node_dashboard(self):
        self.check_dashboard("node")

    def test_slot_dashboard(self):
        self.check_dashboard("slot")

    def test_owners_dashboard(self):
        self.check_dashboard("owners")

    def test_an_owners_figures_agree_with_each_other_and_with_the_graph(self):
        dashboard = grafana.dashboards()["owners"]
        queries = {query.name: query for query in grafana.queries(dashboard)}
        allocated, used, unused, efficiency, graph = (
            self.values(queries[name], self.scene.ask(dashboard, queries[name]))
            for name in ("Owners/Allocated", "Owners/Used", "Owners/Unused", "Owners/Efficiency",
                         "Unused/Owners"))
        for owner in "alice", "bob", "carol":
            with self.subTest(owner):
                self.assertEqual(unused[owner], max(0, allocated[owner] - used[owner]))
                self.assertAlmostEqual(efficiency[owner], used[owner] / allocated[owner])
                # The graph is of a record, which is a few samples older than the table. It leaves
                # out an owner who never had any memory unused.
                self.assertAlmostEqual(graph.get(owner, 0), unused[owner], delta=8 * MIB)

    def test_job_dashboard(self):
        self.check_dashboard("job")

    def test_accounting_dashboard(self):
        self.check_dashboard("accounting")

    def test_a_job_is_found_however_its_id_is_typed(self):
        dashboard = grafana.dashboards()["job"]
        for typed, wanted in (("1234.0", ("1234", "0")), (" 1234.10 ", ("1234", "10")),
                              ("1234", ("1234", "0")), ("", ("0", "0"))):
            found = self.server.with_hidden(
                dashboard, {"pool": "slotmem", "every": "1s", "job": typed}, self.scene.window)
            self.assertEqual((found["cluster"], found["proc"]), wanted)

    def check_in_store(self, source, query, want):
        """These show an ended job's slot for a little longer."""
        node = self.scene.node
        if isinstance(want, On):
            want, node = want.expected, want.variables["node"]
        spelled = (lambda name: name.replace(".", "_")) if source == "graphite" else str
        answer = self.scene.stores[source].ask(
            query, {"prefix": "collectd.", "node": spelled(node)},
            Window(self.scene.window.start - 400, int(time.time()) - 1, stores.POINT_SECONDS))
        if query.kind == "variable":
            return self.assertCountEqual(answer, map(spelled, want))
        got = {key: sum(filter(None, points)) if isinstance(want, Events) else points[-1]
               for key, points in answer.items() if key != self.scene.ended}
        if isinstance(want, Besides):
            got.pop(spelled(want.optional), None)
        self.assertNotIn(None, got.values())
        if isinstance(want, dict):
            want = {spelled(key): value for key, value in want.items()}
        self.compare(got, want)

    def check_store(self, source):
        for name, dashboard in grafana.dashboards(source).items():
            wanted = {**getattr(expected, name)(self.scene), **expected.in_stores(self.scene, name)}
            for query in grafana.queries(dashboard):
                wait_for(lambda: self.check_in_store(source, query, wanted[query.name]) is None,
                         f"{source}: {name}: {query.name}", every=1)

    def test_influxdb_dashboards(self):
        self.check_store("influxdb")

    def test_graphite_dashboards(self):
        self.check_store("graphite")

    def slot_panels(self, **variables):
        """The names of the Slot dashboard's panel queries that have a value now."""
        dashboard = grafana.dashboards()["slot"]
        return {query.name for query in grafana.queries(dashboard)
                if not query.name.startswith(("variable/", "annotation/"))
                and self.values(query, self.scene.ask(dashboard, query, **variables))}

    def test_an_ended_job_is_not_shown_while_its_series_linger(self):
        lingering = f'collectd_slotmem_slot_bytes{{slotmem="{self.scene.ended}",type="allocated"}}'
        self.assertTrue(self.server.instant(f"{lingering} > 0", self.scene.window.end))
        self.assertEqual(self.slot_panels(slot=self.scene.ended), set())

    def test_cgroup_values_are_absent_and_not_zero_without_cgroups(self):
        self.assertEqual(self.slot_panels(node="limited", slot="slot1") - self.slot_panels(),
                         {"Time to limit", "Use against allocation/Limit", "Stall/Stall",
                          "Kinds of memory/Cache"})

    def test_another_pool_shows_nothing_of_this_one(self):
        for name, dashboard in grafana.dashboards().items():
            self.assertEqual([query.name for query in grafana.queries(dashboard)
                              if self.scene.ask(dashboard, query, pool="other")],
                             ["variable/pool"] + ["variable/cluster", "variable/proc"]
                             * (name == "job"), name)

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
                         {"alice": 1280, "bob": 256, "carol": 640})
