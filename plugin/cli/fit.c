#include "cli/fit.h"

#include "account/fit.h"
#include "account/totals.h"

enum { NAME, KIND, ID, TYPE, OPEN, FREE_MEMORY, FREE_CPUS, ALL_MEMORY, ALL_CPUS, CELLS };

struct survey {
    struct condor condor;
    struct fit_job job;
    struct builder out;
    double jobs_now, jobs_empty, stranded_bytes; /* These leave out unknown slots. */
    bool unknown;
};

static struct fit_room room_of(const char *memory, const char *cpus) {
    return (struct fit_room){ads_number(memory) * MIB, ads_number(cpus)};
}

static double stranded(const struct fit *fit, const struct fit_slot *slot) {
    return slot->partitionable ? totals_stranded(fit->left.bytes, fit->left.cpus,
                                                 SAMPLER_DEFAULTS.smallest_request.number)
                               : 0;
}

static json_t *fit_entry(const struct fit *fit, const struct fit_slot *slot) {
    static const char *const STOPS[] = {"", "memory", "cpus", "requirement", "taken"};
    struct builder out = builder_begin();
    put_number(&out, "jobs", fit->jobs);
    put_number(&out, "allocated_bytes", fit->slot_bytes);
    put_number(&out, "left_bytes", fit->left.bytes);
    put_number(&out, "stranded_bytes", stranded(fit, slot));
    put_text(&out, "limited_by", STOPS[fit->stop]);
    return builder_end(&out);
}

static bool add_slot(struct survey *survey, char *const cell[CELLS]) {
    const struct fit_job *job = &survey->job;
    struct fit_slot slot = {.partitionable = text_equal(cell[KIND], "\"Partitionable\"")};
    struct rounding rounding = {.bytes = NAN};
    struct setting must = {0};
    if (slot.partitionable &&
        !(startd_read_rounding(&survey->condor, ads_number(cell[ID]), job->request_bytes, job->cpus,
                               &rounding) &&
          startd_read_setting(&survey->condor, "MUST_MODIFY_REQUEST_EXPRS", &must)))
        return false;
    slot.rounded_bytes = rounding.bytes;
    slot.must_round =
        !strcasecmp(must.value, "true") || text_equal(rounding.setting, "CONSUMPTION_MEMORY");

    bool open = text_equal(cell[OPEN], "true");
    struct fit_room spare = room_of(cell[FREE_MEMORY], cell[FREE_CPUS]);
    struct fit_room all = room_of(cell[ALL_MEMORY], cell[ALL_CPUS]);
    struct fit now = open ? fit_fill(job, &slot, spare) : (struct fit){0, NAN, spare, FIT_TAKEN};
    struct fit empty = fit_fill(job, &slot, all);
    survey->unknown |= isnan(now.jobs + empty.jobs);
    survey->jobs_now += fmax(now.jobs, 0);
    survey->jobs_empty += fmax(empty.jobs, 0);
    survey->stranded_bytes += empty.jobs > 0 ? stranded(&empty, &slot) : 0;

    char name[SLOT_SIZE];
    ads_string(cell[NAME], '@', name, sizeof name);
    struct builder out = builder_begin();
    put_text(&out, "slot", name);
    put_text(&out, "kind", slot.partitionable ? "partitionable" : "static");
    put_flag(&out, "open", open);
    put_number(&out, "total_bytes", all.bytes);
    put_number(&out, "free_bytes", open || slot.partitionable ? spare.bytes : 0);
    put_number(&out, "rounded_bytes", rounding.bytes);
    put_text(&out, "rounding_setting", rounding.setting);
    put_text(&out, "rounding", rounding.expression);
    put(&out, "now", fit_entry(&now, &slot));
    put(&out, "empty", fit_entry(&empty, &slot));
    put_item(&survey->out, "slots", builder_end(&out));
    return true;
}

/* As in 50-slotmem.conf, what jobs have borrowed is not on offer. */
static const char IS_OPEN[] =
    "(State == \"Unclaimed\" || State == \"Backfill\") && Draining =!= true && Start =!= false && "
    "(PartitionableSlot =?= true || (SlotmemBorrowed > 0 && SlotmemOffered < Memory) =!= true)";
static const char ON_OFFER[] = "ifThenElse((PartitionableSlot && SlotmemBorrowed > 0) =?= true, "
                               "max({0, Memory - SlotmemBorrowed}), Memory)";

static bool add_slots(struct survey *survey) {
    AUTO_FREE char *text = STARTD_STATUS(
        &survey->condor, "-constraint", "SlotType =!= \"Dynamic\"", "-af:tV", "Name", "SlotType",
        "SlotID", "SlotTypeID", IS_OPEN, ON_OFFER, "Cpus", "TotalSlotMemory", "TotalSlotCpus");
    char *rest = text;
    size_t count = 0;
    for (char *cell[CELLS]; ads_row(&rest, cell, CELLS); count++)
        if (!add_slot(survey, cell))
            return false;
    return count;
}

static int answer(const struct fit_job *job) {
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    if (sampler.host.can_inspect)
        sampler_run_to_rest(&sampler);
    struct survey survey = {.job = *job, .out = builder_begin_document()};
    struct builder *out = &survey.out;
    put_number(out, "requested_bytes", job->request_bytes);
    put_number(out, "required_bytes", job->required_bytes ? job->required_bytes : NAN);
    put_number(out, "cpus", job->cpus);
    put_list(out, "slots");
    bool answered = cli_open_startd(&survey.condor, &sampler) && add_slots(&survey);
    sampler_close(&sampler);
    if (!answered) {
        log_line(LOG_ERR, "cannot ask the startd for its slots: %s", survey.condor.problem);
        json_decref(builder_end(out));
        return EXIT_FAILURE;
    }
    static const char *const VERDICTS[] = {[EXIT_SUCCESS] = "now",
                                           [EXIT_FAILURE] = "unknown",
                                           [EXIT_NO] = "later",
                                           [EXIT_NEVER] = "never"};
    int status = survey.jobs_now     ? EXIT_SUCCESS
                 : survey.unknown    ? EXIT_FAILURE
                 : survey.jobs_empty ? EXIT_NO
                                     : EXIT_NEVER;
    double unknown = survey.unknown ? NAN : 0;
    put_text(out, "fits", VERDICTS[status]);
    put_number(out, "jobs_now", survey.jobs_now + unknown);
    put_number(out, "jobs_empty", survey.jobs_empty + unknown);
    put_number(out, "stranded_bytes", survey.stranded_bytes + unknown);
    return cli_show(builder_end(out), fit_print, status);
}

static struct fit_job wanted = {.cpus = 1};

static const struct flag FLAGS[] = {
    {NULL, "MIB", .bytes = &wanted.request_bytes},
    {"--cpus", "N", .number = &wanted.cpus, .min = 1, .max = 1 << 16, .whole = true},
    {"--requires-memory", "MIB", .bytes = &wanted.required_bytes},
    {0},
};

static int command_fit(void) {
    return answer(&wanted);
}

COMMAND(fit, TO_LOOK, FLAGS,
        "Show what a request would get here, how many fit, and what would be stranded.");
