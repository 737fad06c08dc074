"""HTCondor's own evaluation of the settings that 50-slotmem.conf extends. No daemon runs."""

import tempfile

from lib.case import LoggedCase
from lib.condor import CONFIG_DIR, Daemons
from lib.system import run

# These are all that an open node has, and the first is what it has until the cron job has run.
OPEN_NODES = ("", "SlotmemDraining = false\nSlotmemHealthy = true\nSlotmemStop = false\n"
                  "SlotmemFitsOffer = undefined\nSlotmemFitsRoom = undefined\n")
ODD = ("true", "FALSE", "undefined", "error", "1", "0", "0.5", '"yes"', "MY.Unset > 1",
       "false || true", "true ? false : true", "MY.Unset ?: true", "72 * 3600")
PASSED_THROUGH = ("PREEMPT", "WANT_SUSPEND", "WANT_HOLD", "WANT_HOLD_SUBCODE", "WANT_HOLD_REASON",
                  "KILL", "MAXJOBRETIREMENTTIME")


def settings(site, *names):
    Daemons.configure(site, drop_in=True)
    return run("condor_config_val", "-subsystem", "startd", *names).stdout.splitlines()


def evaluate(ad, *expressions):
    with tempfile.NamedTemporaryFile("w") as file:
        print(f'MyType = "Machine"\nName = "slot1"\nMemory = 512\n{ad}', file=file, flush=True)
        return run("condor_status", "-ads", file.name, "-af:tV",
                   *expressions).stdout.rstrip("\n").split("\t")


def is_true(expression):
    return f"ifThenElse({expression}, true, false) =?= true"


class DropIn(LoggedCase):
    def logs(self):
        return (CONFIG_DIR / "40-test.conf").read_text()

    def test_on_an_open_node_each_setting_is_what_the_site_made_it_however_odd(self):
        for value in ODD:
            names = ("START", *PASSED_THROUGH)
            start, *others = settings("".join(f"{name} = {value}\n" for name in names), *names)
            plain_start, plain = evaluate("", is_true(value), value)
            for node in OPEN_NODES:
                with self.subTest(value=value, node=node):
                    self.assertEqual(evaluate(node, is_true(start), *others),
                                     [plain_start, *[plain] * len(PASSED_THROUGH)])

    def test_a_site_that_sets_nothing_keeps_htcondors_defaults(self):
        self.assertEqual(evaluate("", *settings("", "START", *PASSED_THROUGH)),
                         ["true", "false", "false", "false", "undefined", "undefined", "false",
                          "0"])

    def test_admission_by_size_can_be_turned_off_and_the_gate_cannot(self):
        for site, wanted in ("", "false"), ("SLOTMEM_ADMIT_BY_SIZE = false", "true"):
            start, = settings(site, "START")
            self.assertEqual(evaluate("SlotmemFitsRoom = false", start), [wanted])
            self.assertEqual(evaluate("SlotmemHealthy = false", start), ["false"])
