#include "account/fit.h"
#include "account/totals.h"
#include "cli/cli.h"

enum { NAME, KIND, ID, TYPE, OPEN, FREE_MEMORY, FREE_CPUS, ALL_MEMORY, ALL_CPUS, CELLS };

static struct fit_job wanted = {.cpus = 1};

static const struct flag FLAGS[] = {
    {NULL, "MIB", .bytes = &wanted.request_bytes},
    {"--cpus", "N", .number = &wanted.cpus, .min = 1, .max = 1 << 16, .whole = true},
    {"--requires-memory", "MIB", .bytes = &wanted.required_bytes},
    {0},
};

struct survey {
    struct condor condor;
    struct builder out;
    double jobs_now, jobs_empty, stranded_bytes; /* These leave out unknown slots. */
    bool unknown;
};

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
    struct fit_slot slot = {.partitionable = text_equal(cell[KIND], "\"Partitionable\"")};
    struct rounding rounding = {.bytes = NAN};
    struct setting must = {0};
    if (slot.partitionable &&
        !(startd_read_rounding(&survey->condor, ads_number(cell[ID]), wanted.request_bytes,
                               wanted.cpus, &rounding) &&
          startd_read_setting(&survey->condor, "MUST_MODIFY_REQUEST_EXPRS", &must)))
        return false;
    slot.rounded_bytes = rounding.bytes;
    slot.must_round =
        !strcasecmp(must.value, "true") || text_equal(rounding.setting, "CONSUMPTION_MEMORY");

    bool open = text_equal(cell[OPEN], "true");
    struct fit_room spare = {ads_number(cell[FREE_MEMORY]) * MIB, ads_number(cell[FREE_CPUS])};
    struct fit_room all = {ads_number(cell[ALL_MEMORY]) * MIB, ads_number(cell[ALL_CPUS])};
    struct fit now =
        open ? fit_fill(&wanted, &slot, spare) : (struct fit){0, NAN, spare, FIT_TAKEN};
    struct fit empty = fit_fill(&wanted, &slot, all);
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
    size_t count = 0;
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS); count++)
        if (!add_slot(survey, cell))
            return false;
    return count;
}

static const char *limit_of(const json_t *slot) {
    return get_text(json_object_get(slot, "empty"), "limited_by");
}

static struct shown jobs_of(const json_t *fit) {
    double jobs = get_number(fit, "jobs");
    return isnan(jobs) ? (struct shown){"?"} : show(jobs, UNIT_NUMBER);
}

static void print_row(const json_t *slot) {
    const json_t *now = json_object_get(slot, "now");
    const json_t *empty = json_object_get(slot, "empty");
    bool takes_any = get_number(empty, "jobs") != 0;
    struct shown size = cli_mib(get_number(now, "jobs") > 0 ? now : empty, "allocated_bytes");
    printf("%-9s %-13s %7s %7s %7s %4s %5s %8s  %s%s\n", cli_text(slot, "slot").text,
           get_text(slot, "kind"), cli_mib(slot, "total_bytes").text,
           cli_mib(slot, "free_bytes").text, takes_any ? size.text : "-", jobs_of(now).text,
           jobs_of(empty).text, takes_any ? cli_mib(empty, "stranded_bytes").text : "-",
           text_equal(limit_of(slot), "taken") ? "one job" : limit_of(slot),
           get_flag(slot, "open") ? "" : " (busy or closed)");
}

static void print_rounding(const json_t *answer, const json_t *slot) {
    if (!get_text(slot, "rounding")[0])
        return;
    const char *name = get_text(slot, "slot");
    if (isnan(get_number(slot, "rounded_bytes")))
        cli_paragraph(1, "", "%s rounds by %s = %s, which needs more of the job than its size.",
                      name, get_text(slot, "rounding_setting"), get_text(slot, "rounding"));
    else
        cli_paragraph(1, "", "%s makes %s of %s, by %s = %s.", name,
                      cli_size(slot, "rounded_bytes").text,
                      cli_size(answer, "requested_bytes").text, get_text(slot, "rounding_setting"),
                      get_text(slot, "rounding"));
    if (text_equal(limit_of(slot), "requirement") &&
        !get_number(json_object_get(slot, "empty"), "jobs"))
        cli_paragraph(1, "",
                      "Memory >= %.0f can never be met in %s: the job is matched again with the "
                      "slot that was cut for its request.%s",
                      get_number(answer, "required_bytes") / MIB, name,
                      get_number(answer, "required_bytes") <= get_number(slot, "total_bytes")
                          ? " Put that size in request_memory, and drop the requirement."
                          : "");
}

static void print_summary(const json_t *answer) {
    const char *fits = get_text(answer, "fits");
    double now = get_number(answer, "jobs_now");
    if (text_equal(fits, "never"))
        printf("%sThis job can never start here.%s\n", cli_tone(TONE_BAD), cli_tone(TONE_PLAIN));
    else if (isnan(now))
        puts("How many such jobs fit is unknown.");
    else
        printf("%sRoom for %.0f now%s, and for %.0f on the empty node, which would strand %s.\n",
               cli_tone(now ? TONE_GOOD : TONE_WARNING), now, cli_tone(TONE_PLAIN),
               get_number(answer, "jobs_empty"), cli_size(answer, "stranded_bytes").text);
}

static void print_answer(const json_t *answer) {
    print_summary(answer);
    puts("\nSLOT      KIND            TOTAL    FREE    GETS  NOW EMPTY STRANDED  LIMITED BY");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        print_row(slot);
    puts("\n Sizes are in MiB. NOW and EMPTY count jobs, by memory and cores alone.");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        print_rounding(answer, slot);
}

static int exit_status(const struct survey *survey) {
    if (survey->jobs_now)
        return EXIT_SUCCESS;
    if (survey->unknown)
        return EXIT_FAILURE;
    return survey->jobs_empty ? EXIT_NO : EXIT_NEVER;
}

static int command_fit(void) {
    struct sampler *sampler = cli_sampler();
    if (sampler->host.can_inspect)
        sampler_run_to_rest(sampler);
    struct survey survey = {.out = builder_begin_document()};
    struct builder *out = &survey.out;
    put_number(out, "requested_bytes", wanted.request_bytes);
    put_number(out, "required_bytes", wanted.required_bytes ? wanted.required_bytes : NAN);
    put_number(out, "cpus", wanted.cpus);
    put_list(out, "slots");
    if (!cli_open_startd(&survey.condor, sampler) || !add_slots(&survey)) {
        log_line(LOG_ERR, "cannot ask the startd for its slots: %s", survey.condor.problem);
        json_decref(builder_end(out));
        return EXIT_FAILURE;
    }
    static const char *const ANSWERS[] = {[EXIT_SUCCESS] = "now",
                                          [EXIT_FAILURE] = "unknown",
                                          [EXIT_NO] = "later",
                                          [EXIT_NEVER] = "never"};
    int status = exit_status(&survey);
    double unknown = survey.unknown ? NAN : 0;
    put_text(out, "fits", ANSWERS[status]);
    put_number(out, "jobs_now", survey.jobs_now + unknown);
    put_number(out, "jobs_empty", survey.jobs_empty + unknown);
    put_number(out, "stranded_bytes", survey.stranded_bytes + unknown);
    return cli_show(out, print_answer, status);
}

COMMAND(fit, TO_LOOK, FLAGS,
        "Show what a request would get here, how many fit, and what would be stranded.");
