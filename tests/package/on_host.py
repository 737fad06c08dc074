"""Builds every form that slotmem is shipped in, and uses each away from the checkout."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

from harness.host import TOP, run

# tests/package/run names the directory, and installs the Debian package that is left there.
BUILD = Path(os.environ["SLOTMEM_PACKAGE_BUILD"])

CONFIG = """
BaseDir "{work}"
FQDNLookup false
LoadPlugin csv
<Plugin csv>
  DataDir stdout
</Plugin>
PluginDir "{work}/prefix/lib/collectd"
LoadPlugin slotmem
LoadPlugin notify_slotmem
<Plugin slotmem>
  RunDir "{work}/run"
  StateDir "{work}/state"
</Plugin>
"""

MEASURE = """
"$1/prefix/bin/slotmem" status --json | grep "total_bytes.: [1-9]"
: >"$1/values"
stdbuf -oL collectd -f -C "$1/collectd.conf" >"$1/values" &
until grep slotmem-node/node_bytes-total "$1/values"; do
    kill -0 $!
    sleep 0.2
done
kill $!
wait $!
"""


def make(*arguments: str) -> str:
    return run("make", "-C", TOP, "--no-print-directory", f"BUILD={BUILD}", *arguments)


class Pages(unittest.TestCase):
    def test_the_man_pages_are_well_formed(self):
        pages = list(TOP.glob("docs/man/*"))
        self.assertTrue(pages)
        run("mandoc", "-T", "lint", "-W", "warning", *pages)


class Forms(unittest.TestCase):
    LONG = True

    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_installs_and_runs(self, source):
        prefix = self.work / "prefix"
        # Unoptimised, as the packages' builds cover the usual flags.
        run("make", "-C", source, "install", f"PREFIX={prefix}", "CFLAGS=-O0")
        shutil.rmtree(source)
        self.assertIn(f"{prefix}/bin/slotmem", (prefix / "libexec/slotmem/vacate").read_text())
        (self.work / "collectd.conf").write_text(CONFIG.format(work=self.work))
        # The namespaces keep it from finding an HTCondor of this machine or of another test.
        run("timeout", "-s", "KILL", "120", "unshare", "--pid", "--net", "--ipc", "--fork",
            "--kill-child", "--mount-proc", "sh", "-ec", MEASURE, "-", self.work, cwd="/")

    def test_the_archive_builds_installs_and_runs(self):
        run("tar", "-C", self.work, "-xzf", make("dist").splitlines()[-1])
        self.assert_installs_and_runs(*self.work.glob("slotmem-[0-9]*"))

    @unittest.skipUnless((TOP / ".git").exists(), "this is no git checkout")
    def test_a_clone_builds_installs_and_runs(self):
        config = self.work / "gitconfig"
        run("git", "config", "--file", config, "safe.directory", "*")
        run("git", "clone", "--depth", "1", f"file://{TOP}", self.work / "clone",
            env={**os.environ, "GIT_CONFIG_GLOBAL": str(config)})
        self.assert_installs_and_runs(self.work / "clone")

    def test_the_rpm_builds_with_its_files_and_needs(self):
        make("rpm", "RPMFLAGS=--nodeps --without archives --define '_lib lib64' "
                    "--define 'optflags -O0'")
        listed = run("rpm", "-qp", "--list", "--requires",
                     *BUILD.glob("rpm/RPMS/*/slotmem-[0-9]*.rpm"))
        for wanted in ("/usr/lib64/collectd/slotmem.so", "/usr/lib64/collectd/notify_slotmem.so",
                       "/etc/collectd.d/slotmem.conf", "/usr/libexec/slotmem/vacate",
                       "/usr/share/slotmem/selinux/slotmem.cil", "libstatgrab.so", "libjansson.so",
                       "libacl.so", "libsmartcols.so"):
            self.assertIn(wanted, listed)

    def test_the_deb_builds_and_is_lintian_clean(self):
        make("deb")
        needs = run("dpkg-deb", "--field", *BUILD.glob("deb/slotmem_*.deb"), "Depends")
        self.assertRegex(needs, "libacl1.*libsmartcols1")
        run("lintian", "--fail-on", "error,warning", *BUILD.glob("deb/slotmem_*.deb"))
