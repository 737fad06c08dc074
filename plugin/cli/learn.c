/* HTCondor's master keeps `slotmem learn --follow` running. See 50-slotmem-schedd.conf. */
#include "cli/cli.h"
#include "schedd/daemon.h"

static bool follow, restore;

static const struct flag FLAGS[] = {
    {"--follow", .on = &follow}, {"--restore", .on = &restore}, {0}};

static int command_learn(void) {
    if (follow && restore)
        return cli_bad_usage("--follow and --restore exclude each other", NULL);
    return daemon_run((struct daemon_options){paths_run_dir(), paths_state_dir(), follow, restore});
}

COMMAND(learn, FOR_SCRIPTS, FLAGS,
        "Resize and release jobs that are held for memory, and learn as SLOTMEM_LEARN says.");
