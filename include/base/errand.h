/* Work that may block for ever, on a thread of its own, so that its owner can walk away. */
#pragma once

#include <stdbool.h>

struct errand;

typedef void errand_step(void *data);

/* The errand owns `data` from here on, and disposes of it even when it cannot start (NULL). */
struct errand *errand_start(errand_step *run, errand_step *dispose, void *data);

/* Waits up to `seconds`. Returns the data once the work is done, and NULL until then. */
void *errand_result(struct errand *errand, double seconds);

/* The data, while the work may still be using it. Only atomic or constant parts may be read. */
void *errand_peek(struct errand *errand);

/* Lets go, done or not, and sets *errand to NULL. */
void errand_release(struct errand **errand);
