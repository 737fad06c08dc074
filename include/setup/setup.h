/* `slotmem setup`, from the admin's request to the daemons that take up the new files. */
#pragma once

#include "setup/plan.h"

struct setup_request {
    const char *root;     /* NULL for this machine. */
    bool named[POLICIES]; /* These policies get the new state. */
    enum policy_state state;
    enum learn_mode learn; /* With LEARN_OFF, the mode stays as it is. */
    bool execute, submit;  /* If neither is set, HTCondor's config says. */
    bool preview;
};

enum setup_result {
    SETUP_DONE,
    SETUP_NO_POLICY,  /* None is named, and none is recorded. */
    SETUP_REFUSED,    /* Nothing has changed. */
    SETUP_TAKEN_BACK, /* The old files are back, but a daemon or the node has been touched. */
    SETUP_UNFINISHED, /* The record says so, and the next run goes on from there. */
};

/* Fills in the plan, whose problem gives the reason for a failure. */
enum setup_result setup_run(const struct setup_request *request, struct plan *plan);

/* Plans the files for the plan's choice, and changes nothing. */
bool setup_plan(struct plan *plan);
