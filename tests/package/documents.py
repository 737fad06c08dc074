"""The examples, the man pages and the completion, against the installed product."""

import re
import textwrap
from pathlib import Path

from lib import prometheus, slotmem
from lib.collectd import Collectd
from lib.system import read, run, wait_for
from pool.case import NodeCase, PoolCase

SOURCE = Path("/opt/source")
MAN = Path("/usr/share/man")
IS_CONFIG = re.compile(r"^ *(LoadPlugin |<(Plugin|Alert|Action|LoadPlugin) )", re.MULTILINE)
BLOCK = re.compile(r"^ *```.*\n((?s:.*?))^ *```|(?<=\n\n)((?: {4}.*\n|\n)+)", re.MULTILINE)


def man(page):
    """Its source, without escapes."""
    return re.sub(r"\\f.", "", read(MAN / page)).replace("\\-", "-")


def examples():
    for path in sorted(Path("/usr/share/slotmem/collectd").glob("*.conf")):
        yield path.name, read(path)
    yield "man page", re.search(r"(?s)\.nf\n(.*?)\.fi", man("man5/collectd-slotmem.5"))[1]
    for path in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]:
        text = read(path)
        for block in BLOCK.finditer(text):
            if IS_CONFIG.search(block[0]):
                line = text.count("\n", 0, block.start()) + 1
                yield f"{path.name}:{line}", textwrap.dedent(block[1] or block[2])


