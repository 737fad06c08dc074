"""Every command, flag, script, option and value of the release, before and after an upgrade."""

import json
import os
import re
import shutil
from pathlib import Path

from lib import release, slotmem
from lib.collectd import Collectd
from lib.condor import CONFIG_DIR, DROP_IN
from lib.system import alive, read, run, wait_for
from pool import interface
from pool.gatecase import GateCase
from pool.test_upgrade import follower

LONG = True
SLOW = True

SCRIPTS = Path("/usr/libexec/slotmem")
# CHANGELOG.md has the step for each of these.
REMOVED_WORDS = re.compile(r" \[(--claim-only|GLOBAL_JOB_ID)\]")
REMOVED_FILES = {"common.sh", "share.sh", "55-slotmem-grant.conf", "grow"}
REMOVED_COMMANDS = {"grow"}
# These change the machine or never end, and have tests of their own.
NOT_RUN = {"setup", "learn"}
LEFT_OUT = re.compile(r" \[(--watch|--evict)\]")


class Names(GateCase):
    DROP_IN = False
    # What to put for each word in capitals of a usage line. There is no such job to stop.
    WORDS = {"MIB": "500", "N": "2", "REASON": "new DIMMs", "DURATION": "2h", "TIME": "90s",
             "OWNER": "b*", "PROGRAM": "/bin/true", "NAME": "alice", "PID": "1",
             "PERCENT%": "0%", "HOST": "127.0.0.1", "DATE": "2026-01-01", "SIZE": "4G",
             "FILE": "/dev/null", "SLOT": "slot1_9", "JOB": "9.0"}
    # The same for each config option. On and OnThreshold exclude each other.
    ARGUMENTS = {
        "Reserve": '"5%"', "SmallestRequest": '"1G"', "RunDir": '"/run/elsewhere"',
        "StateDir": '"/var/lib/elsewhere"', "Above": '"slot_ratio-used" 1.0',
        "Below": '"node_bytes-headroom" "200M"', "For": "30", "ClearFor": '"5m"', "DryRun": "true",
        "MaxPerHour": "10", "ExemptOwner": '"ops*" "bob"', "ExemptSlot": '"slot2*"', "On": '"a"',
        "OnThreshold": '"slot_ratio-used"', "Exec": '"/bin/true" "-x" 1', "Timeout": "9",
        "ExecOnClear": '"/bin/true"', "After": '"first" "1m"', "Repeat": '"1h"',
        "OneAtATime": "true", "Cooldown": '"30m"'}

    def setUp(self):
        release.require()
        release.install_released()
        self.addCleanup(release.upgrade)
        self.copy_drop_in()
        super().setUp()

    def copy_drop_in(self):
        shutil.copy(DROP_IN, CONFIG_DIR)
        run("condor_reconfig")
        self.wait_ad("SlotmemState =!= undefined")

    def outcomes(self, usages, job=None, prefix="", **options):
        """The exit status of each way to write each usage, with the keys of its JSON."""
        real = {"SLOT": job.slot(), "JOB": job.id} if job else {}
        found = {}
        for spelling in (each for usage in usages for each in interface.spellings(usage)):
            words = self.WORDS if spelling[1:2] in (["vacate"], ["requeue"]) else self.WORDS | real
            name, *arguments = (words[word] if word.isupper() else word for word in spelling)
            # It follows for as long as anybody reads.
            reader = "head -n 1" if "--follow" in arguments else "cat"
            done = run("bash", "-c", f'"$@" | {reader}; exit $PIPESTATUS', "-", prefix + name,
                       *arguments, check=False, **options)
            status = 0 if reader != "cat" and done.stdout else done.returncode
            found[" ".join(spelling)] = status
            if "--json" in arguments and done.stdout:
                self.assertEqual(json.loads(done.stdout)["format"], 1)
            if arguments[:1] == ["pause"]:
                run("slotmem", "resume")
            if "drain" in spelling[:2] and status == 0:
                self.assertRegex(self.pool.drain_reason(), "^slotmem: ")
                run(SCRIPTS / "undrain")
                self.assertIsNone(self.pool.drain_reason())
        return found

    def upgrade(self):
        release.upgrade()
        self.collectd.stop()
        slotmem.forget()
        self.start()
        cron_job, _ = follower()
        self.copy_drop_in()
        # The release's cron job closes the gate as it goes, until the next one has printed.
        wait_for(lambda: not alive(cron_job), "the release's cron job to end")
        self.wait_ad(f'SlotmemUpdated > {self.ask("time()")}')
        self.wait_ad("SlotmemHealthy", direct=False)
        self.collectd.stop()
        slotmem.forget()
        self.start()

    def test_every_command_and_flag_ends_as_it_did(self):
        self.start()
        job = self.running("touch 10")
        self.wait_identified(job)
        usages = [LEFT_OUT.sub("", REMOVED_WORDS.sub("", usage))
                  for usage in interface.command_usages(run("slotmem", "help").stdout)
                  if usage.split()[1] not in NOT_RUN | REMOVED_COMMANDS]
        usages += ["slotmem --version|--help|-h|help", "slotmem status --help|-h"]
        old = self.outcomes(usages, job)
        old = {spelling: status for spelling, status in old.items() if status != 2}
        self.assertGreater(len(old), 150)
        self.upgrade()
        self.wait_identified(job)
        new = self.outcomes(usages, job)
        self.maxDiff = None
        self.assertEqual({spelling: (status, new[spelling]) for spelling, status in old.items()
                          if new[spelling] != status}, {})
        self.assert_untouched(job)

    def test_every_script_ends_as_it_did(self):
        self.start()
        usages = [usage for path in sorted(SCRIPTS.iterdir())
                  if os.access(path, os.X_OK) and path.name not in REMOVED_FILES
                  for usage in interface.script_usages(path) or [path.name]]
        gone = {**os.environ, "SLOTMEM_SLOT": "slot1_9", "SLOTMEM_GLOBAL_JOB_ID": "elsewhere#9.0#9"}

        def outcomes():
            return [self.outcomes(usages, prefix=f"{SCRIPTS}/", env=environment)
                    for environment in (os.environ, gone)]
        old = outcomes()
        self.assertEqual((old[0]["drain"], old[0]["close"], old[1]["vacate"]), (0, 0, 77))
        self.upgrade()
        self.maxDiff = None
        self.assertEqual(outcomes(), old)

    def offered(self, alerts="", actions=""):
        """What the plugins say that they expected in place of a wrong word."""
        _, said = Collectd(slotmem.config(alerts, actions)).check()
        return re.search(r"(?:: expected|expects one of) (.*?)(?:, not .*)?$", said, re.M)[1]

    def options(self, **config):
        names = re.split(r", | or ", self.offered(**config))
        return [f"{name} {self.ARGUMENTS[name]}" for name in names if not name.startswith("<")]

    def every_option(self):
        action = self.options(actions=slotmem.action("a", "Wrong 1"))
        return "LoadPlugin threshold\n" + slotmem.plugin(
            "slotmem", *self.options(alerts="Wrong 1"),
            slotmem.alert("a", *self.options(alerts=slotmem.alert("a", "Wrong 1")))
        ) + slotmem.plugin(
            "notify_slotmem", *self.options(actions="Wrong 1"),
            slotmem.action("first", 'On "a"', 'Exec "/bin/true"'),
            *(slotmem.action(other, *(line for line in action if line.split()[0] != other))
              for other in ("On", "OnThreshold")))

    def every_value(self, types):
        """Alerts on each value, also on those that a node without cgroups never has."""
        names = []
        for kind in types:
            if re.match(r"(slot|node)_(?!owner)", kind):
                first, *rest = self.offered(slotmem.alert("a", f'Above "{kind}-x" 0')).split(", ")
                names += [first, *(kind + name for name in rest)]
        self.assertGreater(len(names), 30)
        return slotmem.config("".join(
            slotmem.alert(f"a{at}", *(f'Above "{name}" 0' for name in names[at:at + 8]))
            for at in range(0, len(names), 8)))

    def test_every_option_value_name_type_and_policy_is_still_accepted(self):
        def types():
            return {words[0]: words[1:] for words in map(str.split, read(
                "/usr/share/collectd/types.db.d/slotmem.db").splitlines()) if words[0] != "#"}
        old_types = types()
        configs = [self.every_option(), self.every_value(old_types),
                   *map(read, Path("/usr/share/slotmem/collectd").glob("*.conf"))]
        for install in release.install_released, release.upgrade:
            install()
            for config in configs:
                status, said = Collectd(config).check()
                self.assertEqual(status, 0, config + said)
        self.assertLessEqual(old_types.items(), types().items())
        lost = release.files(release.RELEASED) - release.files(release.CURRENT)
        self.assertEqual({path.name for path in lost}, REMOVED_FILES)
