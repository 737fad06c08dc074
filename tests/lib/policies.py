"""The shipped policies, as `slotmem setup` installs them."""

from pathlib import Path

from .slotmem import plugin

SHIPPED = Path("/usr/share/slotmem/collectd")


def policy(*names: str, live: bool = True, **settings: object) -> str:
    """The policies, and then a site's own block with settings such as MinRunTime=2. To change
    anything else, add an alert or action of the same name, as a site would."""
    text = "".join((SHIPPED / f"{name}.conf").read_text() for name in names)
    if live:
        text = text.replace("DryRun true", "DryRun false")
    return text + plugin("slotmem", *(f'{name} "{value}"' for name, value in settings.items()))
