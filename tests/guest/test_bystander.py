"""A job that stays within its allocation lives, whatever the borrowers beside it do. The node has
2 GiB of RAM and MEMORY = 1536, and collectd runs at its default interval."""

from lib.system import wait_for

from .elastic_node import ElasticTest, cap_htcondor, kernel, outcome

CGROUPS = ["v2"]

BYSTANDER = "touch 700 report @ready wait @go touch 60 report @grown wait @end", 768
BURST = "touch 100 report @ready wait @go touch 190 report @midway touch 200 sleep 2", 256


class Bystander(ElasticTest):
    INTERVAL = 10

    def start_full_node(self):
        self.lend()
        self.bystander, *self.borrowers = self.start_jobs(BYSTANDER, BURST, BURST, BURST)
        for job in self.bystander, *self.borrowers:
            self.wait_memory_high(job)

    def burst(self):
        for job in self.borrowers:
            job.mailbox.send("go")

    def assert_bystander_finishes(self):
        """It grows into its own allocation after the borrowers have begun. Returns how they end."""
        self.bystander.mailbox.send("go")
        outcomes = [outcome(job) for job in self.borrowers]
        self.bystander.mailbox.wait("grown")
        if not self.collectd.running():
            self.wait_memory_high(self.bystander, False)
            wait_for(lambda: kernel(self.bystander, "memory.max") == 768, "its own limit")
        self.bystander.mailbox.send("end")
        self.assert_unharmed(self.bystander)
        return outcomes

    def test_three_bursts(self):
        self.start_full_node()
        self.burst()
        self.assertIn("finished", self.assert_bystander_finishes())

    def test_collectd_is_killed_before(self):
        self.start_full_node()
        self.collectd.kill()
        self.burst()
        self.assert_bystander_finishes()

    def test_collectd_is_killed_midway(self):
        self.start_full_node()
        self.burst()
        wait_for(lambda: any(job.mailbox.reports("midway") for job in self.borrowers), "a loan",
                 every=0.02)
        self.collectd.kill()
        self.assert_bystander_finishes()

    def test_a_cap_on_htcondor(self):
        cap_htcondor("900M")
        self.addCleanup(cap_htcondor, "infinity")
        self.lend()
        bystander, borrower = self.start_jobs(("touch 480 report @ready wait @end", 512),
                                              ("touch 200 report @ready wait @go leak 250 20", 256))
        borrower.mailbox.send("go")
        outcome(borrower)
        bystander.mailbox.send("end")
        self.assert_unharmed(bystander)
