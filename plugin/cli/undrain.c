#include "action/drain.h"
#include "cli/act.h"

static void undrain(void) {
    act_end_with(drain_undo(&act.condor));
}

static int command_undrain(void) {
    act_run((struct act_steps){ON_ANYTHING, .perform = undrain});
}

COMMAND(undrain, TO_STEER, NULL, "Cancel slotmem's drain, and nobody else's.");
