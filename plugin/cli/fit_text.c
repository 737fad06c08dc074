#include "cli/fit.h"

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
    double size = get_number(get_number(now, "jobs") > 0 ? now : empty, "allocated_bytes");
    printf("%-9s %-13s %7s %7s %7s %4s %5s %8s  %s%s\n", cli_text(slot, "slot").text,
           get_text(slot, "kind"), cli_mib(get_number(slot, "total_bytes")).text,
           cli_mib(get_number(slot, "free_bytes")).text, takes_any ? cli_mib(size).text : "-",
           jobs_of(now).text, jobs_of(empty).text,
           takes_any ? cli_mib(get_number(empty, "stranded_bytes")).text : "-",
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

static void print_verdict(const json_t *answer) {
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

void fit_print(const json_t *answer) {
    print_verdict(answer);
    puts("\nSLOT      KIND            TOTAL    FREE    GETS  NOW EMPTY STRANDED  LIMITED BY");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        print_row(slot);
    puts("\n Sizes are in MiB. NOW and EMPTY count jobs, by memory and cores alone.");
    JSON_EACH (slot, json_object_get(answer, "slots"))
        print_rounding(answer, slot);
}
