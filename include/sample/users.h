/* Looks up the names of the jobs' Unix users, which can block on a directory service. */
#pragma once

#include "account/ledger.h"
#include "sample/pass.h"

void users_name(struct task **lookup, struct pass *pass, struct ledger *ledger);
