/* Finds a job's processes that are outside its cgroup. */
#pragma once

#include "account/ledger.h"
#include "sample/pass.h"

/* Needs each job's holdings. Returns whether they may have changed. */
bool escapes_find(struct pass *pass, struct ledger *ledger);
