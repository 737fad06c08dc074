"""Nobody but root may be able to change anything that runs with an action's script."""

import json
import os
import pwd
import shutil
import struct
import tempfile
from pathlib import Path

from lib.collectd import Collectd
from lib.slotmem import action, config
from lib.system import run
from pool.case import ALWAYS, ON_CUE, NodeCase, script

HTCONDOR = "23"

SOURCING = (
    ". DIR/lib.sh", "source 'DIR/lib.sh'", '. "${0%/*}/lib.sh"', '. "$(dirname "$0")/lib.sh"',
    ". `dirname $0`/lib.sh", 'source "$(dirname -- "${BASH_SOURCE[0]}")"/lib.sh',
    '. "`dirname "$0"`/lib.sh"', '[ -r DIR/lib.sh ] && . DIR/lib.sh',
    'here="$(cd "$(dirname "$0")" >/dev/null 2>&1 && pwd)"\nif true; then . "${here}/lib.sh"; fi',
    'readonly LIB=DIR/lib.sh\n. "$LIB"', '. "${0%/*}/first.sh"',
    'echo "it\'s here"; . DIR/lib.sh')

UNCLEAR = (
    '. "$(dirname "$(readlink -f "$0")")/lib.sh"', 'LIB=${LIB:-DIR/lib.sh}\n. "$LIB"',
    '. "$(dirname "$(dirname "$0")")/lib.sh"', '. "$ELSEWHERE/lib.sh"', ". ./lib.sh",
    ". DIR/li*.sh", ". \\\n DIR/lib.sh", 'if true; then L=DIR/lib.sh; else L=/none; fi\n. "$L"')


def let_alice_write(path):
    """Does what `setfacl -m u:alice:rwx` does."""
    entries = (1, 7, -1), (2, 7, pwd.getpwnam("alice").pw_uid), (4, 5, -1), (16, 7, -1), (32, 5, -1)
    os.setxattr(path, "system.posix_acl_access",
                struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))


def open_directory(mode=0o777):
    path = Path(tempfile.mkdtemp(dir="/opt"))
    path.chmod(mode)
    return path


def sourcing(line):
    """Returns a script that sources a library by that line, and the library."""
    path = script("")
    path.write_text(f"#!/bin/bash\n{line.replace('DIR', str(path.parent))}\n")
    path.with_name("first.sh").write_text('. "${BASH_SOURCE%/*}/lib.sh"\n')
    path.with_name("lib.sh").write_text("true\n")
    return path, path.with_name("lib.sh")


def check(*words):
    command = " ".join(f'"{word}"' for word in words)
    return Collectd(config(ALWAYS, action("a", 'On "always"', f"Exec {command}"))).check()


def findings(result):
    found = json.loads(run("slotmem", "doctor", "--json", check=False).stdout)["findings"]
    return [each["finding"] for each in found
            if (each["check"], each["result"]) == ("scripts", result)]


class ScriptTrust(NodeCase):
    def assert_refused(self, culprit, *words):
        status, said = check(*words)
        self.assertNotEqual(status, 0, said)
        self.assertRegex(said, f"option Exec: .*(others can write {culprit} |{culprit} is missing)")

    def assert_taken(self, *words):
        status, said = check(*words)
        self.assertEqual(status, 0, said)
        self.assertNotIn("cannot check", said)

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
        for change in let_alice_write, let_her_group_write:
            for part in "file", "directory":
                with self.subTest(part):
                    path = script("true")
                    culprit = path if part == "file" else path.parent
                    change(culprit)
                    self.assert_refused(culprit, path)

    def test_the_interpreter_and_a_script_that_is_an_argument(self):
        shell = shutil.copy("/bin/dash", "/usr/local/bin/mysh")
        self.addCleanup(os.unlink, shell)
        argument = script("true")
        commands = ([script("true", shell)], [script("true", "/usr/bin/env mysh")])
        for words in *commands, ["/bin/sh", "-e", argument]:
            self.assert_taken(*words)
        run("chown", "alice", shell, argument)
        for words in commands:
            self.assert_refused(shell, *words)
        self.assert_refused(argument, "/bin/sh", "-e", argument)

    def test_sourced_files(self):
        for line in SOURCING:
            with self.subTest(line):
                path, library = sourcing(line)
                self.assert_taken(path)
                library.chmod(0o646)
                self.assert_refused(library, path)

    def test_no_unclear_path_passes_in_silence(self):
        for line in UNCLEAR:
            with self.subTest(line):
                status, said = check(sourcing(line)[0])
                self.assertEqual(status, 0, said)
                self.assertIn("cannot check", said)

    def test_a_sourced_file_may_be_missing_if_only_root_could_add_it(self):
        self.assert_taken(script("# . /tmp/a\nfind . /tmp\n[ ! -e /etc/none ] || . /etc/none"))
        missing = open_directory(0o1777) / "site.sh"
        self.assert_refused(missing, script(f"[ ! -e {missing} ] || . {missing}"))

    def test_a_path_that_cannot_be_worked_out_is_a_warning(self):
        path = script('. "$(echo /dev/null)"')
        collectd = self.start(config(ALWAYS, action("a", 'On "always"', f'Exec "{path}"')))
        collectd.wait_line('action "a" .*: done$')
        self.assertEqual(len(collectd.lines("cannot check who can change all that is sourced")), 1)
        self.assertIn(str(path), "".join(findings("warning")))

    def test_a_later_change_stops_the_run_and_doctor_names_it(self):
        path, library = sourcing('. "${0%/*}/lib.sh"\ntouch "$0.ran"')
        collectd = self.start(config(ON_CUE, action("a", 'On "cue"', f'Exec "{path}"')))
        self.assertEqual(findings("fault") + findings("warning"), [])
        let_alice_write(library)
        self.cue()
        collectd.wait_line(rf'action "a" .*: failed \(others can write {library} .*with an ACL')
        self.assertFalse(path.with_suffix(".ran").exists())
        self.assertIn(str(library), "".join(findings("fault")))
