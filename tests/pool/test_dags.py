"""Real DAGs, whose nodes share a wrapper and a request."""

from lib.condor import Mailbox
from lib.system import read_or_empty, run
from pool.workflowcase import WorkflowCase

LONG = True


def node(name, mib, not_at="undefined"):
    return f'JOB {name} node.sub\nVARS {name} mib="{mib}" not_at="{not_at}"\n'


class Dags(WorkflowCase):
    def run_dag(self, files, request, waves, extra=""):
        """Runs flow.dag, which must succeed. Returns a constraint for its jobs."""
        folder = Mailbox().path
        files["node.sub"] = f"""
            executable = {self.wrapper}
            arguments = $(mib)
            transfer_executable = false
            should_transfer_files = yes
            transfer_output_files = ""
            request_memory = {request}
            request_disk = 1M
            +NotAt = $(not_at)
            {extra}
            queue
        """
        for name, text in files.items():
            (folder / name).write_text(text)
        run("condor_submit_dag", "flow.dag", user="alice", cwd=folder)
        log = folder / "flow.dag.dagman.out"
        self.run_until(lambda: "EXITING WITH STATUS" in read_or_empty(log), waves)
        self.assertIn("EXITING WITH STATUS 0", read_or_empty(log))
        return f'Iwd == "{folder}"'

    def test_each_step_gets_its_own_size(self):
        first = {f"{step}_{sample}": mib for step, mib in (("align", 40), ("sort", 150))
                 for sample in ("1", "2", "sampleA")}
        jobs = self.run_dag({
            "flow.dag": "".join(node(*each) for each in first.items())
            + node("align_4", 40, 1024) + node("merge", 20)
            + "SPLICE liver splice.dag\nSUBDAG EXTERNAL lung inner.dag\n"
            + f"PARENT {' '.join(first)} CHILD align_4 merge liver lung\n",
            "splice.dag": node("sort_5", 150, 1024),
            "inner.dag": node("align_6", 40, 1024),
        }, 1024, waves=3)
        self.assertEqual(dict(self.history(jobs, 10, "DAGNodeName", "MemoryProvisioned")), {
            **dict.fromkeys(first, "1024"), "merge": "1024",
            "align_4": "128", "liver+sort_5": "256", "align_6": "128"})

    def test_a_retry_starts_at_the_size_that_was_learned(self):
        """So many of its siblings fit that a raise for all of them would not pay."""
        small = [f"fit_{number}" for number in range(1, 6)]
        jobs = self.run_dag({
            "flow.dag": "".join(node(name, 20) for name in small)
            + node("fit_6", 200, "$(RETRY) * 100") + "RETRY fit_6 1\n"
            + f"PARENT {' '.join(small)} CHILD fit_6\n",
        }, 100, waves=3, extra="periodic_remove = JobStatus == 5")
        runs = self.history(f'{jobs} && DAGNodeName == "fit_6"', 2, "JobStatus",
                            "MemoryProvisioned", "NumJobStarts")
        self.assertEqual(runs, [["3", "128", "1"], ["4", "384", "1"]])
