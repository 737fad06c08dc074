/* HTCondor's master keeps `slotmem learn --follow` running. See 50-slotmem-schedd.conf. */
#include "cli/cli.h"
#include "schedd/daemon.h"

static bool follow;

static const struct flag FLAGS[] = {{"--follow", .on = &follow}, {0}};

static int command_learn(void) {
    return daemon_run((struct daemon_options){cli_run_dir(), cli_state_dir(), follow});
}

COMMAND(learn, FOR_SCRIPTS, FLAGS,
        "Resize and release jobs that are held for memory, and learn as SLOTMEM_LEARN says.");
