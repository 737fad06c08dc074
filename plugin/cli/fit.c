#include "cli/fit.h"

static struct fit_job wanted = {.cpus = 1};
static bool whole_pool;

static const struct flag FLAGS[] = {
    {NULL, "MIB", .bytes = &wanted.request_bytes},
    {"--cpus", "N", .number = &wanted.cpus, .min = 1, .max = 1 << 16, .whole = true},
    {"--requires-memory", "MIB", .bytes = &wanted.required_bytes},
    {"--pool", .on = &whole_pool},
    {0},
};

struct survey {
    struct condor condor;
    struct builder out;
    struct offers sum;
};

static json_t *fit_entry(const struct offer *offer, const struct fit *fit) {
    static const char *const STOPS[] = {"", "memory", "cpus", "requirement", "taken"};
    struct builder out = builder_begin();
    put_number(&out, "jobs", fit->jobs);
    put_number(&out, "allocated_bytes", fit->slot_bytes);
    put_number(&out, "left_bytes", fit->left.bytes);
    put_number(&out, "stranded_bytes", offer_stranded(offer, fit));
    put_text(&out, "limited_by", STOPS[fit->stop]);
    return builder_end(&out);
}

static bool add_slot(struct survey *survey, char *const cell[FIT_CELLS]) {
    struct rounding rounding = {.bytes = NAN};
    bool must = false;
    if (offer_is_partitionable(cell) &&
        !offer_ask_rounding(&survey->condor, &wanted, cell, &rounding, &must))
        return false;
    struct offer offer = offer_from(&wanted, cell, &rounding, must);
    offers_add(&survey->sum, &offer);

    char name[SLOT_SIZE];
    ads_string(cell[FIT_NAME], '@', name, sizeof name);
    struct builder out = builder_begin();
    put_text(&out, "slot", name);
    put_text(&out, "kind", offer.slot.partitionable ? "partitionable" : "static");
    put_flag(&out, "open", offer.open);
    put_number(&out, "total_bytes", offer.all.bytes);
    put_number(&out, "free_bytes", offer.open || offer.slot.partitionable ? offer.spare.bytes : 0);
    put_number(&out, "rounded_bytes", rounding.bytes);
    put_text(&out, "rounding_setting", rounding.setting);
    put_text(&out, "rounding", rounding.expression);
    put(&out, "now", fit_entry(&offer, &offer.now));
    put(&out, "empty", fit_entry(&offer, &offer.empty));
    put_item(&survey->out, "slots", builder_end(&out));
    return true;
}

static bool add_slots(struct survey *survey) {
    AUTO_FREE char *text =
        STARTD_STATUS(&survey->condor, "-constraint",
                      "SlotType =!= \"Dynamic\" && BackfillSlot =!= true", "-af:tV", FIT_COLUMNS);
    size_t count = 0;
    for (char *rest = text, *cell[FIT_CELLS]; ads_row(&rest, cell, FIT_CELLS); count++)
        if (!add_slot(survey, cell))
            return false;
    return count;
}

static const char *limit_of(const json_t *slot) {
    return get_text(json_object_get(slot, "empty"), "limited_by");
}

static void print_row(const json_t *slot) {
    const json_t *now = json_object_get(slot, "now");
    const json_t *empty = json_object_get(slot, "empty");
    bool takes_any = get_number(empty, "jobs") != 0;
    struct shown size = cli_mib(get_number(now, "jobs") > 0 ? now : empty, "allocated_bytes");
    printf("%-9s %-13s %7s %7s %7s %4s %5s %8s  %s%s\n", cli_text(slot, "slot").text,
           get_text(slot, "kind"), cli_mib(slot, "total_bytes").text,
           cli_mib(slot, "free_bytes").text, takes_any ? size.text : "-",
           cli_count(now, "jobs", NULL).text, cli_count(empty, "jobs", NULL).text,
           takes_any ? cli_mib(empty, "stranded_bytes").text : "-",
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

static int fit_pool(void) {
    struct builder out = builder_begin_document();
    int status = fit_pool_put(&out, &wanted);
    if (out.failed || json_object_get(out.object, "fits"))
        return cli_show(&out, fit_pool_print, status);
    json_decref(builder_end(&out));
    return status;
}

static int command_fit(void) {
    if (whole_pool)
        return fit_pool();
    struct sampler *sampler = this_node_sampler();
    if (sampler->host.can_inspect)
        sampler_run_to_rest(sampler);
    struct survey survey = {.out = builder_begin_document()};
    struct builder *out = &survey.out;
    put_list(out, "slots");
    if (!this_node_startd(&survey.condor, sampler) || !add_slots(&survey)) {
        log_line(LOG_ERR, "cannot ask the startd for its slots: %s", survey.condor.problem);
        json_decref(builder_end(out));
        return EXIT_FAILURE;
    }
    return cli_show(out, print_answer, offers_put(out, &wanted, &survey.sum));
}

COMMAND(
    fit, TO_LOOK, FLAGS,
    "Show what a request would get here or in the pool, how many fit, and what would be stranded.");
