"""Jobs that HTCondor starts in Apptainer, from a SIF image, with no setuid helper."""

from pathlib import Path

from lib.condor import MAILBOXES
from lib.system import run

from ..elastic_node import wait_first_in_line
from ..node import NO_CGROUP, named
from .case import KindTest, image_tree

BIN = Path("/opt/apptainer/bin")
IMAGE = "/srv/memload.sif"

# Each starter reads these anew.
APPTAINER = f"""
SINGULARITY = {BIN}/apptainer
SINGULARITY_JOB = TARGET.SingularityImage =!= undefined
SINGULARITY_BIND_EXPR = "{MAILBOXES}"
"""


class Apptainer(KindTest):
    DROP_INS = "elastic"

    @classmethod
    def setUpClass(cls):
        run("modprobe", "--all", "fuse", "overlay")
        Path("/dev/fuse").chmod(0o666)
        for helper in "mksquashfs", "unsquashfs", "squashfuse_ll", "fuse-overlayfs":
            Path("/usr/bin", helper).symlink_to(BIN / helper)
        run(BIN / "apptainer", "build", IMAGE, image_tree())
        super().setUpClass()

    def check_job(self, shared_memory_step):
        self.start_collectd()
        job = self.started(self.pool.submit(
            f"detach touch 30 report @left hold -- touch 30 {shared_memory_step} report @ready "
            "wait @end", 384, extra=f'+SingularityImage = "{IMAGE}"'))
        job.mailbox.wait("left")
        self.assertTrue(named("squashfuse_ll"), "it runs in the image")
        self.expect_slot(job, shared=50, allocated=384)
        self.expect_about(job, "used", 110)
        self.ssh(job, "touch 80 report @session wait @logout")
        job.mailbox.wait("session")
        self.expect_about(job, "used", 190)
        job.mailbox.send("logout")
        self.expect_about(job, "used", 110)
        self.assert_ends_cleanly(job, 190)

    def test_with_cgroups_and_no_pid_namespace(self):
        self.configure(APPTAINER + "SINGULARITY_USE_PID_NAMESPACES = false")
        self.check_job("tmpfs /dev/shm/file 50")

    def test_a_job_borrows_and_its_runtime_goes_first_with_it(self):
        self.configure(f"{APPTAINER}SINGULARITY_USE_PID_NAMESPACES = true")
        self.lend()
        job = self.started(self.pool.submit("name contained leak 300 40 report @ready wait @end",
                                            256, extra=f'+SingularityImage = "{IMAGE}"'))
        wait_first_in_line(*named("contained"), *named("squashfuse_ll"))
        self.assert_ends_cleanly(job, 300)

    def test_without_cgroups(self):
        self.configure(f"{APPTAINER}SINGULARITY_USE_PID_NAMESPACES = true\n{NO_CGROUP}")
        self.check_job("memfd 50")
