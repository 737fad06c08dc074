"""Debian's Makeflow, which runs every rule through one wrapper. `run` brings its packages."""

import subprocess
from pathlib import Path

from lib.condor import Mailbox
from lib.system import as_user, read, run
from pool.workflowcase import WorkflowCase

REQUEST = 1024


def setUpModule():
    for package in Path("/opt/makeflow").glob("*.deb"):
        run("dpkg-deb", "--extract", package, "/")
    run("ldconfig")


class Makeflow(WorkflowCase):
    def run_makeflow(self, names, *options):
        """Runs three steps in a new directory. Returns each job's step, slot and starts."""
        folder = Mailbox().path
        rules = [f"{name}.bam:\n\t{self.wrapper} align {name}.fq 40 > {name}.bam\n"
                 f"{name}.sorted: {name}.bam\n"
                 f"\t{self.wrapper} sort {name}.bam 150 > {name}.sorted\n" for name in names]
        (folder / "flow.mf").write_text(
            f"MEMORY={REQUEST}\nDISK=1\n{''.join(rules)}"
            f"all.txt: {' '.join(f'{name}.sorted' for name in names)}\n"
            f"\t{self.wrapper} merge 20 > all.txt\n")
        with open(folder / "output", "w") as output:
            process = subprocess.Popen(["makeflow", "-T", "condor", *options, "flow.mf"],
                                       stdout=output, stderr=output,
                                       **{**as_user("alice"), "cwd": folder})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.run_until(lambda: process.poll() is not None, waves=3)
        self.assertEqual(process.returncode, 0, read(folder / "output"))
        self.assertTrue((folder / "all.txt").exists(), read(folder / "output"))
        jobs = self.history(f'Iwd == "{folder}"', 2 * len(names) + 1, "Arguments",
                            "MemoryProvisioned", "NumJobStarts")
        return sorted((words.split()[1], int(slot), int(starts)) for words, slot, starts in jobs)

    def test_the_second_run_is_sized_from_the_first(self):
        self.run_makeflow([f"s{number}" for number in range(10)])
        waits = "-B", f'+NotAt = NumJobStarts > 0 || regexp("merge", Arguments) ? 0 : {REQUEST}'
        align, sort, merge = ("align", 128, 1), ("sort", 256, 1), ("merge", REQUEST, 1)
        self.assertEqual(self.run_makeflow(["liver", "lung"], *waits),
                         [align, align, merge, sort, sort])
        # A lowered run that fails is run again, and Makeflow takes no notice of the first.
        self.assertEqual(self.run_makeflow(["picky"], *waits), [("align", REQUEST, 2), merge, sort])
