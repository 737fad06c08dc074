"""For the tests that run on the machine itself, where tests/lib must not be loaded."""

import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def run(*command: str | Path, status: int = 0, **options) -> str:
    """Returns all that the command printed, and fails if it exits with another status."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="backslashreplace", **options)
    end = "\n".join(line[:200] for line in done.stdout.splitlines()[-40:])
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{end}"
    return done.stdout
