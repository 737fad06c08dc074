/* Seeded groups of 100 jobs pass through a node that is bound by memory, under hard limits. The
 * learner sizes each job as it starts, from the siblings that have ended or have been stopped. */
#include "sizing/learner.h"
#include "unit.h"

enum { JOBS = 100, REQUEST_MIB = 1024, SEEDS = 12, REQUEUE_SECONDS = 5 };

enum kind {
    ALIKE,
    ALL_SHORT,
    THIRD_SHORT,
    LARGEST_FIRST,
    TEN_LARGE_FIRST,
    SMALLEST_FIRST,
    HEAVY_TAILED,
    FILLS,
    JVM,
    FAILS,
    KINDS
};
static const char *const NAMES[KINDS] = {
    "alike",          "alike and short", "a third short",  "largest first", "ten large first",
    "smallest first", "heavy-tailed",    "fills its slot", "JVM",           "failing"};

struct job {
    double need_mib, seconds;
    double reached; /* The share of its run after which it has its peak, or fails. */
    bool fails, done;
    double ready_at, ends_at; /* It runs while `ends_at` is set. */
    double retry_mib;
    struct sibling ad;
};

static double uniform(uint64_t *seed, double low, double high) {
    return low + (high - low) * random_below(seed, 10001) / 10000;
}

/* This is a share of the request. */
static double need_of(enum kind kind, int place, uint64_t *seed) {
    double noise = uniform(seed, 0.95, 1.05);
    switch (kind) {
    case ALL_SHORT:
        return 1.8 * noise;
    case LARGEST_FIRST:
        return noise * (0.2 + 2.8 * exp(-place / 10.0));
    case TEN_LARGE_FIRST:
        return noise * (place < 10 ? 2.8 : 0.5);
    case THIRD_SHORT:
        return noise * (random_below(seed, 3) ? 0.7 : 1.8);
    case SMALLEST_FIRST:
        return noise * (0.1 + 0.8 * place / JOBS);
    case HEAVY_TAILED:
        return fmin(0.15 / pow(uniform(seed, 0.0001, 1), 1 / 1.3), 3);
    case FILLS:
        return place == 0 ? 1.05 : 0;
    default:
        return 0.2 * noise;
    }
}

static void make_jobs(struct job *jobs, enum kind kind, uint64_t seed) {
    for (int i = 0; i < JOBS; i++) {
        struct job *job = &jobs[i];
        *job = (struct job){.need_mib = REQUEST_MIB * need_of(kind, i, &seed)};
        job->seconds = uniform(&seed, 70, 130);
        job->reached = uniform(&seed, 0.05, 1);
        job->fails = kind == FAILS && random_below(&seed, 5) == 0;
        job->ad = (struct sibling){.proc = (uint32_t)i,
                                   .requested_mib = REQUEST_MIB,
                                   .outgrown_mib = NAN,
                                   .measured = true};
    }
}

static double peak_of(enum kind kind, const struct job *job) {
    return fmax(job->need_mib, kind == FILLS ? 0.9 * job->ad.allocated_mib : 0);
}

static bool is_stopped(enum kind kind, const struct job *job) {
    return peak_of(kind, job) > job->ad.allocated_mib;
}

/* A JVM has a quarter of its slot as its heap. */
static bool exits_badly(enum kind kind, const struct job *job) {
    return job->fails || (kind == JVM && job->need_mib > job->ad.allocated_mib / 4);
}

static void end_run(enum kind kind, struct job *job, double now) {
    struct sibling *ad = &job->ad;
    bool stopped = is_stopped(kind, job), bad = stopped || exits_badly(kind, job);
    bool lowered = ad->allocated_mib < REQUEST_MIB;
    ad->peak_mib = ad->bound_mib = (float)fmin(peak_of(kind, job), ad->allocated_mib);
    ad->fell_short |= bad && lowered;
    job->done = !stopped && !(bad && lowered);
    job->ends_at = 0;
    if (job->done) {
        ad->succeeded = !bad;
        ad->run_seconds = (float)job->seconds;
        ad->ended = (uint32_t)now;
        return;
    }
    ad->outgrown_mib = stopped ? ad->allocated_mib : NAN;
    ad->lost_seconds += (float)(job->reached * job->seconds);
    ad->lost_runs++;
    job->retry_mib = lowered ? REQUEST_MIB : sizing_after_stop_mib(ad->allocated_mib);
    job->ready_at = now + REQUEUE_SECONDS;
}

