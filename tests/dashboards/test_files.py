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


def panels():
    return [(name, panel) for name, dashboard in grafana.dashboards().items()
            for panel in dashboard["panels"]]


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
        self.assertEqual(set(grafana.dashboards()), {"pool", "node", "slot", "owners"})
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
        for name, dashboard in grafana.dashboards().items():
            boxes = [panel["gridPos"] for panel in dashboard["panels"]]
            cells = sorted((y, x) for box in boxes for y in range(box["y"], box["y"] + box["h"])
                           for x in range(box["x"], box["x"] + box["w"]))
            grid = list(itertools.product(range(cells[-1][0] + 1), range(24)))
            self.assertTrue(cells == grid, name)

    def test_queries_use_only_their_own_dashboards_variables(self):
        for name, dashboard in grafana.dashboards().items():
            defined = {variable["name"] for variable in dashboard["templating"]["list"]}
            used = {variable for query in grafana.queries(dashboard)
                    for variable in grafana.VARIABLE.findall(query.expr)}
            self.assertEqual(used - {"__interval", "__range"}, defined - {"datasource"}, name)

    def test_links_set_every_variable_of_where_they_lead(self):
        targets = {dashboard["uid"]: dashboard for dashboard in grafana.dashboards().values()}
        steps = set()
        for name, panel in panels():
            for [link] in overrides(panel, "links").values():
                uid, parameters = re.fullmatch(r"/d/([\w-]+)\?(.*)", link["url"]).groups()
                given = re.findall(r"(?<=var-)\w+|\w+(?=:queryparam)", parameters)
                self.assertEqual(given, [one["name"] for one in targets[uid]["templating"]["list"]])
                fields = panel["transformations"][-1]["options"]["renameByName"]
                self.assertLessEqual(set(re.findall(r"fields\.(\w+)", parameters)), set(fields))
                steps.add((name, uid.removeprefix("slotmem-")))
        self.assertLessEqual({("pool", "node"), ("node", "slot"), ("node", "owners")}, steps)
