/* Seeded queues that are built to hurt: every job uses little, and then fills its request. */
#pragma once

#include "model.h"

struct mix {
    const char *name;
    unsigned least_minutes, most_minutes; /* How long a job runs. */
    unsigned sizes;                       /* How many different requests there are. */
    double full_share;                    /* Of its time, at the end, in which a job is full. */
    unsigned ramp_steps;                  /* It takes so long to fill. */
    unsigned opt_out_percent;
};

enum { MIX_COUNT = 8 };
extern const struct mix MIXES[MIX_COUNT];

/* The smallest request is `least_request` MiB. The caller frees the tasks with mix_free(). */
struct task_curve *mix_make(const struct mix *mix, uint64_t seed, size_t count,
                            double least_request);
void mix_free(struct task_curve *tasks, size_t count);
