#include "cli/fit.h"

#include "account/fit.h"
#include "account/totals.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/ask.h"

#include <math.h>
#include <string.h>

static const double MAX_MIB = 1 << 30, MAX_CPUS = 1 << 16;

enum { NAME, KIND, ID, TYPE, OPEN, FREE_MEMORY, FREE_CPUS, ALL_MEMORY, ALL_CPUS, CELLS };

struct survey {
    struct asker asker;
    struct fit_job job;
    struct builder out;
    double jobs_now, jobs_empty, stranded_bytes; /* Over the slots that are known. */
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
    if (slot.partitionable && !(ask_rounding(&survey->asker, ads_number(cell[ID]),
                                             job->request_bytes, job->cpus, &rounding) &&
                                ask_setting(&survey->asker, "MUST_MODIFY_REQUEST_EXPRS", &must)))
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
    AUTO_FREE char *text = ASK_SLOTS(&survey->asker, "-constraint", "SlotType =!= \"Dynamic\"",
                                     "-af:tV", "Name", "SlotType", "SlotID", "SlotTypeID", IS_OPEN,
                                     ON_OFFER, "Cpus", "TotalSlotMemory", "TotalSlotCpus");
    char *rest = text;
    size_t count = 0;
    for (char *cell[CELLS]; text && ask_row(&rest, cell, CELLS); count++)
        if (!add_slot(survey, cell))
            return false;
    return count;
}

static int answer(const struct fit_job *job, bool json) {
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
    bool answered = ask_open(&survey.asker, &sampler) && add_slots(&survey);
    sampler_close(&sampler);
    if (!answered) {
        log_line(LOG_ERR, "cannot ask the startd for its slots: %s", survey.asker.problem);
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
    return cli_show(builder_end(out), json, fit_print, status);
}

/* As in a submit file, a bare number is MiB, and a size is rounded up to them. */
static bool read_size(const char *what, const char *text, double *bytes) {
    struct amount amount = {0};
    if (text && amount_parse(text, UNIT_BYTES, &amount) && !amount.is_share) {
        bool bare = amount_parse(text, UNIT_NUMBER, &(struct amount){0});
        double mib = ceil(bare ? amount.number : amount.number / MIB);
        *bytes = mib * MIB;
        if (mib >= 1 && mib <= MAX_MIB)
            return true;
    }
    log_line(LOG_ERR, "%s expects MiB from 1 to %.0f, or a size such as 2G", what, MAX_MIB);
    return false;
}

static bool read_cpus(const char *text, double *cpus) {
    *cpus = text ? ads_number(text) : NAN;
    if (*cpus >= 1 && *cpus <= MAX_CPUS && *cpus == floor(*cpus))
        return true;
    log_line(LOG_ERR, "--cpus expects a whole number from 1 to %.0f", MAX_CPUS);
    return false;
}

static int command_fit(int count, char **arguments) {
    struct fit_job job = {.cpus = 1};
    bool json = false;
    bool good = true;
    for (int i = 0; good && i < count; i++) {
        if (text_equal(arguments[i], "--json"))
            json = true;
        else if (text_equal(arguments[i], "--requires-memory"))
            good = read_size("--requires-memory", arguments[++i], &job.required_bytes);
        else if (text_equal(arguments[i], "--cpus"))
            good = read_cpus(arguments[++i], &job.cpus);
        else if (arguments[i][0] == '-' || job.request_bytes)
            return cli_bad_argument("fit", arguments[i]);
        else
            good = read_size("the request", arguments[i], &job.request_bytes);
    }
    if (!good)
        return EXIT_USAGE;
    return job.request_bytes ? answer(&job, json) : cli_bad_argument("fit", NULL);
}

COMMAND(fit, TO_LOOK, "MIB [--cpus N] [--requires-memory MIB] [--json]",
        "Show what a request would get here, how many fit, and what would be stranded.");
