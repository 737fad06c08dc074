"""A job whose memory map stays locked, as on a dead file server. Usage: wedge.py FILE MAILBOX

One thread faults on a frozen file system with the map's lock held. Another then queues to
change the map, and every reader of cmdline, environ or smaps_rollup queues behind it."""

import mmap
import os
import sys
import threading
import time
from ctypes import CDLL, addressof, c_char, c_size_t, c_void_p
from pathlib import Path

MADV_POPULATE_WRITE = 23

file, mailbox = map(Path, sys.argv[1:])
# Only an exact read can tell that these two share it.
shared = b"x" * (40 << 20)
if not os.fork():
    time.sleep(3600)
file.write_bytes(bytes(mmap.PAGESIZE))
with file.open("r+b") as opened:
    page = mmap.mmap(opened.fileno(), 0)
(mailbox / "ready").write_text(f"{os.getpid()} 0 0\n")
while not (mailbox / "frozen").exists():
    time.sleep(0.1)

# Through ctypes, which lets the other thread run meanwhile.
address = c_void_p(addressof(c_char.from_buffer(page)))
fault = threading.Thread(target=CDLL(None).madvise,
                         args=(address, c_size_t(len(page)), MADV_POPULATE_WRITE))
fault.start()
while ") D " not in Path(f"/proc/self/task/{fault.native_id}/stat").read_text():
    time.sleep(0.1)
mmap.mmap(-1, mmap.PAGESIZE)
time.sleep(3600)