def completed(example):
    """Adds what a fragment leaves to its context. Whatever it does say must be right."""
    # A block may be shown inside the shell command that writes it.
    example = re.sub(r"(?s).*<<-? *'?(\w+)'?[^\n]*\n(.*?)\n\1\b.*", r"\2\n", example)
    if not re.search(r"<Plugin +\"?(notify_)?slotmem", example):
        for kind, plugin in ("Alert", "slotmem"), ("Action", "notify_slotmem"):
            example = re.sub(rf"(?s)<{kind} .*?</{kind}>", rf"<Plugin {plugin}>\n\g<0>\n</Plugin>",
                             example)
    for name in set(re.findall(r'\bOn +"(.*?)"', example)):
        if f'<Alert "{name}">' not in example:
            condition = 'Above "slot_ratio-used" 1'
            example += slotmem.block("Plugin", "slotmem", slotmem.alert(name, condition))
    for path in map(Path, re.findall(r'\bExec\w* +"(/.*?)"', example)):
        if not path.exists() and "/libexec/slotmem/" not in str(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("#!/bin/sh\n")
            path.chmod(0o755)
    used = re.findall(r'^<Plugin +"?(\w+)', example, re.MULTILINE)
    if "notify_slotmem" in example:
        used.insert(0, "slotmem")
    return "".join(f"LoadPlugin {name}\n" for name in dict.fromkeys(used)
                   if not re.search(rf'LoadPlugin +"?{name}\b', example)) + example


def problems(example):
    collectd = Collectd(completed(example))
    status, said = collectd.check()
    found = [line for line in said.splitlines()
             if re.search(r"\[error\]|[Uu]nknown|not allowed|isn't loaded", line)
             and "MHD_OPTION" not in line]  # write_prometheus always says that
    return found or ([said] if status else [])


def usages():
    lines = re.findall(r"^  slotmem (\S+) (.*)", run("slotmem", "--help").stdout, re.MULTILINE)
    assert len(lines) >= 6, lines
    return [(name, re.findall(r"--[a-z-]+", arguments)) for name, arguments in lines]


def offers(line):
    return run("bash", "-c", """
        . /usr/share/bash-completion/completions/slotmem
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "$(complete -p slotmem | cut -d ' ' -f 3)"
        echo "${COMPREPLY[*]}"
        """, "-", *line.split(" ")).stdout.split()


class Documents(NodeCase):
    def test_every_config_example_loads_into_collectd(self):
        found = dict(examples())
        print(f"{len(found)} examples: {' '.join(found)}")
        self.assertTrue(any(".md:" in name for name in found))
        for name, example in found.items():
            with self.subTest(name):
                self.assertEqual(problems(example), [])

    def test_the_filter_keeps_names_from_a_file_writer_and_not_from_prometheus(self):
        example, = (text for _, text in examples() if "PostCache" in text)
        collectd = self.start(completed("LoadPlugin slotmem\n" + prometheus.CONFIG + example))
        for name in "slot_owner-alice", "process_bytes-solver", "slot_bytes-used":
            collectd.command(f"PUTVAL {collectd.host}/slotmem-slot9/{name} interval=600 N:1")
        wait_for(lambda: collectd.history("slot9/slot_bytes-used"), "the last value's file")
        self.assertEqual([name for name in collectd.names_ever() if "slot9" in name],
                         ["slot9/slot_bytes-used"])
        self.assertCountEqual([labels["type"] for _, labels, _ in prometheus.scrape()
                               if labels.get("slotmem") == "slot9"], ["alice", "solver", "used"])

    def test_a_wrong_example_would_be_caught(self):
        for example in ('<Alert "a">\nAbove "slot_ratio-usd" 1\n</Alert>\n',
                        '<Action "a">\nOn "a"\nExec "/usr/libexec/slotmem/none"\n</Action>\n',
                        "<Plugin slotmem>\n", "LoadPlugin slotmen\n"):
            self.assertNotEqual(problems(example), [], example)

    def test_the_man_page_has_every_command_and_option(self):
        commands = re.search(r"(?s)\.SH COMMANDS(.*?)\.SH", man("man1/slotmem.1"))[1]
        entries = dict(re.findall(r"\.TP\n(?:\.B )?(\S+)(.*)", commands))
        for name, options in usages():
            self.assertIn(name, entries)
            self.assertCountEqual(re.findall(r"--[a-z-]+", entries[name]), options, name)

    def test_the_man_page_has_every_plugin_option_and_type(self):
        code = "".join(map(read, SOURCE.glob("plugin/collectd/*.c")))
        options = set(re.findall(r'(?:\{|origin, )"<?(\w+)>?", (?:option|read)_\w+,', code))
        types = set(re.findall(r"(?m)^\w+", read("/usr/share/collectd/types.db.d/slotmem.db")))
        self.assertIn("DryRun", options)
        self.assertIn("slot_bytes", types)
        words = set(re.findall(r"\w+", man("man5/collectd-slotmem.5")))
        self.assertEqual((options | types) - words, set())

    def test_completion_offers_every_command_and_option(self):
        self.assertCountEqual(offers("slotmem "), ["help", "--help", "--version", *dict(usages())])
        self.assertCountEqual(offers("slotmem help "), dict(usages()))
        for name, options in usages():
            self.assertCountEqual(offers(f"slotmem {name} --"), ["--help", *options])
        self.assertLessEqual({"close", "open"}, set(offers("slotmem gate ")))
        self.assertEqual(offers("slotmem doc"), ["doctor"])
        self.assertEqual(offers("slotmem fit --cpus "), [])
        self.assertEqual(offers("slotmem fit --cpus = "), [])
        self.assertEqual(offers("slotmem nonsense "), [])


class WithJobs(PoolCase):
    def test_a_slot_has_as_many_series_as_the_reference_says(self):
        text = read(SOURCE / "docs/values.md")
        bare, full, most = map(int, re.search(
            r"(?s)has (\d+) series without a cgroup, and (\d+) with.*? (\d+) is the most", text
        ).groups())
        collectd = self.start()
        job = self.running("touch 1")
        slot = self.wait_identified(job)
        collectd.wait_samples(4)
        names = [name for name in collectd.names_ever() if name.startswith(f"{slot}/")]
        self.assertEqual(len(names), bare, names)
        unsent = [name for name in re.findall(r"(?m)^\| `(slot_\S+)`", text)
                  if f"{slot}/{name}" not in names]
        self.assertEqual((full, most), (bare + len(unsent), full + 5), unsent)

    def test_completion_offers_running_slots_and_jobs(self):
        job = self.running("touch 1")
        for command in "explain", "vacate", "requeue":
            self.assertEqual(offers(f"slotmem {command} "), [job.slot(), job.id])
