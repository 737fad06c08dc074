/* Runs queues on a modelled node of 128 cores and 512 GiB, with MEMORY at three times that.
 * Usage: simulate [CURVES], where each line of that file has a task's "workflow", its
 * "request_mib", and its "used_mib" in each ten seconds. It fails if the policy misses a target. */
#include "base/system.h"
#include "mixes.h"
#include "store/json.h"

#include <err.h>

static const double CORES = 128, RAM = 512 * 1024, FACTOR = 3;
static const double LEAST_GAIN = 2, MOST_LOST = 0.01, LEAST_UNDER_HARM = 0.97;
/* A workflow is queued so often in a row, since one of its tasks can take as long as all others. */
enum { ROUNDS = 10 };
enum { MIX_JOBS = 2000, SEEDS = 5, LEAST_REQUEST = 8192 };

void log_line(int level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    (void)level;
}

struct comparison {
    struct tally plain, policy;
    double plain_gain, policy_gain; /* While jobs wait. */
    double whole_gain;              /* The policy's, until the last job has ended. */
};

static double pace_of(const struct tally *tally) {
    return tally->busy_work / tally->busy_seconds;
}

static struct comparison compare(struct task_curve *tasks, size_t count, double advertised) {
    struct tally base =
        model_run(&(struct model){CORES, RAM, .advertised = advertised}, tasks, count);
    struct comparison out = {
        model_run(&(struct model){CORES, RAM, .advertised = FACTOR * RAM}, tasks, count),
        .policy =
            model_run(&(struct model){CORES, RAM, FACTOR * RAM, .has_policy = true}, tasks, count)};
    out.plain_gain = pace_of(&out.plain) / pace_of(&base);
    out.policy_gain = pace_of(&out.policy) / pace_of(&base);
    out.whole_gain = base.seconds / out.policy.seconds;
    return out;
}

static double lost_share(const struct tally *tally) {
    return tally->lost_seconds / (tally->done_seconds + tally->lost_seconds);
}

static void print_header(const char *what) {
    printf("\n%-42s %6s %6s %7s %6s %7s %8s %9s %7s %8s\n", what, "policy", "to end", "lost",
           "killed", "opport.", "gave way", "no policy", "killed", "opt-outs");
}

static void print_row(const char *name, const struct comparison *it, double wait) {
    printf("%-42s %6.2f %6.2f %6.2f%% %6u %7u %8u %9.2f %7u %8.2f\n", name, it->policy_gain,
           it->whole_gain, 100 * lost_share(&it->policy), it->policy.guaranteed_killed,
           it->policy.opportunistic, it->policy.evicted + it->policy.killed, it->plain_gain,
           it->plain.guaranteed_killed, wait);
}

/* How long every fifth job waits if it opts out, against a node that advertises its RAM. */
static double opt_out_wait(struct task_curve *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        tasks[i].opts_out = i % 5 == 0;
    struct model policy = {CORES, RAM, FACTOR * RAM, .has_policy = true};
    return model_run(&policy, tasks, count).opt_out_wait /
           model_run(&(struct model){CORES, RAM, .advertised = RAM}, tasks, count).opt_out_wait;
}

static struct task_curve task_of(const json_t *line) {
    json_t *curve = json_object_get(line, "used_mib");
    struct task_curve task = {get_number(line, "request_mib"), .steps = json_array_size(curve)};
    double *used = calloc(task.steps + 1, sizeof *used);
    if (!used || !(task.request > 0 && task.request <= RAM) || !task.steps)
        errx(EXIT_FAILURE, "a task has no curve, or no request that fits the node");
    for (size_t step = 0; step < task.steps; step++)
        used[step] = json_number_value(json_array_get(curve, step));
    task.used = used;
    return task;
}

static json_t *read_workflows(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    json_t *workflows = json_object();
    AUTO_FREE char *text = NULL;
    for (size_t size = 0; getline(&text, &size, file) > 0;) {
        json_error_t error;
        json_t *line = json_loads(text, 0, &error);
        if (!line)
            errx(EXIT_FAILURE, "%s: %s", path, error.text);
        const char *name = get_text(line, "workflow");
        if (!json_object_get(workflows, name))
            json_object_set_new(workflows, name, json_array());
        json_array_append_new(json_object_get(workflows, name), line);
    }
    fclose(file);
    return workflows;
}

static bool run_workflows(const char *path) {
    json_auto_t *workflows = read_workflows(path);
    bool met = json_object_size(workflows);
    const char *name;
    json_t *lines;
    print_header("Throughput against MEMORY = RAM");
    json_object_foreach(workflows, name, lines) {
        size_t count = ROUNDS * json_array_size(lines);
        struct task_curve *tasks = calloc(count, sizeof *tasks);
        if (!tasks)
            errx(EXIT_FAILURE, "out of memory");
        for (size_t i = 0; i < count; i++)
            tasks[i] = task_of(json_array_get(lines, i % json_array_size(lines)));
        struct comparison it = compare(tasks, count, RAM);
        print_row(FORMAT("%.20s, %zu tasks", name, count), &it, opt_out_wait(tasks, count));
        met &= it.policy_gain >= LEAST_GAIN && lost_share(&it.policy) <= MOST_LOST &&
               !it.policy.guaranteed_killed;
        mix_free(tasks, count);
    }
    return met;
}

static bool run_mixes(void) {
    bool met = true;
    print_header("Against RAM less Reserve; the worst seed");
    for (const struct mix *mix = MIXES; mix < MIXES + MIX_COUNT; mix++) {
        struct comparison worst = {.policy_gain = INFINITY};
        double wait = 0;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) {
            struct task_curve *tasks = mix_make(mix, seed, MIX_JOBS, LEAST_REQUEST);
            struct comparison it = compare(tasks, MIX_JOBS, RAM - floor(RAM * RESERVE_SHARE));
            met &= fmin(it.policy_gain, it.whole_gain) >= LEAST_UNDER_HARM &&
                   !it.policy.guaranteed_killed;
            if (it.policy.guaranteed_killed ||
                (it.policy_gain < worst.policy_gain && !worst.policy.guaranteed_killed))
                worst = it;
            wait = fmax(wait, opt_out_wait(tasks, MIX_JOBS));
            mix_free(tasks, MIX_JOBS);
        }
        print_row(mix->name, &worst, wait);
    }
    return met;
}

int main(int count, char **arguments) {
    bool met = count < 2 || run_workflows(arguments[1]);
    met &= run_mixes();
    puts("\n\"killed\" counts jobs that the kernel killed, other than opportunistic ones. They "
         "stay held.\n\"opt-outs\" is the wait of every fifth job if it opts out, against MEMORY = "
         "RAM.");
    if (!met)
        puts("The policy has missed a target.");
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
