"""`Lend`, on a node whose jobs have no limit: who is lent to, and what says why not."""

import json

from lib import memory, slotmem
from lib.policies import policy
from lib.slotmem import plugin
from lib.system import run, wait_for
from pool.elasticcase import ElasticCase
from pool.test_doctor import findings

HTCONDOR = "25"
LENDS = "to jobs that have no limit"


def site(*lines):
    return plugin("slotmem") + plugin("notify_slotmem", *lines)


class Lending(ElasticCase):
    def wait_lending(self, pattern):
        """The log, the JSON and the text must all say it, also to a user who is not root."""
        def said():
            self.assertRegex(text := slotmem.status("alice")["lending"] or "", f"^{pattern}")
            self.assertEqual(slotmem.status()["lending"], text)
            self.assertIn(f"\nLends  {text}\n", run("slotmem", "status").stdout)
            self.assertTrue(self.collectd.lines("lending: ")[-1].endswith(f"lending: {text}"))
            self.assertIn(f"loans: The node lends {text}.", findings("ok"))
            return True
        self.collectd.wait_line(f"lending: {pattern}")
        wait_for(said, f"lending to be {pattern}", every=0.3)

    def over(self, owner="alice"):
        """A job that is 72 MiB over its slot, and that collectd has seen so."""
        job = self.running("touch 200", 128, owner)
        self.wait_identified(job)
        self.wait_used(job, 200)
        self.collectd.wait_samples(4)
        return job

    def loans(self, outcome="done"):
        decisions = json.loads(run("slotmem", "history", "--json").stdout)["decisions"]
        return [(each["job"], each["owner"]) for each in decisions
                if (each["action"], each["outcome"]) == ("lend", outcome)]

    def wait_borrowed(self, mib):
        later = (f'SlotmemUpdated > {self.node("time()")} && SlotmemBorrowed == {mib} && '
                 f"(SlotmemLent ?: 0) == {mib}")
        wait_for(lambda: self.node(later) == "true", f"{mib} MiB to be borrowed", every=0.3)

    def assert_lent_to(self, job, owner="alice"):
        self.wait_counter("actions_done-lend", 1)
        self.wait_borrowed(128)
        self.assertEqual(self.loans(), [(job.id, owner)])
        self.assertEqual(run("slotmem", "vacate", "--unless-lent", job.id, check=False).returncode,
                         75)
        self.assert_untouched(job)

    def assert_nothing_lent(self):
        self.wait_borrowed(0)
        self.assertEqual(self.loans(), [])

    def test_it_needs_no_action_and_no_policy(self):
        self.start(site("Lend true"))
        self.wait_lending(LENDS)
        self.running("touch 110", 128, "bob")
        self.assert_lent_to(self.over())
        self.assertEqual(slotmem.status()["actions"], "live")
        self.assertEqual((findings(), self.complaints()), ([], []))

    def test_a_dry_run_only_says_whom_it_would_lend_to(self):
        job = self.running("touch 200", 128)
        for text in (policy("elastic", live=False), policy("elastic") + site("DryRun true"),
                     site("DryRun true", "Lend true")):
            self.start(text)
            self.wait_lending("nothing, as it is a dry run")
            self.wait_counter("actions_dry_run-lend", 1)
            self.assert_nothing_lent()
            self.assertEqual(self.loans("dry run"), [(job.id, "alice")])
            self.assertEqual(slotmem.status()["actions"], "dry run")
            self.collectd.stop()
            slotmem.forget()

    def test_a_pause_holds_back_new_loans_and_leaves_those_under_way(self):
        run("slotmem", "pause")
        self.start(policy("elastic"))
        self.wait_lending("nothing, as .*pause")
        job = self.over()
        self.assert_nothing_lent()
        self.assertEqual(self.loans("put off"), [(job.id, "alice")])
        run("slotmem", "resume")
        self.wait_lending(LENDS)
        self.assert_lent_to(job)
        run("slotmem", "pause")
        self.wait_lending("nothing, as .*pause")
        self.over("bob")
        self.assert_lent_to(job)

    def test_an_exempt_owner_or_slot_is_lent_nothing(self):
        self.start(policy("elastic") + site('ExemptOwner "b*"'))
        exempt, job = self.over("bob"), self.over()
        self.assert_lent_to(job)
        self.assertEqual(self.loans("refused"), [(exempt.id, "bob")])
        self.collectd.stop()
        slotmem.forget()
        self.start(policy("elastic") + site(f'ExemptSlot "{job.slot()}"'))
        self.assert_lent_to(exempt, "bob")

    def test_nothing_is_lent_until_there_is_headroom(self):
        memory.stage(900)
        self.start(plugin("slotmem", 'Reserve "1000M"') + site("Lend true"))
        self.wait_lending("nothing, as no more than Reserve")
        job = self.over()
        self.assert_nothing_lent()
        memory.stage()
        self.wait_lending(LENDS)
        self.assert_lent_to(job)

    def test_a_site_turns_it_off_from_a_file_that_comes_earlier_or_later(self):
        job = self.running("touch 200", 128)
        for text in site("Lend false") + policy("elastic"), policy("elastic") + site("Lend false"):
            self.start(text)
            self.wait_used(job, 200)
            self.collectd.wait_samples(4)
            self.assert_nothing_lent()
            self.collectd.wait_line('"Lend" of policy elastic gives way to the site\'s own')
            self.assertEqual(slotmem.status()["lending"], "nothing, as Lend is off")
            self.collectd.stop()
