#include "action/pause.h"
#include "cli/pause.h"

static int command_resume(void) {
    bool paused = pause_is_on(paths_run_dir(), paths_state_dir());
    if (!pause_lift(paths_run_dir(), paths_state_dir()))
        return EXIT_FAILURE;
    if (paused)
        return pause_announce("resume",
                              &(struct decision){OUTCOME_DONE, .output = "Actions run again."});
    puts("slotmem was not paused.");
    return EXIT_SUCCESS;
}

COMMAND(resume, TO_STEER, NULL, "End a pause.");
