"""What slotmem promises: 2% or 4 MiB, within two intervals."""

MIB = 1 << 20


def close(figure, truth):
    return figure is not None and abs(figure - truth) <= max(4 * MIB, 0.02 * truth)


def misses(row, interval):
    found = []
    if not close(row["slotmem"], row["truth"]):
        found.append("size")
    if row["slotmem_seconds"] is None or row["slotmem_seconds"] > 2 * interval:
        found.append("time")
    return found
