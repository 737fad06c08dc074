"""Nobody but root may be able to change an action's script or its interpreter."""

import json
import os
import pwd
import re
import shutil
import struct
import tempfile
from pathlib import Path

from lib import slotmem
from lib.collectd import Collectd
from lib.slotmem import action, config
from lib.system import read, run, wait_for
from pool.case import ALWAYS, ON_CUE, NodeCase, Recorder, script

HTCONDOR = "23"


def give_alice(path, rights):
    """Does what `setfacl -m u:alice:RIGHTS,m::rwx` does."""
    entries = ((1, 7, -1), (2, rights, pwd.getpwnam("alice").pw_uid), (4, 5, -1), (16, 7, -1),
               (32, 5, -1))
    os.setxattr(path, "system.posix_acl_access",
                struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))


def let_alice_write(path):
    give_alice(path, 7)


def open_directory(mode=0o777):
    path = Path(tempfile.mkdtemp(dir="/opt"))
    path.chmod(mode)
    return path


class ScriptTrust(NodeCase):
    def why_off(self, path, *lines):
        """collectd must start whatever the script is like. Returns "" if the action is on."""
        status, said = Collectd(config(ALWAYS, action("a", 'On "always"', f'Exec "{path}"', *lines))
                                ).check()
        self.assertEqual(status, 0, said)
        return "".join(re.findall(r'\[error\] notify_slotmem: action "a" is off: (.*)', said))

    def assert_refused(self, culprit, path):
        self.assertRegex(self.why_off(path), f"^Exec: others can write {culprit} ")

    def assert_taken(self, path):
        self.assertEqual(self.why_off(path), "")

    def test_scripts_that_are_missing_or_that_others_can_change(self):
        plain, writable, foreign, exposed, good = (script("true") for _ in range(5))
        plain.chmod(0o644)
        writable.chmod(0o757)
        run("chown", "alice", foreign)
        exposed.parent.chmod(0o777)
        for path in "/no/such", "vacate", "/usr/bin", plain, writable, foreign:
            self.assertIn(str(path), self.why_off(path))
        self.assert_refused(exposed.parent, exposed)
        self.assertIn("quote each argument", self.why_off(f"{good} --now"))
        self.assertIn("ExecOnClear: /no/such", self.why_off(good, 'ExecOnClear "/no/such"'))

    def test_a_link_that_leads_through_an_open_directory(self):
        good, middle = script("true"), open_directory(0o755)
        (middle / "hop").symlink_to(f"../{good.relative_to('/opt')}")
        link = good.with_name("link")
        link.symlink_to(middle / "hop")
        self.assert_taken(link)
        middle.chmod(0o777)
        self.assert_refused(middle, link)
        middle.chmod(0o1777)
        self.assert_taken(link)
        run("chown", "-h", "alice", middle / "hop")
        self.assert_refused(middle / "hop", link)

    def test_an_acl_or_a_group_other_than_root(self):
        def let_her_group_write(path):
            shutil.chown(path, group="alice")
            path.chmod(0o775)

        roots = script("true")
        roots.chmod(0o775)
        self.assert_taken(roots)
        give_alice(roots, 5)
        self.assert_taken(roots)
        for change in let_alice_write, let_her_group_write:
            for part in "file", "directory":
                with self.subTest(part):
                    path = script("true")
                    culprit = path if part == "file" else path.parent
                    change(culprit)
                    self.assert_refused(culprit, path)

    def test_the_interpreter_and_its_interpreter(self):
        shell = shutil.copy("/bin/dash", open_directory(0o755))
        direct = script("true", f" {shell} -e")
        indirect = script("true", direct)
        Path("/usr/local/bin/site-shell").symlink_to(shell)
        paths = [direct, indirect, script("true", f"/usr/bin/env {shell}"),
                 script("true", "/usr/bin/env -S A=1 site-shell -e")]
        for path in paths:
            self.assert_taken(path)
        run("chown", "alice", shell)
        for path in paths:
            self.assert_refused(shell, path)
        self.assertRegex(self.why_off(script("true", "/usr/bin/env none")), "none: .*interpreter")
        self.assertRegex(self.why_off(script("true", "/no/shell")), "/no/shell: .*interpreter")
        direct.write_text(f"#!{indirect}\n")
        self.assertIn("too many levels", self.why_off(direct))

    def test_a_later_change_turns_that_action_off_until_it_is_mended(self):
        def off():
            saved = json.loads(read(slotmem.RUNTIME / "actions.json"))
            return {each["name"]: each["off"] for each in saved["actions"] if each["off"]}

        first, other = Recorder(), Recorder()
        collectd = self.start(config(ON_CUE, action("a", 'On "cue"', first.exec)
                                     + action("b", 'On "cue"', other.exec)))
        collectd.wait_value("node/actions_off-a", 0)
        let_alice_write(first.path)
        self.cue()
        other.wait()
        collectd.wait_value("node/actions_off-a", 1)
        self.assertRegex(wait_for(off, "actions.json to say so")["a"],
                         f"others can write {first.path} .*with an ACL")
        self.assertEqual((first.runs(), list(off())), ([], ["a"]))
        first.path.chmod(0o755)
        first.wait()
        collectd.wait_value("node/actions_off-a", 0)
        self.assertEqual(len(collectd.lines('action "a" is off')), 1)
