/* Work that may block for ever, on a thread of its own, so that its owner can walk away. */
#pragma once

#include "base/common.h"

struct task;

typedef void task_step(void *data);

/* The task owns `data` from here on, and disposes of it even when it cannot start (NULL). */
struct task *task_start(task_step *run, task_step *dispose, void *data);

/* Waits up to `seconds`. Returns the data once the work is done, and NULL until then. */
void *task_result(struct task *task, double seconds);

/* The data, while the work may still be using it. Only atomic or constant parts may be read. */
void *task_peek(struct task *task);

/* Lets go, done or not, and sets *task to NULL. */
void task_release(struct task **task);
