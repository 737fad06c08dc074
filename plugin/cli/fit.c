#include "cli/fit.h"
#include "cli/table.h"

static struct fit_job wanted = {.cpus = 1};
static bool whole_pool;

static const struct flag FLAGS[] = {
    {NULL, "MIB", .bytes = &wanted.request_bytes},
    {"--cpus", "N", .number = &wanted.cpus, .min = 1, .max = 1 << 16, .whole = true},
    {"--requires-memory", "MIB", .bytes = &wanted.required_bytes},
    {"--guaranteed", .on = &wanted.only_guaranteed},
    {"--pool", .on = &whole_pool},
    {0},
};

struct answer {
    struct builder out;
    struct fit_survey survey;
};

static json_t *fit_entry(const struct fit *fit, double stranded_bytes) {
    static const char *const STOPS[] = {"", "memory", "cpus", "requirement", "taken", "match"};
    struct builder out = builder_begin();
    put_number(&out, "jobs", fit->jobs);
    put_number(&out, "allocated_bytes", fit->slot.bytes);
    put_number(&out, "allocated_cpus", fit->slot.cpus);
    put_number(&out, "left_bytes", fit->left.bytes);
    put_number(&out, "stranded_bytes", stranded_bytes);
    put_text(&out, "limited_by", STOPS[fit->stop]);
    return builder_end(&out);
}

static bool add_slot(const struct slot_offer *offer, void *context) {
    struct answer *answer = context;
    struct slot_fit fit = fit_survey_slot(&answer->survey, offer);
    struct builder out = builder_begin();
    put_text(&out, "slot", offer->slot);
    put_text(&out, "kind", offer->partitionable ? "partitionable" : "static");
    put_flag(&out, "open", offer->open);
    put_number(&out, "total_bytes", offer->total_bytes);
    put_number(&out, "free_bytes", offer->open || offer->partitionable ? offer->free_bytes : 0);
    put_number(&out, "admits_bytes", offer->admits_bytes);
    put_number(&out, "guaranteed_bytes", offer->guaranteed_bytes);
    put_number(&out, "opportunistic_bytes", offer->opportunistic_bytes);
    put_number(&out, "rounded_bytes", offer->cut.bytes);
    put_text(&out, "rounding_setting", offer->cut.setting);
    put_text(&out, "rounding", offer->cut.expression);
    put(&out, "now", fit_entry(&fit.now, fit.stranded_now_bytes));
    put(&out, "empty", fit_entry(&fit.empty, fit.stranded_empty_bytes));
    put_item(&answer->out, "slots", builder_end(&out));
    return fit_survey_add(offer, &answer->survey);
}

static const char *limit_of(const json_t *slot) {
    return get_text(json_object_get(slot, "empty"), "limited_by");
}

static void add_row(struct table *table, const json_t *slot) {
    const json_t *now = json_object_get(slot, "now");
    const json_t *empty = json_object_get(slot, "empty");
    bool takes_any = get_number(empty, "jobs") != 0;
    struct shown size = cli_mib(get_number(now, "jobs") > 0 ? now : empty, "allocated_bytes");
    TABLE_ROW(table, cli_text(slot, "slot").text, get_text(slot, "kind"),
              cli_mib(slot, "total_bytes").text, cli_mib(slot, "free_bytes").text,
              takes_any ? size.text : "-", cli_count(now, "jobs", NULL).text,
              cli_count(empty, "jobs", NULL).text,
              takes_any ? cli_mib(empty, "stranded_bytes").text : "-",
              text_equal(limit_of(slot), "taken") ? "one job" : limit_of(slot),
              get_flag(slot, "open") ? "" : "(busy or closed)");
    if (!isnan(get_number(slot, "guaranteed_bytes")))
        table_note(table,
                   "The node overcommits. TOTAL is what it guarantees, of which %s is free. It has "
                   "%s for opportunistic jobs now.",
                   cli_size(slot, "guaranteed_bytes").text,
                   cli_size(slot, "opportunistic_bytes").text);
    else if (!isnan(get_number(slot, "admits_bytes")))
        table_note(table, "The node is short of memory, and takes no request above %s now.",
                   cli_size(slot, "admits_bytes").text);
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
    const json_t *empty = json_object_get(slot, "empty");
    if (get_number(empty, "allocated_cpus") > get_number(answer, "cpus"))
        cli_paragraph(1, "", "In %s, each job takes %s.", name,
                      cli_count(empty, "allocated_cpus", "core").text);
}

static void print_requirement_note(const json_t *answer) {
    double least = NAN;
    JSON_EACH (slot, json_object_get(answer, "slots"))
        least = fmin(least, get_number(json_object_get(slot, "empty"), "allocated_bytes"));
    struct formatted note = fit_requirement_note(get_number(answer, "required_bytes"), least);
    if (note.text[0])
        cli_paragraph(0, "", "%s", note.text);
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
    print_requirement_note(answer);
    putchar('\n');
    struct table table = TABLE("SLOT", "KIND", ">TOTAL", ">FREE", ">GETS", ">NOW", ">EMPTY",
                               ">STRANDED", "LIMITED BY", "");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        add_row(&table, slot);
    table_print(&table);
    puts("\n Sizes are in MiB. NOW and EMPTY count jobs, by memory and cores alone.");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        print_rounding(answer, slot);
}

static int fit_pool(void) {
    struct builder out = builder_begin_document();
    int status = fit_pool_put(&out, &wanted, NULL);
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
    struct answer answer = {builder_begin_document(), fit_begin(&wanted)};
    struct offer_query query = {wanted.request_bytes,  wanted.cpus, add_slot, &answer, NULL,
                                wanted.only_guaranteed};
    struct condor startd;
    put_list(&answer.out, "slots");
    bool answered = this_node_startd(&startd, sampler) && slot_offers_of_node(&startd, &query);
    int status = fit_put_answer(&answer.out, &answer.survey);
    fit_survey_free(&answer.survey);
    if (answered)
        return cli_show(&answer.out, print_answer, status);
    log_line(LOG_ERR, "cannot ask the startd for its slots: %s", startd.problem);
    json_decref(builder_end(&answer.out));
    return EXIT_FAILURE;
}

COMMAND(
    fit, TO_LOOK, FLAGS,
    "Show what a request would get here or in the pool, how many fit, and what would be stranded.");
