"""`slotmem doctor`: each fault is staged for real, and must come with its remedy."""

import json
import os
import shutil
import time
from pathlib import Path

from lib import slotmem
from lib.condor import CONFIG_DIR, Daemons
from lib.system import run, wait_for
from pool.case import ALWAYS, NodeCase, PoolCase


def findings(result="fault", user=None):
    """Checks the exit status, and returns the findings with that result."""
    done = run("slotmem", "doctor", "--json", user=user, check=False)
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == (3 if any(item["result"] == "fault" for item in found) else 0)
    assert all((item["result"] == "ok") == (item["remedy"] is None) for item in found), found
    return [f"{item['check']}: {item['finding']}" for item in found if item["result"] == result]


def checks(result="fault", user=None):
    return [line.partition(":")[0] for line in findings(result, user)]


class Bare(NodeCase):
    def test_nothing_runs(self):
        self.assertEqual(checks(), ["startd", "plugins"])
        text = run("slotmem", "doctor", check=False).stdout
        self.assertRegex(text, r"(?s)fault +startd .*Remedy: Start HTCondor.*2 faults")

    def test_a_denial_by_selinux(self):
        """The lines are in the kernel's form, but no kernel has written them."""
        def denial(when, right, source="collectd_t", permissive=0):
            return (f"type=AVC msg=audit({when:.3f}:77): avc:  denied  {{ {right} }} for  pid=9 "
                    f'comm="reader#0" scontext=system_u:system_r:{source}:s0 '
                    "tcontext=system_u:object_r:cgroup_t:s0 tclass=file "
                    f"permissive={permissive}\n")
        self.start()
        log = Path("/var/log/audit/audit.log")
        log.parent.mkdir(exist_ok=True)
        self.addCleanup(log.unlink)
        log.write_text(denial(time.time() - 600, "old") + denial(time.time(), "other", "httpd_t")
                       + denial(time.time(), "allowed", permissive=1)
                       + denial(time.time(), "write") * 2)
        self.assertEqual([line for line in findings() if "selinux" in line], [
            'selinux: SELinux has denied collectd_t the right "write" on a file of type cgroup_t.'])


class Node(PoolCase):
    DROP_IN = "copy"

    def reconfigure(self, text):
        (CONFIG_DIR / "90-site.conf").write_text(text)
        self.addCleanup(self.restore)
        run("condor_reconfig")

    def restore(self):
        (CONFIG_DIR / "90-site.conf").unlink(missing_ok=True)
        Daemons.configure(drop_in="copy")
        Daemons.stop()
        Daemons.start()
        self.pool.wait_ready()

    def test_a_sound_node_has_no_fault(self):
        self.start()
        self.assertEqual(findings(), [])
        self.assertEqual(checks("warning"), ["cgroups"])
        self.assertEqual(checks("unknown"), [])
        self.assertEqual(findings(user="alice"), [])
        self.assertIn("rights", checks("unknown", "alice"))

    def test_a_pause_is_a_warning_where_actions_are_loaded(self):
        note = slotmem.action("note", 'On "always"', 'Exec "/bin/true"')
        self.start(slotmem.config(ALWAYS, note))
        run("slotmem", "pause")
        self.assertIn("plugins: Actions are paused.", findings("warning"))
        run("slotmem", "resume")
        self.assertEqual(checks("warning"), ["cgroups"])

    def test_a_later_file_replaces_the_policy(self):
        self.start()
        self.reconfigure("MAXJOBRETIREMENTTIME = 60\nSLOT_TYPE_1_START = true\n"
                         "STARTD_ATTRS = Rack\nSTARTD_CRON_JOBLIST =\n")
        wait_for(lambda: checks() == ["policy"] * 4, "four faults", every=1)
        said = "\n".join(findings())
        self.assertRegex(said, "MAXJOBRETIREMENTTIME .*90-site.conf, line 1")
        for name in "SLOT_TYPE_1_START", "STARTD_ATTRS", "STARTD_CRON_JOBLIST":
            self.assertIn(name, said)

        Daemons.configure(drop_in=False)
        self.assertEqual(len(findings()), 4, "the startd is asked, not the files")
        self.reconfigure("DENY_ADMINISTRATOR = *\n")
        wait_for(lambda: checks() == ["rights"], "the refusal", every=1)
        self.assertIn("policy", checks("warning"))
        self.assertNotEqual(run(slotmem.DRAIN, "--evict", check=False).returncode, 0)

    def test_collectd_without_the_plugin_or_without_capabilities(self):
        self.start(wrapper=["setpriv", "--bounding-set=-sys_ptrace,-kill,-sys_resource"])
        self.assertRegex(" ".join(findings()), "^privileges: collectd lacks CAP_SYS_PTRACE[^:]*$")
        self.assertIn("CAP_KILL", findings("warning")[0])
        self.assertNotIn("CAP_SYS_RESOURCE", " ".join(findings("warning")), "it does not lend")
        self.collectd.stop()
        slotmem.forget()
        self.collectd.configure("")
        self.collectd.start()
        self.assertIn("no recent sample", findings()[-1])

    def test_a_replaced_plugin_and_scripts_that_others_can_write(self):
        self.start()
        plugin = "/usr/lib/collectd/slotmem.so"
        shutil.copy(plugin, f"{plugin}.new")
        os.rename(f"{plugin}.new", plugin)
        for path, mode in (slotmem.VACATE, 0o777), (slotmem.DRAIN, 0o757):
            self.addCleanup(os.chmod, path, Path(path).stat().st_mode)
            os.chmod(path, mode)
        Path("/usr/libexec/slotmem/unused.sh").touch()
        self.assertEqual(checks(), ["plugins", "scripts", "scripts"])
