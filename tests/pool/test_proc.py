"""What /proc can do to a reader: odd names, reused PIDs and forbidden reads."""

import subprocess
from pathlib import Path

from lib import prometheus, slotmem
from lib.collectd import Collectd
from lib.condor import MEMLOAD, Mailbox
from lib.system import MIB, alive, as_user, wait_for
from pool.case import PoolCase, kill, stopped
from pool.sharedcase import INTERVAL, SharedCase, outlast_settling

HTCONDOR = "23"

ODD_NAMES = [b"a) S 1 (b", b"two\nlines", b"q\"u\\o'te", "caf\u00e9\u20ac".encode()[:-1],
             b"../\x1b[31m", b"", b"rest", b"two\tlines", b"\xff\xfe", b"a,b{c}=%s%n"]


class Processes(SharedCase):
    def stage(self):
        self.odd = [self.pool.submit_script("".join(
            f"memload name-hex '{name.hex()}' touch 12 report @ready hold &\n"
            for name in names) + "wait") for names in (ODD_NAMES[:5], ODD_NAMES[5:],
                                                       [b"two\nlines", b"two\tlines"] * 2 + [b"x"])]
        self.forked = self.pool.submit("touch 60 fork 1 report @ready hold")
        # These two hold nothing before and after their tests.
        self.brief = self.pool.submit("report @ready wait @go programs 1000 0 0 report @done hold")
        self.reused = self.pool.submit_script(
            "memload report @ready wait @go touch 40 hold; exec memload hold", owner="bob")
        self.odd_slots = self.ready(*self.odd)
        self.ready(self.forked, self.brief, self.reused)
        self.forked.mailbox.wait(count=2)
        for job in self.odd:
            job.mailbox.wait(count=5)

    def test_odd_names_are_counted_and_the_scrape_parses(self):
        collectd = self.start(slotmem.config() + prometheus.CONFIG, interval=INTERVAL)
        for slot in self.odd_slots:
            self.wait_mib(f"{slot}/slot_bytes-used", 60)
        collectd.wait_samples(5)
        samples = prometheus.scrape()
        for slot in self.odd_slots:
            self.assert_mib(sum(value for metric, labels, value in samples
                                if metric == "collectd_slotmem_process_bytes"
                                and labels["slotmem"] == slot), 60)
        self.assertEqual(self.complaints(), [])
        self.assertEqual([len(slot["processes"]) for slot in slotmem.status()["slots"]
                          if slot["slot"] in self.odd_slots], [6] * 3)
        text = subprocess.check_output(["slotmem", "status", "--processes"]).decode("utf-8")
        self.assertTrue(text.replace("\n", "").isprintable(), text)
        self.assertNotIn("two\nlines", text)

    def test_a_process_that_ends_while_it_is_read_is_no_error(self):
        self.start(interval=0.05)
        self.brief.mailbox.send("go")
        self.brief.mailbox.wait("done")
        self.collectd.wait_samples(2)
        self.assertEqual([line for line in self.complaints() if "samples take" not in line], [])

    def test_a_reused_pid_is_another_process(self):
        last_pid = Path("/proc/sys/kernel/ns_last_pid")
        if not last_pid.exists():
            self.skipTest("this kernel cannot be told which PID to give out")
        collectd, job = self.start(interval=INTERVAL), self.reused
        pid, slot = job.mailbox.wait().pid, job.slot()
        job.mailbox.send("go")
        self.wait_used(job, 40)
        mailbox = Mailbox()

        def take_pid():
            last_pid.write_text(str(pid - 1))
            login = subprocess.Popen([MEMLOAD, *mailbox.expand("wait @go touch 80 report @ready "
                                                               "hold").split()], **as_user("bob"))
            self.addCleanup(login.wait)
            self.addCleanup(login.kill)
            if login.pid != pid:
                login.kill()
            return login.pid == pid

        with stopped(collectd.process.pid):
            kill(pid)
            wait_for(take_pid, f"PID {pid}")
            mailbox.send("go")
            mailbox.wait()
        self.wait_used(job, 0)
        self.assert_mib(self.highest(f"{slot}/slot_bytes-used"), 40)
        starter = job.starter()
        job.remove()
        wait_for(lambda: not alive(starter), "the job to end")
        outlast_settling(collectd)
        self.assertEqual(self.highest("node/node_bytes-leftover"), 0)

    def start_under(self, *wrapper):
        collectd = Collectd(interval=INTERVAL, wrapper=wrapper)
        collectd.folder.chmod(0o777)
        (collectd.folder / "log").touch()
        (collectd.folder / "log").chmod(0o666)
        self.launch(collectd).wait_samples(6)

    def test_without_capabilities_one_message_names_them_and_nothing_reads_zero(self):
        slot = self.forked.slot()
        self.start_under("setpriv", "--bounding-set=-all", "--inh-caps=-all")
        self.assertEqual(len(self.collectd.lines("CAP_SYS_PTRACE")), 1)
        self.assertGreater(self.highest("node/node_processes-unreadable"), 0)
        for name, mib in (f"{slot}/slot_bytes-used", 60), ("node/node_bytes-jobs_used", 240):
            self.assertEqual([size for size in self.known(name)
                              if abs(size / MIB - mib) > mib / 15], [])

    def test_under_hidepid_one_message_names_it_and_nothing_reads_zero(self):
        self.start_under("unshare", "--mount", "sh", "-ec",
                         'mount -t proc -o hidepid=2 proc /proc; exec "$@"', "sh",
                         "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
        self.assertEqual(len(self.collectd.lines("hidepid")), 1)
        for name in "node_bytes-jobs_used", "node_bytes-leftover", "node_ratio-zombie_pressure":
            self.assertEqual(self.known(f"node/{name}"), [], name)


class ManyNames(PoolCase):
    LONG = True

    def test_10000_program_names_make_a_bounded_number_of_series(self):
        collectd = self.start(interval=0.2)
        # 240 of them are large and slow enough to be among the largest in a sample.
        job = self.pool.submit_script("memload fork 3 programs 60 5 0.3 report @ready hold &"
                                      "memload programs 9760 0 0 report @ready hold")
        job.mailbox.wait(count=5, deadline=300)
        programs = [name for name in collectd.names_ever() if "/process_bytes-" in name]
        self.assertIn(len(programs), range(2, 100))
        self.assertEqual(self.complaints(), [], "a process that ends while it is read is no error")
