/* Where the command finds slotmem's files. The plugins are told in collectd's config. */
#pragma once

/* These return SLOTMEM_RUN_DIR and SLOTMEM_STATE_DIR, or the defaults. */
const char *paths_run_dir(void);
const char *paths_state_dir(void);

/* What comes before /bin/slotmem in the running command's path. */
const char *paths_prefix(void);
