/* The only code that ends what a job has left. Failures are negative errno values. */
#pragma once

#include "account/verdict.h"

/* `proc` is the open proc directory. */
int kill_process(int proc, const struct leftover_process *leftover, int signal);

/* -EBUSY while any process has it attached, which may be a running job's. */
int kill_segment(const struct leftover_segment *leftover);
