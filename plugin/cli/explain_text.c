#include "cli/explain.h"

enum { INDENT = 11 };

static void print_allocation(const json_t *slot) {
    double allocated = get_number(slot, "allocated_bytes");
    double requested = get_number(slot, "requested_bytes");
    double rounded = get_number(slot, "rounded_bytes");
    char why[900] = "";
    if (text_equal(get_text(slot, "kind"), "static"))
        TEXT_COPY(why, " A static slot has its size whatever the job asks for.");
    else if (allocated == requested)
        TEXT_COPY(why, " That is the request, unrounded.");
    else if (get_text(slot, "rounding")[0])
        TEXT_FORMAT(why, " The startd rounds requests by %s = %s.",
                    get_text(slot, "rounding_setting"), get_text(slot, "rounding"));
    if (allocated > requested && fabs(allocated - rounded) > 0)
        TEXT_APPEND(why,
                    " That gives %s, so this slot was cut for an earlier job on the same claim, or "
                    "by an earlier rule.",
                    cli_size(slot, "rounded_bytes").text);
    cli_paragraph(INDENT, "Allocated", "%s.%s", cli_size(slot, "allocated_bytes").text, why);
    if (!isnan(get_number(slot, "limit_bytes")))
        cli_paragraph(INDENT, "Limit", "%s. The kernel keeps the job's RAM below that.",
                      cli_size(slot, "limit_bytes").text);
    else if (!isnan(get_number(slot, "used_bytes")))
        cli_paragraph(INDENT, "Limit", "None found: the kernel lets the job outgrow its slot.");
}

static void print_use(const json_t *slot) {
    static const char *const PARTS[][2] = {{"peak_bytes", "at its peak"},
                                           {"shared_bytes", "shared"},
                                           {"swap_bytes", "more in swap"},
                                           {"cache_bytes", "of page cache, not counted"}};
    char text[300] = "";
    if (!isnan(get_number(slot, "used_ratio")))
        TEXT_FORMAT(text, ", %.0f%% of the allocation", 100 * get_number(slot, "used_ratio"));
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (get_number(slot, PARTS[i][0]) >= MIB)
            TEXT_APPEND(text, "; %s %s", cli_size(slot, PARTS[i][0]).text, PARTS[i][1]);
    cli_paragraph(INDENT, "Used", "%s%s.", cli_size(slot, "used_bytes").text, text);
    if (!json_object_get(slot, "programs"))
        cli_paragraph(INDENT, "", "Only root is shown the programs.");
    JSON_EACH (program, json_object_get(slot, "programs"))
        if (get_number(program, "used_bytes") >= MIB / 2)
            printf("%*s%12s  %s\n", INDENT, "", cli_size(program, "used_bytes").text,
                   cli_text(program, "name").text);
    if (get_number(slot, "exceeded_bytes") > 0)
        printf("%-*s%s%s over the allocation.%s\n", INDENT, "Exceeded", cli_tone(TONE_BAD),
               cli_size(slot, "exceeded_bytes").text, cli_tone(TONE_PLAIN));
}

void explain_print(const json_t *slot) {
    printf("Job %s of %s has run in %s for %s.\n\n", cli_text(slot, "job").text,
           cli_text(slot, "owner").text, cli_text(slot, "slot").text,
           show(round(get_number(slot, "running_seconds")), UNIT_SECONDS).text);
    cli_paragraph(INDENT, "Requested", "%s.", cli_size(slot, "requested_bytes").text);
    print_allocation(slot);
    print_use(slot);
    cli_paragraph(INDENT, "HTCondor", "MemoryUsage is %s.",
                  cli_size(slot, "htcondor_usage_bytes").text);
    JSON_EACH (difference, json_object_get(slot, "differences"))
        cli_paragraph(INDENT, "", "%s", get_text(difference, "text"));
}
