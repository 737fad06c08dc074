#include "account/programs.h"

static const double LEAST_NAMED_BYTES = 4 * MIB;

/* Past this many programs in one job, the smallest so far makes way. */
enum { MAX_TALLIED = 128 };

typedef VEC(struct program) tally;

static int add(tally *programs, const struct process *process) {
    double bytes = (double)pages_in_ram(process->pss.own);
    struct program *smallest = NULL;
    VEC_EACH (program, programs) {
        if (memcmp(program->name, process->name, PROGRAM_SIZE) == 0) {
            program->bytes += bytes;
            return 0;
        }
        if (!smallest || program->bytes < smallest->bytes)
            smallest = program;
    }
    bool full = smallest && programs->count == MAX_TALLIED;
    struct program *place = full ? smallest : VEC_PUSH(programs);
    if (!place)
        return -ENOMEM;
    if (bytes >= place->bytes) {
        memcpy(place->name, process->name, PROGRAM_SIZE);
        place->bytes = bytes;
    }
    return 0;
}

static bool node_admits(struct ledger *ledger, const char *name) {
    if (VEC_FIND(known, &ledger->program_names, text_equal(known->text, name)))
        return true;
    struct program_name *added =
        ledger->program_names.count < MAX_PROGRAM_NAMES ? VEC_PUSH(&ledger->program_names) : NULL;
    return added && TEXT_COPY(added->text, name);
}

static bool admit(struct ledger *ledger, struct job *job, const char *name) {
    if (!name[0] || text_equal(name, REST_OF_PROGRAMS))
        return false;
    for (size_t i = 0; i < PROGRAM_NAMES_PER_JOB; i++) {
        if (!job->totals.named[i][0])
            return node_admits(ledger, name) && TEXT_COPY(job->totals.named[i], name);
        if (text_equal(job->totals.named[i], name))
            return true;
    }
    return false;
}

static int largest_first(const void *a, const void *b) {
    return ORDER(((const struct program *)b)->bytes, ((const struct program *)a)->bytes);
}

static void choose(struct ledger *ledger, struct job *job, tally *programs) {
    double rest = job->subject.value[SLOT_USED];
    job->totals.program_count = 0;
    if (isnan(rest))
        return;
    VEC_SORT(programs, largest_first);
    VEC_EACH (program, programs) {
        /* A cgroup's total and its processes are not read at the same instant. */
        program->bytes = fmin(program->bytes, rest);
        if (job->totals.program_count == MAX_PROGRAMS || program->bytes < LEAST_NAMED_BYTES)
            break;
        if (!admit(ledger, job, program->name))
            continue;
        job->totals.programs[job->totals.program_count++] = *program;
        rest -= program->bytes;
    }
    job->totals.programs[job->totals.program_count++] = (struct program){REST_OF_PROGRAMS, rest};
}

int programs_compute(struct ledger *ledger) {
    tally *tallies = calloc(ledger->jobs.count + 1, sizeof *tallies);
    int error = tallies ? 0 : -ENOMEM;
    VEC_EACH (process, &ledger->processes) {
        const struct job *job =
            process_is_billed(process) ? ledger_job(ledger, process->verdict.job) : NULL;
        if (!error && job && job->state == JOB_RUNNING)
            error = add(&tallies[job - ledger->jobs.at], process);
    }
    VEC_EACH (job, &ledger->jobs) {
        tally programs = tallies ? tallies[job - ledger->jobs.at] : (tally){0};
        if (error)
            programs.count = 0;
        if (job->state == JOB_RUNNING)
            choose(ledger, job, &programs);
        VEC_FREE(&programs);
    }
    free(tallies);
    return error;
}
