"""The actions as an admin types them: by job id or slot, and with no script."""

import json
import os
import re
from pathlib import Path

from lib import elastic, slotmem
from lib.condor import CONFIG_DIR, DROP_IN, MEMLOAD, Mailbox
from lib.system import alive, run, wait_for
from pool.case import PoolCase
from pool.elasticcase import ElasticCase
from pool.staging import full, small_disk

HTCONDOR = "23"


def typed(*words, **variables):
    done = run("slotmem", *words, check=False, env={**os.environ, **variables})
    return done.returncode, done.stdout + done.stderr


class TypedCase(PoolCase):
    DROP_IN = True

    def assert_outcome(self, outcome, status, message):
        self.assertEqual(outcome[0], status, outcome[1])
        self.assertRegex(outcome[1], message)


class Typed(TypedCase):
    def test_vacate_takes_a_job_id_or_a_slot_but_no_cluster_with_collectd_stopped(self):
        first, second, third = (self.running("touch 10") for _ in range(3))
        cluster = first.id.partition(".")[0]
        self.assert_outcome(typed("vacate", cluster), 2, f"names a cluster.*{first.slot()} ")
        self.assert_outcome(typed("vacate", "999.0"), 77, 'no running job .* "999.0"')
        self.assert_outcome(typed("vacate", first.id, SLOTMEM_FORECAST="1"), 77, "forecast")
        for words in [], [""], [first.slot(), first.ad()["GlobalJobId"]]:
            self.assertEqual(typed("vacate", *words)[0], 2, words)
        self.assert_untouched(first)
        self.assert_outcome(typed("vacate", first.id), 0, f"^vacated job {first.id} of alice.*$")
        self.wait_evicted(first)
        self.assert_untouched(second)
        self.assert_outcome(typed("vacate", second.slot(), "--grace=5"), 0, f"job {second.id} ")
        self.wait_evicted(second)
        self.assert_untouched(third)

    def test_drain_undrain_and_gate_open(self):
        self.start()
        job = self.running("touch 10")
        self.assert_outcome(typed("drain"), 0, "^draining, for slotmem: by hand$")
        self.assertEqual(self.pool.drain_reason(), "slotmem: by hand")
        self.assertEqual(json.loads(typed("drain", "--json")[1])["output"],
                         ["slotmem is draining this node already"])
        self.assert_outcome(typed("undrain"), 0, "^the drain is cancelled$")
        self.assertIsNone(self.pool.drain_reason())
        self.assert_outcome(typed("gate", "close"), 0, "^the gate is closed")
        self.assert_outcome(typed("gate", "open"), 0, "^the gate is open$")
        self.assertEqual(typed("drain", SLOTMEM_REASON='a "b"\n$c')[0], 0)
        self.assertEqual(self.pool.drain_reason(), "slotmem: a _b___c")
        self.assert_outcome(typed("drain", "--evict", SLOTMEM_FORECAST="1"), 77, "forecast")
        self.assert_untouched(job)
        self.assertEqual(typed("drain", "--evict", SLOTMEM_REASON="now")[0], 0)
        self.assertEqual(self.pool.drain_reason(), "slotmem: now")

    def test_the_callers_condor_config_is_honoured(self):
        config = Mailbox().path / "condor_config"
        config.write_text("EXECUTE = /none\nSTARTD_ADDRESS_FILE = /none/address\n")
        self.assert_outcome(typed("drain", CONDOR_CONFIG=str(config)), 75, "/none/address")
        self.assertIsNone(self.pool.drain_reason())


class TypedOnAFullDisk(TypedCase):
    LONG = True

    def test_vacate_works_with_the_run_directory_full(self):
        with small_disk(slotmem.RUNTIME):
            self.start()
            with full(slotmem.RUNTIME):
                job = self.running("touch 10")
                self.wait_identified(job)
                self.assertEqual(typed("vacate", job.ad()["GlobalJobId"])[0], 0)
                self.wait_evicted(job)
            self.collectd.stop()


class TwoSchedds(PoolCase):
    LONG = True
    SPOOL = Path("/var/lib/condor/second")
    CONFIG = f"""
        SECOND = $(SCHEDD)
        SECOND_ARGS = -local-name SECOND
        SECOND.SCHEDD_NAME = second@here
        SECOND.SPOOL = {SPOOL}
        SECOND.SCHEDD_LOG = $(LOG)/SecondLog
        SECOND.SCHEDD_ADDRESS_FILE = {SPOOL}/address
        SECOND.SCHEDD_DAEMON_AD_FILE = {SPOOL}/ad
        DAEMON_LIST = $(DAEMON_LIST) SECOND
        DC_DAEMON_LIST = + SECOND
    """

    @classmethod
    def setUpClass(cls):
        run("install", "-d", "-o", "condor", "-g", "condor", cls.SPOOL)
        run("find", "/var/spool/condor", "-name", "job_queue.log*", "-delete")
        super().setUpClass()

    def test_a_job_id_that_two_schedds_use_names_the_choices(self):
        first = self.running("touch 10")
        other = Mailbox()
        self.addCleanup(run, "condor_rm", "-name", "second@here", "-all", check=False)
        wait_for(lambda: run("condor_q", "-name", "second@here"), "the second schedd", every=0.5)
        job_id = run("condor_submit", "-terse", "-name", "second@here", user="alice", input=f"""
            executable = {MEMLOAD}
            arguments = {other.expand("report @ready hold")}
            request_disk = 1M
            queue
        """).stdout.split()[0]
        self.assertEqual(job_id, first.id)
        pid = other.wait().pid
        choices = [ad["GlobalJobId"] for ad in self.pool.slot_ads() if ad.get("JobId") == job_id]
        status, said = typed("vacate", job_id)
        self.assertEqual((status, [choice in said for choice in choices]), (2, [True, True]), said)
        self.assertTrue(alive(pid))
        self.assertEqual(typed("vacate", next(c for c in choices if c.startswith("second")))[0], 0)
        self.assertFalse(alive(pid))
        self.assert_untouched(first)


class Requeue(ElasticCase):
    LONG = True

    def test_requeue_takes_a_job_id(self):
        self.start()
        job, neighbour = self.running("touch 150"), self.running("touch 10")
        self.wait_identified(job)
        self.wait_used(job, 150)
        self.assertEqual(typed("requeue", job.id.partition(".")[0])[0], 2)
        status, said = typed("requeue", job.id)
        self.assertEqual(status, 0, said)
        self.assertIn("slotmem: the job used", elastic.wait_held(job))
        self.assert_untouched(neighbour)


class Doctor(PoolCase):
    LONG = True
    DROP_IN = "copy"  # So that a file of the site can be read after it.

    def test_doctor_knows_every_setting_that_the_drop_in_extends(self):
        names = {name for name in re.findall(r"(?m)^ *([A-Z_]+) = ", DROP_IN.read_text())
                 if "SLOTMEM" not in name}
        self.assertIn("START", names)
        later = CONFIG_DIR / "99-site.conf"
        later.write_text("".join(f"{name} = 0\n" for name in names))
        self.addCleanup(later.unlink)
        run("condor_reconfig")

        def lost():
            return set(re.findall(r"(\w+) has lost slotmem's part", typed("doctor", "--json")[1]))
        wait_for(lambda: lost() == names, f"doctor to name {names}", every=1)