static int compare_ends(const void *a, const void *b) {
    return ORDER(((const struct sibling *)a)->ended - 1, ((const struct sibling *)b)->ended - 1);
}

/* As in the daemon, each job counts once, as its ad is now. */
static double learn(const struct job *jobs, enum learn_mode mode, double now) {
    static struct learner learner;
    struct sibling ads[JOBS];
    size_t count = 0;
    learner = (struct learner){.requested_mib = REQUEST_MIB};
    for (int i = 0; mode != LEARN_OFF && i < JOBS; i++)
        if (jobs[i].done || jobs[i].retry_mib)
            ads[count++] = jobs[i].ad;
    qsort(ads, count, sizeof *ads, compare_ends);
    for (size_t i = 0; i < count; i++)
        learner_add(&learner, &ads[i], ads[i].ended ? ads[i].ended : now);
    return learner_size(&learner, &jobs->ad, mode, now).request_mib;
}

/* Returns the time that the group takes. */
static double run(enum kind kind, uint64_t seed, int at_once, enum learn_mode mode) {
    struct job jobs[JOBS];
    make_jobs(jobs, kind, seed);
    double free_mib = at_once * REQUEST_MIB;
    double next = 1;
    for (;;) {
        double now = next;
        for (struct job *job = jobs; job < jobs + JOBS; job++)
            if (job->ends_at == now) {
                free_mib += job->ad.allocated_mib;
                end_run(kind, job, now);
            }
        double learned = learn(jobs, mode, now);
        next = INFINITY;
        for (struct job *job = jobs; job < jobs + JOBS; job++) {
            double slot = sizing_slot_mib(fmax(learned, job->retry_mib));
            if (!job->done && !job->ends_at && job->ready_at <= now && slot <= free_mib) {
                free_mib -= job->ad.allocated_mib = (float)slot;
                job->ad.learned_mib = job->retry_mib ? NAN : (float)learned;
                bool early = is_stopped(kind, job) || exits_badly(kind, job);
                job->ends_at = now + job->seconds * (early ? job->reached : 1);
            }
            if (job->ends_at || job->ready_at > now)
                next = fmin(next, job->ends_at ? job->ends_at : job->ready_at);
        }
        if (isfinite(next))
            continue;
        for (struct job *job = jobs; job < jobs + JOBS; job++)
            ck_assert(job->done);
        return now;
    }
}

/* The worst of the seeds, against the same jobs without learning. */
static double slowest(enum kind kind, int at_once, enum learn_mode mode) {
    double worst = 0;
    for (uint64_t seed = 1; seed <= (runs_all_tests() ? SEEDS : 1); seed++)
        worst = fmax(worst, run(kind, seed, at_once, mode) / run(kind, seed, at_once, LEARN_OFF));
    return worst;
}

TEST(no_group_takes_over_a_tenth_longer_than_without_learning) {
    for (enum kind kind = 0; kind < KINDS; kind++)
        for (int at_once = 5; at_once <= 20; at_once *= 2)
            for (enum learn_mode mode = LEARN_UP; mode <= LEARN_BOTH; mode++) {
                double ratio = slowest(kind, at_once, mode);
                ck_assert_msg(ratio <= 1.1, "%s, %d at once: %.2f", NAMES[kind], at_once, ratio);
            }
}

TEST(groups_that_are_alike_gain) {
    ck_assert_double_lt(slowest(ALIKE, 10, LEARN_BOTH), 0.5);
    ck_assert_double_lt(slowest(ALL_SHORT, 10, LEARN_UP), 0.8);
}
