#include "startd/job_ads.h"

#include "action/target.h"
#include "base/task.h"
#include "loan/elastic.h"
#include "store/paths.h"
#include "store/starters.h"

/* The drop-ins allow the names Slotmem*Usage. Before 25.3, the shadow needs only that ending. */
enum { PEAK, PRIOR, BOUND, OVERCOUNT, STARVED, KILLED, FIGURES };
static const char *const NAMES[FIGURES] = {"SlotmemPeakUsage",      "SlotmemPriorPeakUsage",
                                           "SlotmemPeakBoundUsage", "SlotmemOvercountUsage",
                                           "SlotmemStarvedUsage",   "SlotmemKilledUsage"};

/* A starter that does not take the figures is left alone for ever longer. One that started before
 * the drop-in was installed never takes them. */
static const double FIRST_RETRY_SECONDS = 30, LONGEST_RETRY_SECONDS = 3600;

struct message {
    struct chirp_address address;
    double figures[FIGURES]; /* NaN leaves one out. */
    bool delivered;
};

struct run {
    pid_t starter;
    uint64_t ticks;
    double told[FIGURES];
    double sampled_at, sampled_peak, prior_peak; /* The peaks of the latest two regular samples. */
    double quiet_seconds, quiet_until;
    struct task *delivery;
    bool running;
};

static VEC(struct run) runs;

static void deliver(void *data) {
    struct message *message = data;
    AUTO_CLOSE int starter = chirp_connect(&message->address);
    message->delivered = starter >= 0;
    for (size_t i = 0; i < FIGURES && message->delivered; i++)
        message->delivered =
            isnan(message->figures[i]) || chirp_raise(starter, NAMES[i], message->figures[i]) == 0;
}

static void collect(struct run *run, double now) {
    const struct message *message = task_result(run->delivery, 0);
    if (!message)
        return;
    for (size_t i = 0; i < FIGURES && message->delivered; i++)
        run->told[i] = fmax(run->told[i], message->figures[i]);
    double longer = fmin(fmax(4 * run->quiet_seconds, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS);
    run->quiet_seconds = message->delivered ? 0 : longer;
    run->quiet_until = now + run->quiet_seconds;
    task_release(&run->delivery);
}

/* A sample that an event brought forward, or that came after the job's last process, does not show
 * that the job has stopped rising. */
static void note_peak(struct run *run, const json_t *snapshot, const double *value) {
    double at = get_number(snapshot, "uptime");
    if (value[SLOT_LIVE] > 0 && at - run->sampled_at > 0.9 * get_number(snapshot, "interval")) {
        run->prior_peak = run->sampled_peak;
        run->sampled_peak = elastic_peak_mib(value);
        run->sampled_at = at;
    }
}

/* Each is in MiB, and only ever rises, from one run to the next too. docs/values.md has them. */
static struct message figures_of(const struct run *run, const json_t *slot, const double *value) {
    double peak = elastic_peak_mib(value);
    double bound = ceil(get_number(slot, "peak_upper_bytes") / MIB);
    double allocated = ceil(value[SLOT_ALLOCATED] / MIB);
    /* HTCondor may count a cgroup's page cache. Without a cgroup, it adds up the processes' RSS. */
    double beyond_used = at_least_zero(get_number(slot, "rss_bytes") - value[SLOT_USED]);
    double overcount = isnan(value[SLOT_CACHE]) ? beyond_used : value[SLOT_CACHE];
    /* A prior peak of 0 says that nothing has followed the job but this one sample. */
    double prior = fmax(run->prior_peak, !isnan(value[SLOT_CACHE]));
    /* An opportunistic job that is short of its limit lacks the node's memory, and not its own. */
    bool own_fault = !get_flag(slot, "opportunistic") || get_flag(slot, "peak_at_limit");
    return (struct message){
        .figures = {[PEAK] = peak,
                    [PRIOR] = isnan(peak) ? NAN : prior,
                    [BOUND] = bound > peak ? bound : NAN,
                    [OVERCOUNT] = floor(overcount / MIB) + 1,
                    [STARVED] = own_fault && get_flag(slot, "starved") ? allocated : NAN,
                    [KILLED] =
                        own_fault && get_flag(slot, "oom_killed") ? fmax(peak, allocated) : NAN}};
}

static void tell(struct run *run, const json_t *snapshot, const json_t *slot,
                 const struct target *job) {
    note_peak(run, snapshot, job->value);
    struct message message = figures_of(run, slot, job->value);
    bool risen = false;
    for (size_t i = 0; i < FIGURES; i++) {
        risen |= message.figures[i] > run->told[i];
        if (!(message.figures[i] > run->told[i]))
            message.figures[i] = NAN;
    }
    if (!risen ||
        !starters_load(paths_run_dir(), get_text(snapshot, "boot_id"), &job->who, &message.address))
        return;
    struct message *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = message;
        run->delivery = task_start(deliver, free, copy);
    }
}

void job_ads_update(const json_t *snapshot, struct timespec written) {
    static struct timespec seen;
    bool same = written.tv_sec == seen.tv_sec && written.tv_nsec == seen.tv_nsec;
    if (same && !VEC_FIND(run, &runs, run->delivery))
        return;
    seen = snapshot ? written : (struct timespec){0};
    double now = clock_uptime();
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct target job = target_from(NULL, slot);
        struct run key = {job.who.starter, .ticks = job.who.starter_ticks, .told[PRIOR] = -1};
        struct run *run =
            VEC_FIND(each, &runs, each->starter == key.starter && each->ticks == key.ticks);
        if (!run && !(run = VEC_ADD(&runs, key)))
            continue;
        run->running = true;
        collect(run, now);
        if (!run->delivery && now >= run->quiet_until)
            tell(run, snapshot, slot, &job);
    }
    VEC_EACH (run, &runs)
        if (!run->running)
            task_release(&run->delivery);
    VEC_KEEP(run, &runs, run->running);
    VEC_EACH (run, &runs)
        run->running = false;
}
