/* Reads the cgroup that HTCondor keeps for a job's ssh_to_job sessions, where that is not inside
 * the job's own. An interactive job is such a session, beside a job that only sleeps. */
#pragma once

#include "account/ledger.h"
#include "sample/pass.h"

void sessions_read(struct pass *pass, struct ledger *ledger);
