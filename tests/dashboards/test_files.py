"""The installed dashboards and rules, as files."""

import itertools
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from lib.system import run

from . import grafana
from .server import EXAMPLES

RULE_TESTS = Path(__file__).with_name("rules.yml").read_text()
DASHBOARDS = {dashboard["uid"]: dashboard for source in ("prometheus", "influxdb", "graphite")
              for dashboard in grafana.dashboards(source).values()}


def panels():
    return [(name, panel) for name, dashboard in DASHBOARDS.items()
            for panel in dashboard["panels"]]


def variables(dashboard):
    return {variable["name"]: variable for variable in dashboard["templating"]["list"]}


def overrides(panel, setting):
    return {override["matcher"]["options"]: one["value"]
            for override in panel["fieldConfig"]["overrides"]
            for one in override["properties"] if one["id"] == setting}


class Files(unittest.TestCase):
    def test_promtool_accepts_the_example_and_its_rules(self):
        output = run("promtool", "check", "config", EXAMPLES / "prometheus.yml").stdout
        self.assertIn("2 rule files found", output)

    def test_the_rules_pass_their_promtool_tests(self):
        directory = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, directory)
        tests = directory / "rules.yml"
        tests.write_text(RULE_TESTS.replace("../../contrib/prometheus", str(EXAMPLES)))
        self.assertIn("SUCCESS", run("promtool", "test", "rules", tests).stdout)

    def test_each_alert_has_a_test_and_a_runbook(self):
        rules = (EXAMPLES / "slotmem-alerts.yml").read_text()
        alerts = re.findall(r"- alert: (\w+)", rules)
        self.assertTrue(alerts)
        self.assertEqual(re.findall(r"runbook: runbooks.md#(\w+)", rules),
                         [alert.lower() for alert in alerts])
        self.assertEqual(re.findall(r"\n## (\w+)", (EXAMPLES / "runbooks.md").read_text()), alerts)
        self.assertEqual(set(re.findall(r"alertname: (\w+)", RULE_TESTS)), set(alerts))

    def test_the_provider_points_at_the_dashboards(self):
        self.assertIn(f"path: {grafana.DIRECTORY}\n",
                      (grafana.DIRECTORY.parent / "provider.yml").read_text())

    def test_each_panel_has_a_description_and_units(self):
        self.assertEqual(set(grafana.dashboards()),
                         {"pool", "node", "slot", "job", "owners", "accounting"})
        for name, panel in panels():
            with self.subTest(f"{name}/{panel['title']}"):
                self.assertTrue(panel["description"])
                if panel["type"] == "table":
                    shown = panel["transformations"][-1]["options"]["renameByName"].values()
                    self.assertCountEqual(shown, [*overrides(panel, "unit"),
                                                  *overrides(panel, "links")])
                    self.assertIn(panel["options"]["sortBy"][0]["displayName"], shown)
                else:
                    self.assertTrue(panel["fieldConfig"]["defaults"]["unit"])

    def test_panels_fill_the_grid_and_do_not_overlap(self):
        for name, dashboard in DASHBOARDS.items():
            boxes = [panel["gridPos"] for panel in dashboard["panels"]]
            cells = sorted((y, x) for box in boxes for y in range(box["y"], box["y"] + box["h"])
                           for x in range(box["x"], box["x"] + box["w"]))
            grid = list(itertools.product(range(cells[-1][0] + 1), range(24)))
            self.assertTrue(cells == grid, name)

    def test_queries_use_only_their_own_dashboards_variables(self):
        for name, dashboard in DASHBOARDS.items():
            used = {variable for query in grafana.queries(dashboard)
                    for variable in grafana.variables_in(query.expr)}
            self.assertEqual(used - {"__interval", "__range", "__to", "timeFilter"},
                             set(variables(dashboard)) - {"datasource"}, name)

    def test_a_graph_of_zeros_has_a_sensible_axis_and_its_lines_differ(self):
        for name, panel in panels():
            if panel["type"] == "timeseries":
                with self.subTest(f"{name}/{panel['title']}"):
                    self.assertGreater(panel["fieldConfig"]["defaults"]["custom"]["axisSoftMax"], 0)
                    colors = [color["fixedColor"] for color in overrides(panel, "color").values()]
                    several = len(panel["targets"]) > 1
                    self.assertEqual(len(set(colors)),
                                     len(panel["targets"]) if several else len(colors))

    def test_links_set_every_menu_of_where_they_lead(self):
        steps = set()
        for name, panel in panels():
            lists = [panel["fieldConfig"]["defaults"].get("links", []),
                     *overrides(panel, "links").values()]
            for link in itertools.chain(*lists):
                uid, parameters = re.fullmatch(r"/d/([\w-]+)\?(.*)", link["url"]).groups()
                given = re.findall(r"(?<=var-)\w+|\w+(?=:queryparam)", parameters)
                menus = [menu for menu, one in variables(DASHBOARDS[uid]).items()
                         if not one.get("hide") and (menu in given or not one.get("includeAll"))]
                self.assertEqual(given, menus, link)
                self.assertLessEqual(set(re.findall(r"fields\.(\w+)", parameters)),
                                     set(overrides(panel, "links")))
                for number in re.findall(r"viewPanel=(.*)", parameters):
                    self.assertEqual(DASHBOARDS[uid]["panels"][int(number) - 1]["title"],
                                     link["title"])
                steps.add((name, panel["title"], uid))
        self.assertLessEqual({
            ("slotmem-pool", "Nodes in trouble", "slotmem-node"),
            ("slotmem-pool", "OOM kills", "slotmem-pool"),
            ("slotmem-pool", "Failed actions", "slotmem-pool"),
            ("slotmem-node", "Slots", "slotmem-slot"), ("slotmem-node", "Slots", "slotmem-owners"),
            ("slotmem-graphite-pool", "Most stranded", "slotmem-graphite-node")}, steps)
