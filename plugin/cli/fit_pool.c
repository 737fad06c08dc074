/* The answer of `slotmem fit --pool`, in words. */
#include "cli/fit.h"
#include "cli/table.h"

static struct formatted why_never(const json_t *answer) {
    double required = get_number(answer, "required_bytes");
    double requested = get_number(answer, "requested_bytes");
    if (fmax(required, requested) > get_number(answer, "largest_bytes"))
        return text_formatted(
            "The largest slot has %s%s.", cli_size(answer, "largest_bytes").text,
            required > requested ? FORMAT(", and it requires Memory >= %.0f", required / MIB) : "");
    return text_formatted("No slot has both its memory, once that is rounded up, and %s.",
                          cli_count(answer, "cpus", "core").text);
}

static struct formatted why_unmatched(const json_t *answer) {
    return text_formatted(
        "Its requirements, or START, keep it from %s with the memory and cores for it%s.",
        cli_count(answer, "slots_unmatched", "slot").text,
        get_number(answer, "slots_too_small") > 0
            ? FORMAT(", and it is too large for %s",
                     cli_count(answer, "slots_too_small", "slot").text)
            : "");
}

static struct formatted why_no_room(const json_t *answer) {
    static const char *const OBSTACLES[][2] = {
        {"slots_short_of_memory", "with too little memory free"},
        {"slots_short_of_cores", "with too few cores free"},
        {"slots_busy", "taken"},
        {"slots_closed", "closed or draining"}};
    struct formatted out = {""};
    for (size_t i = 0; i < COUNT_OF(OBSTACLES); i++)
        if (get_number(answer, OBSTACLES[i][0]) > 0)
            TEXT_APPEND(out.text, "%s%s %s", out.text[0] ? ", " : "It waits for one of these: ",
                        cli_count(answer, OBSTACLES[i][0], "slot").text, OBSTACLES[i][1]);
    if (!out.text[0])
        return out;
    TEXT_APPEND(out.text, ".");
    if (get_number(answer, "largest_free_bytes") > 0)
        TEXT_APPEND(out.text, " The most that is free in one place, with cores, is %s.",
                    cli_size(answer, "largest_free_bytes").text);
    if (get_number(answer, "required_bytes") > get_number(answer, "requested_bytes"))
        TEXT_APPEND(out.text, " It requires %s to be free.",
                    cli_size(answer, "required_bytes").text);
    return out;
}

bool fit_pool_waits(const json_t *answer) {
    return why_no_room(answer).text[0];
}

static struct formatted why_later(const json_t *answer) {
    struct formatted room = why_no_room(answer);
    if (!room.text[0])
        return text_formatted("No slot matches it now. %s", why_unmatched(answer).text);
    bool unmatched = get_number(answer, "slots_unmatched") > 0;
    return text_formatted("No slot has room for it now. %s%s%s", room.text, unmatched ? " " : "",
                          unmatched ? why_unmatched(answer).text : "");
}

struct formatted fit_pool_requirement_note(const json_t *answer) {
    double least = NAN;
    JSON_EACH (kind, json_object_get(answer, "kinds"))
        least = fmin(least, get_number(kind, "allocated_bytes"));
    return fit_requirement_note(get_number(answer, "required_bytes"), least);
}

struct formatted fit_pool_verdict(const json_t *answer) {
    const char *fits = get_text(answer, "fits");
    if (text_equal(fits, "never"))
        return text_formatted("This job can never start in this pool. %s", why_never(answer).text);
    if (text_equal(fits, "later"))
        return why_later(answer);
    if (!text_equal(fits, "now"))
        return text_formatted("Whether the pool has room for it is unknown.");
    if (isnan(get_number(answer, "jobs_now")))
        return text_formatted("There is room now, on at least %s.",
                              cli_count(answer, "nodes_now", "node").text);
    return text_formatted("Room for %.0f now, on %.0f of %s, which would strand %s.",
                          get_number(answer, "jobs_now"), get_number(answer, "nodes_now"),
                          cli_count(answer, "nodes", "node").text,
                          cli_size(answer, "stranded_now_bytes").text);
}

static void print_rounding(const json_t *answer, const json_t *kind) {
    const char *rule = get_text(kind, "rounding");
    if (!rule[0])
        return;
    if (get_number(kind, "allocated_cpus") > get_number(answer, "cpus"))
        cli_paragraph(1, "", "In %s, each job takes %s.", cli_count(kind, "slots", "slot").text,
                      cli_count(kind, "allocated_cpus", "core").text);
    if (isnan(get_number(kind, "rounded_bytes")))
        cli_paragraph(1, "", "In %s, %s = %s needs more of the job than its size.",
                      cli_count(kind, "slots", "slot").text, get_text(kind, "rounding_setting"),
                      rule);
    else
        cli_paragraph(
            1, "", "In %s, %s becomes %s, by %s = %s.%s", cli_count(kind, "slots", "slot").text,
            cli_size(answer, "requested_bytes").text, cli_size(kind, "rounded_bytes").text,
            get_text(kind, "rounding_setting"), rule,
            get_flag(kind, "rounding_assumed")
                ? " That is HTCondor's default, assumed where the rule is not known."
                : "");
}

void fit_pool_print(const json_t *answer) {
    cli_paragraph(0, "", "%s", fit_pool_verdict(answer).text);
    if (get_number(answer, "jobs_empty") > 0)
        printf("Room for %.0f in the empty pool, on %s, which would strand %s.\n",
               get_number(answer, "jobs_empty"), cli_count(answer, "nodes_empty", "node").text,
               cli_size(answer, "stranded_bytes").text);
    struct formatted note = fit_pool_requirement_note(answer);
    if (note.text[0])
        cli_paragraph(0, "", "%s", note.text);
    putchar('\n');
    struct table table =
        TABLE("KIND", ">SLOTS", ">LARGEST", ">GETS", ">NOW", ">EMPTY", ">STRANDED");
    JSON_EACH (kind, json_object_get(answer, "kinds")) {
        bool takes_any = get_number(kind, "jobs_empty") != 0;
        TABLE_ROW(&table, get_text(kind, "kind"), cli_count(kind, "slots", NULL).text,
                  cli_mib(kind, "largest_bytes").text,
                  takes_any ? cli_mib(kind, "allocated_bytes").text : "-",
                  cli_count(kind, "jobs_now", NULL).text, cli_count(kind, "jobs_empty", NULL).text,
                  takes_any ? cli_mib(kind, "stranded_bytes").text : "-");
    }
    table_print(&table);
    puts("\n Sizes are in MiB. NOW and EMPTY count jobs, by memory and cores alone.");
    JSON_EACH (kind, json_object_get(answer, "kinds"))
        print_rounding(answer, kind);
}
