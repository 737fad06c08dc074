"""A real pool whose collectd feeds Prometheus, InfluxDB and Graphite, with the shipped configs.

alice runs a job within its slot, and bob one that is over and sets off three actions. Another job
of alice's has ended and left a process behind. stand_ins.py adds five nodes.
"""

import socket
import time

from lib import memory, slotmem
from lib.collectd import Collectd
from lib.condor import Daemons, Pool
from lib.system import MIB, wait_for

from . import grafana, stand_ins, stores
from .grafana import Window
from .server import EXAMPLES, start_with_example

# Timeout makes the ended slot's series linger for the whole test, not just two intervals.
EXPORTER = (EXAMPLES / "collectd-exporter.conf").read_text()
CONFIG = "Timeout 2000\n" + EXPORTER + stores.WRITERS + slotmem.config(
    slotmem.alert("big", 'Above "slot_bytes-used" "190M"') + stand_ins.name_check(),
    "".join(slotmem.action(name, 'On "big"', f'Exec "/bin/sh" "-c" "exit {status}"')
            for name, status in (("works", 0), ("fails", 1), ("refuses", 77))))


class Scene:
    def __init__(self, stack):
        """`stack` is an ExitStack, which will stop the daemons."""
        memory.install()
        Daemons.configure("MEMORY = 1024")
        Daemons.start()
        self.stores = {"influxdb": stores.InfluxDB(), "graphite": stores.Graphite()}
        self.collectd = collectd = Collectd(CONFIG).start()
        self.server = start_with_example(1)
        self.others = others = stand_ins.Nodes(collectd)
        for daemon in *self.stores.values(), collectd, self.server, others:
            stack.callback(daemon.stop)
        Pool().wait_ready()
        self.node, self.ram = socket.gethostname(), slotmem.ram_bytes()
        start = int(time.time())
        for name in "calm", "limited", "blind", "short":
            others.keep(name, getattr(stand_ins, name.upper()))
        # A counter's first value is no event, so Prometheus must have seen it before.
        self.wait("count(collectd_slotmem_actions_done_total offset 2s) == 3 and "
                  "count(collectd_slotmem_actions_dry_run_total offset 2s) == 4")
        for source in self.stores:
            wait_for(lambda: self.has_counters(source, start), f"counters in {source}", every=1)
        # Prometheus stamps values itself. The others take this node to have been silent for long.
        others.put("gone", stand_ins.CALM, at=start - 300)
        others.keep("limited", {"node/actions_dry_run-drain": 1})
        # The OOM kill comes while its counter is missing from the scrapes.
        others.keep("limited", {"node/oom_kills": 4}, interval=0.0001)
        self.run_jobs()
        self.wait('absent(collectd_slotmem_oom_kills_total{instance="limited"})')
        others.keep("limited", {"node/oom_kills": 5})
        self.wait('count_over_time(collectd_slotmem_startd_up{instance="gone"}[1h]) >= 3')
        others.put("gone", stand_ins.CALM, interval=0.0001, at=start - 290)
        self.wait('absent(collectd_slotmem_node_bytes{instance="gone"})')
        self.rounds = 0
        wait_for(self.count_endings, "the rules to record the endings", every=0)
        for record, count in (("advised_bytes:max5m", 1), ("slot_requested_bytes:max", 2),
                              ("slot_peak_bytes:max", 2), ("wasted_byte_seconds:increase5m", 2)):
            self.wait(f"count(job_owner:slotmem_{record}) == {count}")
        settled = time.time() + 2
        self.wait(f"timestamp(job:slotmem_stranded:ratio) > {settled}")
        end = wait_for(lambda: self.scraped_second(settled), "a good scrape", every=0.5)
        self.window, self.seconds = Window(start, end, 1), end - start

    def count_endings(self):
        """A busy Prometheus may skip a turn of its rules, so this is tried until they see it."""
        self.rounds += 1
        self.others.keep("limited", {"node/jobs_saved": 7 + 3 * self.rounds,
                                     "node/core_seconds-gained": 30 * 3600 * self.rounds,
                                     "node/core_seconds-lost": 2 * 3600 * self.rounds,
                                     "node/jobs_lost": 2 + 2 * self.rounds,
                                     "node/owner_jobs_stopped-alice": self.rounds})
        seen = " and on () ".join(f"sum_over_time({name}:increase5m[1h]) > 0" for name in (
            "job:slotmem_jobs_saved", "job:slotmem_jobs_lost", "job_owner:slotmem_jobs_stopped"))
        return wait_for(lambda: self.server.instant(seen), seen, deadline=10, every=0.5)

    def has_counters(self, source, start):
        """Whether two points have come of the real node's counters, and of the stand-in's."""
        dashboards = grafana.dashboards(source)
        window = Window(start, int(time.time()), stores.POINT_SECONDS)
        chosen = {"prefix": "collectd.", "node": "limited"}
        answers = [self.stores[source].ask(query, chosen, window)
                   for name, title in (("pool", "Failed actions"), ("node", "OOM kills"))
                   for query in grafana.queries(dashboards[name]) if query.name == title]
        return all(answer.get("", [None])[-1] == 0 for answer in answers)

    def scraped_second(self, after):
        """A second whose scrape is over and did not time out, as one may on a busy machine."""
        second = int(time.time()) - 2
        fresh = (f"up == 1 and timestamp(up) > {after} "
                 f"and on () timestamp(job:slotmem_stranded:ratio) > {after}")
        return second if self.server.instant(fresh, second) else None

    def run_jobs(self):
        pool, collectd = Pool(), self.collectd
        alice = pool.submit("touch 140 wait @go free touch 100 hold", 200, "alice")
        bob = pool.submit("touch 180 memfd 20 hold", 100, "bob")
        ended = pool.submit("detach touch 60 hold -- wait @go", 100, "alice")
        self.alice, self.bob, self.ended = alice.slot(), bob.slot(), ended.slot()
        self.clusters = {job.owner: int(job.id.partition(".")[0]) for job in (alice, bob)}
        self.clusters["ended"] = int(ended.id.partition(".")[0])
        collectd.wait_value(f"{self.alice}/slot_bytes-used", 140 * MIB, 4 * MIB)
        self.wait(f'collectd_slotmem_slot_bytes{{slotmem="{self.ended}",type="used"}} > {58 * MIB} '
                  'and on (slotmem) collectd_slotmem_slot_ratio{type="used"} > 0 '
                  'and on (slotmem) collectd_slotmem_slot_bytes{type="requested"} > 0')
        self.wait(f"count_over_time((slot:slotmem_job:id == {self.clusters['ended']}e6)[1h:1s])")
        alice.mailbox.send("go")
        ended.mailbox.send("go")
        for name, mib in (("node/node_bytes-leftover", 60), ("node/node_bytes-stranded", 640),
                          (f"{self.alice}/slot_bytes-used", 100),
                          (f"{self.bob}/slot_bytes-used", 200)):
            collectd.wait_value(name, mib * MIB, 4 * MIB)
        for outcome in "done", "failed", "refused":
            self.wait(f"collectd_slotmem_actions_{outcome}_total >= 1")

    def wait(self, expr):
        wait_for(lambda: self.server.instant(expr), expr, every=0.5)

    def raw(self, name):
        """For the values that depend on the machine: what was scraped, or None."""
        kind, _, instance = name.partition("-")
        found = self.server.instant(
            f'collectd_slotmem_{kind}{{instance="{self.node}",type="{instance}"}}', self.window.end)
        return float(found[0]["value"][1]) if found else None

    def share_of_ram(self, sizes):
        return tuple(size / self.ram for size in sizes)

    def ask(self, dashboard, query, **variables):
        chosen = {"pool": "slotmem", "node": self.node, "slot": self.bob, "owner": ".+",
                  "job": f"{self.clusters['bob']}.0", "every": "1s", **variables}
        return self.server.ask(query, self.server.with_hidden(dashboard, chosen, self.window),
                               self.window)
