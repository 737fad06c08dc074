/* A node for the plan alone, whose kernel does at once what is planned. Sizes are in MiB. */
#pragma once

#include "loan/table.h"
#include "unit.h"

/* With a reserve of a tenth, and the guarantee or not. */
struct lending fake_lending(double ram, bool guaranteed);

/* A job that may borrow up to twice its limit. Adding another may move it. */
struct loan *fake_job(struct lending *node, double own);

/* The job is read, and holds this much. */
void fake_hold(struct lending *node, struct loan *job, double held);

/* Lets that much time pass, reads all, and plans. `other` is what is in use outside the jobs. */
void fake_plan(struct lending *node, double seconds, double other);
