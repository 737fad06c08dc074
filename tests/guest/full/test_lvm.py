"""Jobs whose scratch directory is a logical volume that only their starter's namespace has."""

import os
import signal
from pathlib import Path

from lib import slotmem
from lib.system import alive, read, run

from ..node import NO_CGROUP, starter_of, wait_gone
from .case import KindTest

DISK = "request_disk = 32M"


class Lvm(KindTest):
    SETTINGS = """
        STARTD_ENFORCE_DISK_LIMITS = true
        LVM_VOLUME_GROUP_NAME = scratch
        LVM_USE_THIN_PROVISIONING = false
        LVM_HIDE_MOUNT = true
    """

    @classmethod
    def setUpClass(cls):
        run("modprobe", "--all", "loop", "dm-mod")
        # The guest has no udev.
        Path("/etc/lvm/lvmlocal.conf").write_text(
            "activation { udev_sync = 0 udev_rules = 0 monitoring = 0 }\n"
            "devices { obtain_device_list_from_udev = 0 }\n")
        run("truncate", "--size=1G", "/srv/volumes.img")
        device = run("losetup", "--find", "--show", "/srv/volumes.img").stdout.strip()
        run("vgcreate", "scratch", device)
        super().setUpClass()

    def running(self, steps):
        job = self.ready(self.pool.submit(steps, 128, extra=DISK))
        self.assertIn("/dev/mapper/scratch-", read(f"/proc/{job.pid}/mountinfo"))
        self.assertNotIn("/dev/mapper/scratch-", read("/proc/self/mountinfo"))
        return job

    def test_with_cgroups(self):
        self.start_collectd()
        job = self.running("detach touch 30 hold -- touch 40 cache file 10 report @ready wait @end")
        self.expect_slot(job, used=70, limit=128)
        self.assert_ends_cleanly(job, 70)

    def test_without_cgroups_a_detached_process_is_billed_and_then_leftover(self):
        self.configure(NO_CGROUP)
        job = self.running("detach touch 30 report @left hold -- "
                           "touch 40 tmpfs /dev/shm/file 10 report @ready wait @end")
        left = job.mailbox.wait("left").pid
        self.start_collectd()
        self.expect_slot(job, used=80)
        starter = starter_of(job.pid)
        job.mailbox.send("end")
        wait_gone(starter)
        self.expect("node/owner_leftover_bytes-alice", 40)

        self.assertRegex(run("slotmem", "reap", "--dry-run").stdout, "would free .*processes: 1,")

        # The volume's mount point goes with its job, and so does the proof for a new collectd.
        self.collectd.stop(signal.SIGTERM)
        slotmem.forget()
        self.start_collectd()
        self.expect("node/node_bytes-suspect", 30)
        run("slotmem", "reap")
        self.assertTrue(alive(left))
        os.kill(left, signal.SIGKILL)
        wait_gone(left)
