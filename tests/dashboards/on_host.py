"""The dashboards' source, with Node.js on the machine itself."""

import re
import tempfile
import unittest
from pathlib import Path

from harness.host import TOP, run

GRAFANA = TOP / "contrib/grafana"
DAMAGE = {'"graphTooltip"': '"graphToolTip"', '"graphMode": "none"': '"graphMode": "nothing"',
          '"lineWidth": 2': '"lineWidth": "2"', '"showHeader"': '"showHeaders"',
          '"instant"': '"instantly"'}


class Source(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run(GRAFANA / "generate", cls.work / "fresh")

    def test_the_json_is_what_make_dashboards_gives(self):
        run("diff", "-ru", GRAFANA / "dashboards", self.work / "fresh")

    def test_the_lock_files_name_no_registry(self):
        for directory in GRAFANA, GRAFANA / "preview":
            text = (directory / "package-lock.json").read_text()
            self.assertIn('"integrity"', text)
            self.assertNotIn('"resolved"', text)
            self.assertEqual(re.findall(".*://registry.*", text), [])

    def test_the_json_fits_the_schema_and_damaged_json_does_not(self):
        good = (GRAFANA / "dashboards/slotmem-pool.json").read_text()
        damaged = [self.work / f"damaged{number}.json" for number in range(len(DAMAGE))]
        for path, change in zip(damaged, DAMAGE.items()):
            path.write_text(good.replace(*change))
        # One compilation serves all the files. A fault's further lines are indented.
        faults = run("node", GRAFANA / "build/validate.js", *GRAFANA.glob("dashboards/**/*.json"),
                     *damaged, status=1)
        self.assertEqual(set(re.findall(r"(?m)^[^\s:]+", faults)), set(map(str, damaged)), faults)
