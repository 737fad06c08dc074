"""Jobs in the docker universe, which are neither the starter's descendants nor in its cgroups."""

import json
import signal
from pathlib import Path

from lib.condor import MAILBOXES
from lib.slotmem import VACATE, action, alert, config
from lib.system import read, run, wait_for

from ..elastic_node import scores
from ..node import CGROUP, NO_CGROUP, cgroup_of, journal_line, named
from .case import KindTest, image_tree

DOCKER = """
universe = docker
docker_image = memload:latest
docker_network_type = none
requirements = NumJobStarts == 0
"""


class Docker(KindTest):
    DROP_INS = "elastic"
    # After an OOM kill in a container, the starter of HTCondor 23.9 stays until the startd ends it.
    SETTINGS = f"""
        MachineMaxVacateTime = 20
        KILLING_TIMEOUT = 10
        DOCKER_PERFORM_TEST = false
        DOCKER_TRUST_LOCAL_IMAGES = true
        DOCKER_VOLUMES = MAIL
        DOCKER_VOLUME_DIR_MAIL = {MAILBOXES}
        DOCKER_MOUNT_VOLUMES = MAIL
    """

    @classmethod
    def setUpClass(cls):
        # The guest has no network, and its v1 kernel has no modules.
        Path("/etc/docker/daemon.json").write_text(json.dumps({
            "bridge": "none", "iptables": False, "ip6tables": False,
            "storage-driver": "overlay2" if CGROUP == "v2" else "vfs"}))
        run("usermod", "--append", "--groups", "docker", "condor")
        run("systemctl", "start", "docker")
        run("sh", "-c", 'tar -cC "$0" . | docker import - memload:latest', image_tree())
        super().setUpClass()

    def test_a_job_is_measured_through_a_session_and_a_restart_of_collectd(self):
        self.start_collectd()
        job = self.started(self.pool.submit(
            "detach touch 20 report @left hold -- touch 30 tmpfs /dev/shm/file 20 cache file 40 "
            "report @ready wait @end", 256, extra=DOCKER))
        self.expect_slot(job, used=70, shared=20, allocated=256, limit=256)
        self.ssh(job, "touch 60 report @session wait @logout")
        self.started(job, "session")
        self.expect_about(job, "used", 130)
        self.collectd.stop(signal.SIGTERM)
        self.start_collectd()
        self.expect_about(job, "used", 130)
        job.mailbox.send("logout")
        self.expect_about(job, "used", 70)
        self.assert_ends_cleanly(job, 130)

    def test_a_job_is_lent_nothing_and_stays_behind_a_borrower(self):
        self.lend()
        job = self.started(self.pool.submit(
            "name contained touch 100 report @ready wait @go leak 600 40", 128, extra=DOCKER))
        pid, = named("contained")
        self.assertLess(max(scores(pid)), 50)
        self.expect_slot(job, used=100, limit=128)
        self.collectd.wait_samples(2)
        self.assertEqual(read(cgroup_of(pid) / "memory.high"), "max\n")
        job.mailbox.send("go")
        self.assertEqual(journal_line(job)["ended"], "oom")
        self.assertEqual(self.collectd.lines('action "lend"'), [])

    def test_without_htcondors_cgroups_one_job_is_vacated_and_another_dies_at_its_limit(self):
        self.configure(NO_CGROUP)
        self.start_collectd(config(alert("large", 'Above "slot_bytes-used" "150M"'),
                                   action("vacate", 'On "large"', f'Exec "{VACATE}"')))
        killed = self.pool.submit("touch 20 report @ready wait @go touch 600", 128, extra=DOCKER)
        large = self.pool.submit("name large touch 40 report @ready wait @go touch 140 hold", 256,
                                 "bob", DOCKER)
        self.expect_slot(self.started(killed), used=20, limit=128)
        self.expect_slot(self.started(large), used=40, limit=256)
        large.mailbox.send("go")
        self.collectd.wait_line(f'action "vacate" for job {large.id} of bob .+: done$')
        wait_for(lambda: "evicted" in large.events() and not named("large"), "the eviction")
        self.expect_slot(killed, used=20)
        killed.mailbox.send("go")
        self.assertEqual(journal_line(killed)["ended"], "oom")
        self.assertEqual(max(self.known("node/node_processes-leftover")), 0)
