/* Linux stops waiting for an OOM victim a moment before it has freed the victim's huge pages. A job
 * that allocates in that moment has the kernel choose again, and the last borrower may just have
 * gone. So a few empty processes stand between the borrowers and the bystanders in that order. */
#pragma once

#include "base/system.h"

enum { DECOYS = 6 };

/* It starts as zeroes. */
struct decoys {
    pid_t pids[DECOYS];
};

/* Starts those that are missing, or ends them all. They also end with the calling thread. */
void decoys_keep(struct decoys *decoys, bool wanted);
