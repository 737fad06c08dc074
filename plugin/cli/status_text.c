#include "cli/look.h"
#include "condor/drain.h"

#include <time.h>

enum { BAR_CELLS = 10, OVER_CELLS = 5 };
static const double NEARLY_FULL = 0.9;

struct widths {
    int slot, job, owner;
};

static struct shown size_of(const json_t *object, const char *key) {
    return show(get_number(object, key), UNIT_BYTES);
}

static struct shown mib_of(const json_t *object, const char *key) {
    return cli_mib(get_number(object, key));
}

static void print_node(const json_t *node, const json_t *htcondor) {
    printf("Node   %s of RAM, %s available, %s of headroom\n", size_of(node, "total_bytes").text,
           size_of(node, "available_bytes").text, size_of(node, "headroom_bytes").text);
    printf("Held   jobs %s, leftover %s, other %s; zombie pressure %s; %s defunct\n",
           size_of(node, "jobs_used_bytes").text, size_of(node, "leftover_bytes").text,
           size_of(node, "other_bytes").text,
           show(get_number(node, "zombie_pressure"), UNIT_RATIO).text,
           show(get_number(node, "defunct_processes"), UNIT_NUMBER).text);
    if (!json_is_boolean(htcondor))
        puts("Slots  unknown: other users' processes cannot be listed");
    else if (json_is_false(htcondor))
        puts("Slots  no HTCondor startd runs here");
    else if (get_number(node, "startd_up") != 1)
        printf("Slots  %sthe startd does not answer%s\n", cli_tone(TONE_BAD), cli_tone(TONE_PLAIN));
    else
        printf("Slots  %s allocated, %s unallocated, %s of that stranded\n",
               size_of(node, "allocated_bytes").text, size_of(node, "unallocated_bytes").text,
               size_of(node, "stranded_bytes").text);
}

/* Prints nothing in the usual state. */
static void print_state(const char *label, const char *state, const char *usual,
                        const char *reason) {
    if (!text_equal(state, usual))
        printf("%-6s %s%s%s%s%s\n", label, cli_tone(state[0] ? TONE_WARNING : TONE_PLAIN),
               state[0] ? state : "unknown", cli_tone(TONE_PLAIN), reason[0] ? ": " : "", reason);
}

static void print_controls(const json_t *status) {
    const char *mode = get_text(status, "actions");
    printf("Mode   %s\n", text_equal(mode, "none") ? "no actions" : mode[0] ? mode : "unknown");

    char pause[64] = "until slotmem resume";
    double until = get_number(status, "paused_until");
    struct tm parts;
    if (until < 1e11 && localtime_r(&(time_t){(time_t)until}, &parts))
        strftime(pause, sizeof pause, "until %F %T", &parts);
    const json_t *paused = json_object_get(status, "paused");
    print_state("Paused",
                json_is_true(paused)    ? pause
                : json_is_false(paused) ? "no"
                                        : "",
                "no", "");

    print_state("Gate", get_text(status, "gate"), "open", get_text(status, "gate_reason"));
    const char *drain = get_text(status, "drain");
    const char *reason = get_text(status, "drain_reason");
    const char *own_reason = text_after(reason, DRAIN_REASON_PREFIX);
    if (own_reason)
        print_state("Drain", "by slotmem", "none", own_reason);
    else
        print_state("Drain", text_equal(drain, "other") ? "by someone else" : drain, "none",
                    reason);
}

/* The bar fills up to the allocation, and gets a '!' for each fifth of that beyond it. */
static void print_bar(double ratio) {
    if (isnan(ratio)) {
        putchar('\n');
        return;
    }
    int filled = (int)round(fmin(fmax(ratio, 0), 1) * BAR_CELLS);
    int over = (int)ceil(fmin(fmax(ratio - 1, 0), 1) * OVER_CELLS);
    enum tone tone = ratio > 1 ? TONE_BAD : ratio >= NEARLY_FULL ? TONE_WARNING : TONE_GOOD;
    printf("  %s[%.*s%.*s]%-*.*s %3.0f%%%s\n", cli_tone(tone), filled, "##########",
           BAR_CELLS - filled, "..........", OVER_CELLS, over, "!!!!!", ratio * 100,
           cli_tone(TONE_PLAIN));
}

static void print_processes(const json_t *holder, int indent) {
    JSON_EACH (process, json_object_get(holder, "processes")) {
        char label[64];
        TEXT_FORMAT(label, "  %7.0f %s%s", get_number(process, "pid"),
                    cli_text(process, "name").text,
                    get_flag(process, "defunct") ? " <defunct>" : "");
        printf("%-*s %8s\n", indent, label, mib_of(process, "used_bytes").text);
    }
}

static void widen(int *width, const json_t *row, const char *key) {
    int length = (int)strlen(cli_text(row, key).text);
    *width = length > *width ? length : *width;
}

static struct widths widths_of(json_t *rows) {
    struct widths widths = {8, 6, 8};
    JSON_EACH (row, rows) {
        widen(&widths.slot, row, "slot");
        widen(&widths.job, row, "job");
        widen(&widths.owner, row, "owner");
    }
    return widths;
}

/* Prints the headings if the row is NULL. Returns the width that it has printed. */
static int print_names(const json_t *row, struct widths widths) {
    return printf("%-*s %-*s %-*s", widths.slot, row ? cli_text(row, "slot").text : "SLOT",
                  widths.job, row ? cli_text(row, "job").text : "JOB", widths.owner,
                  row ? cli_text(row, "owner").text : "OWNER");
}

static void print_slots(json_t *slots, bool with_processes) {
    struct widths widths = widths_of(slots);
    putchar('\n');
    print_names(NULL, widths);
    puts(" REQUESTED ALLOCATED     USED EXCEEDED  (MiB)");
    JSON_EACH (slot, slots) {
        int indent = print_names(slot, widths);
        indent += printf(" %9s %9s", mib_of(slot, "requested_bytes").text,
                         mib_of(slot, "allocated_bytes").text);
        printf(" %8s %8s", mib_of(slot, "used_bytes").text, mib_of(slot, "exceeded_bytes").text);
        print_bar(get_number(slot, "used_ratio"));
        if (with_processes)
            print_processes(slot, indent);
    }
}

static void print_leftovers(json_t *leftovers, bool with_processes) {
    struct widths widths = widths_of(leftovers);
    printf("\n%sLeftovers%s\n", cli_tone(TONE_WARNING), cli_tone(TONE_PLAIN));
    print_names(NULL, widths);
    puts(" KIND      PROOF         USED  (MiB)");
    JSON_EACH (leftover, leftovers) {
        int indent = print_names(leftover, widths);
        indent += printf(" %-9s %-9s", cli_text(leftover, "kind").text,
                         get_flag(leftover, "proven") ? "proven" : "suspect");
        printf(" %8s\n", mib_of(leftover, "used_bytes").text);
        if (with_processes)
            print_processes(leftover, indent);
    }
}

void status_print(const json_t *snapshot, bool with_processes) {
    json_t *slots = json_object_get(snapshot, "slots");
    json_t *leftovers = json_object_get(snapshot, "leftovers");
    const json_t *htcondor = json_object_get(snapshot, "htcondor");
    print_node(json_object_get(snapshot, "node"), htcondor);
    print_controls(snapshot);
    if (json_array_size(slots))
        print_slots(slots, with_processes);
    else if (json_is_true(htcondor))
        puts(get_text(snapshot, "only_owner")[0] ? "\nNo job of that owner is running."
                                                 : "\nNo job is running.");
    if (json_array_size(leftovers))
        print_leftovers(leftovers, with_processes);
}
