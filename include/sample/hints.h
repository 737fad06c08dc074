/* Searches unrelated processes for an environment or a working directory that points into a scratch
 * directory. Anyone can set those, so they make a suspect and no more. */
#pragma once

#include "account/ledger.h"
#include "sample/layout.h"

struct hint_search {
    struct task *task;
    double began_at;
};

void hints_search(struct hint_search *state, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger);
