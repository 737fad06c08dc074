"""Judges a benchmark's figures. Lower is better for each."""

from dataclasses import dataclass


@dataclass
class Figure:
    """`baseline` is from the same run. A figure has regressed once it is above that by more than
    `noise`, a ratio, and `slack`, in the figure's own unit."""

    name: str
    form: str
    value: float
    baseline: float
    target: float | None = None
    noise: float = 0.25
    slack: float = 0
    against: str = "the release"

    def regressed(self) -> bool:
        return self.value > self.baseline * (1 + self.noise) + self.slack

    def __str__(self) -> str:
        text = (f"{'REGRESSED' if self.regressed() else 'ok'}: {self.name} is "
                f"{self.form.format(self.value)}; {self.against}: "
                f"{self.form.format(self.baseline)}")
        if self.target is None:
            return text
        distance = self.value / self.target - 1
        return (f"{text}; {abs(distance):.0%} {'over' if distance > 0 else 'under'} the target of "
                f"{self.form.format(self.target)}")


def conclude(figures: list[Figure]) -> int:
    """Prints the figures, and returns the exit status, which a missed target does not change."""
    print("", *figures, sep="\n")
    regressed = sum(figure.regressed() for figure in figures)
    missed = sum(figure.target is not None and figure.value > figure.target for figure in figures)
    print(f"{len(figures)} figures, {regressed} regressed, {missed} over the target", flush=True)
    return 1 if regressed or not figures else 0
