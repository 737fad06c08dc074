"""The Debian package's life, beside Debian's own condor and collectd with their init scripts."""

import json
import shutil
from pathlib import Path

from lib import setup, slotmem
from lib.condor import Daemons
from lib.system import alive, pids, read, run, wait_for
from pool.case import NodeCase, PoolCase

CONF_DIR = Path("/etc/collectd/collectd.conf.d")
OWN = CONF_DIR / "slotmem.conf"


def install():
    run("dpkg", "--install", *Path("/opt").glob("slotmem_*.deb"))


def plugins():
    """Those that the running collectd has loaded. Debian's own writer shows that it has begun."""
    maps = "".join(read(f"/proc/{pid}/maps") for pid in pids("-x", "collectd"))
    assert "/rrdtool.so" in maps, "no collectd has loaded its plugins"
    return [name for name in ("slotmem", "notify_slotmem") if f"/{name}.so" in maps]


class Package(NodeCase):
    pool = PoolCase.pool
    running = PoolCase.running

    def test_it_measures_at_once_acts_on_nothing_and_leaves_without_harm(self):
        self.assertIsNone(shutil.which("slotmem"))
        run("dpkg", "--force-unsafe-io", "--install", *Path("/opt/collectd").glob("*.deb"),
            timeout=600)
        Path("/usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 0\n")
        (CONF_DIR / "fast.conf").write_text("Interval 1\n")
        run("/etc/init.d/collectd", "start")
        Daemons.configure()
        Daemons.start()
        self.pool.wait_ready()
        job = self.running("touch 200")
        settings = run("condor_config_val", "-summary").stdout

        install()
        wait_for(lambda: [slot for slot in
                          json.loads(read(slotmem.RUNTIME / "snapshot.json"))["slots"]
                          if slot["exceeded_bytes"]], "collectd's figures")
        self.assert_mib(slotmem.status("bob")["slots"][0]["used_bytes"], 200)
        wait_for(lambda: list(Path("/var/lib/collectd/rrd").glob("*/slotmem-node/*-alice.rrd")),
                 "Debian's default writer")
        self.assertEqual(plugins(), ["slotmem"])
        self.assertEqual(run("condor_config_val", "-summary").stdout, settings)
        self.assertEqual(list(Path("/var/lib/collectd/rrd").glob("*/slotmem-slot*")), [])

        # The admin goes live by hand, and the node is drained when the package goes.
        example = read("/usr/share/slotmem/collectd/slotmem.conf")
        OWN.write_text(example)
        run("collectd", "-T", "-C", OWN)
        (CONF_DIR / "site.conf").write_text('<LoadPlugin "slotmem">\n  Interval 1\n</LoadPlugin>\n')
        run("/etc/init.d/collectd", "restart")
        wait_for(lambda: plugins() == ["slotmem", "notify_slotmem"], "both plugins")
        Daemons.configure(drop_in="copy")
        run("condor_reconfig")
        wait_for(lambda: run(slotmem.DRAIN), "the drain", every=1)
        self.assertIsNotNone(self.pool.drain_reason())

        run("dpkg", "--remove", "slotmem")
        wait_for(lambda: plugins() == [], "collectd without the plugins")
        self.assertIsNone(self.pool.drain_reason())
        self.running("touch 1")
        PoolCase.assert_untouched(self, job)

        install()
        self.assertEqual(read(OWN), example)
        wait_for(lambda: plugins() == ["slotmem", "notify_slotmem"], "both plugins again")

        run("/etc/init.d/collectd", "stop")
        run("dpkg", "--purge", "slotmem")
        self.assertFalse(any(map(alive, pids("-x", "collectd"))), "a stopped collectd stays so")
        run("/etc/init.d/collectd", "start")
        wait_for(lambda: plugins() == [], "collectd to start after the purge")
        for path in OWN, slotmem.RUNTIME, slotmem.JOURNAL.parent, Path("/usr/libexec/slotmem"):
            self.assertFalse(path.exists(), path)

        self.pool.clear()
        Daemons.configure()
        self.follow_the_readme()

    def follow_the_readme(self):
        """From package to policy. The package's removal takes that away again."""
        before = setup.tree()
        install()
        self.assertIn("Restart collectd", setup.setup(*setup.ALL))
        run("/etc/init.d/collectd", "stop")
        rrd = Path("/var/lib/collectd/rrd")
        shutil.rmtree(rrd)
        run("/etc/init.d/collectd", "start")
        self.running("touch 1")
        wait_for(lambda: run("slotmem", "doctor"), "doctor to find no fault", every=1)
        self.assertNotIn("rrdtool", run("slotmem", "doctor").stdout)
        self.assertEqual(set(setup.modes().values()), {"live"})
        wait_for(lambda: [slot for slot in slotmem.status("bob")["slots"] if slot["owner"]],
                 "the job's figures")
        wait_for(lambda: list(rrd.glob("*/slotmem-node/owner_used_bytes-alice.rrd")),
                 "rrdtool to get the node's series")
        self.assertEqual(list(rrd.glob("*/slotmem-slot*")), [])
        run("dpkg", "--purge", "slotmem")
        self.assertEqual(setup.differences(before), [])
