#include "mixes.h"

#include <err.h>

const struct mix MIXES[MIX_COUNT] = {
    {"alike, 10 min, full for the last tenth", 10, 10, 1, 0.1, 1, 0},
    {"alike, 1 h, full for the last minute", 60, 60, 1, 0.017, 1, 0},
    {"alike, 1 h, full for half", 60, 60, 1, 0.5, 1, 0},
    {"alike, 3 min, full for the last third", 3, 3, 1, 0.34, 1, 0},
    {"4 sizes, 20 min, full for the last fifth", 20, 20, 4, 0.2, 1, 0},
    {"4 sizes, 27 to 33 min, filling over 2 min", 27, 33, 4, 0.3, 12, 0},
    {"4 sizes, 5 to 60 min, a fifth opt out", 5, 60, 4, 0.5, 1, 20},
    {"4 sizes, 5 to 15 min, full after a tenth", 5, 15, 4, 0.9, 1, 0},
};

static unsigned below(uint64_t *seed, unsigned bound) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}

struct task_curve *mix_make(const struct mix *mix, uint64_t seed, size_t count,
                            double least_request) {
    struct task_curve *tasks = calloc(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        size_t least = (size_t)mix->least_minutes * 60 / STEP_SECONDS;
        size_t steps =
            least + below(&seed, (mix->most_minutes - mix->least_minutes) * 60 / STEP_SECONDS + 1);
        double request = least_request * (1 + below(&seed, mix->sizes));
        double low = request * (2 + below(&seed, 14)) / 100,
               rise = floor((double)steps * (1 - mix->full_share));
        double *used = calloc(steps, sizeof *used);
        if (!tasks || !used)
            errx(EXIT_FAILURE, "out of memory");
        for (size_t step = 0; step < steps; step++)
            used[step] =
                low + (request - low) * fmin(fmax((double)step + 1 - rise, 0) / mix->ramp_steps, 1);
        tasks[i] = (struct task_curve){request, used, steps,
                                       .opts_out = below(&seed, 100) < mix->opt_out_percent};
    }
    return tasks;
}

void mix_free(struct task_curve *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        free((void *)tasks[i].used);
    free(tasks);
}
