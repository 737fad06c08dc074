#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/classad.h"
#include "cli/cli.h"
#include "cli/look.h"

#include <math.h>
#include <string.h>

/* Returns whether it is closed. */
static bool print_gate(void) {
    struct ad_facts facts = {.stall_limit = NAN};
    classad_learn(&facts, clock_uptime());
    json_decref(facts.snapshot);
    struct gate gate = gate_read(cli_run_dir());
    if (!gate.holders)
        puts("the gate is open");
    else if (facts.monitor == MONITOR_STOPPED)
        printf("the gate is open until collectd runs, and then closed: %s\n", gate.reason);
    else
        printf("the gate is closed: %s\n", gate.reason);
    if (facts.monitor == MONITOR_STALLED)
        puts("collectd is stalled, which by default also keeps new jobs out");
    return gate.holders && facts.monitor != MONITOR_STOPPED;
}

static int close_gate(const char *holder, const char *reason) {
    if (gate_close(cli_run_dir(), holder ? holder : GATE_BY_HAND,
                   reason && reason[0] ? reason : GATE_BY_HAND) < 0)
        return EXIT_FAILURE;
    print_gate();
    return EXIT_SUCCESS;
}

static int reopen_gate(const char *holder) {
    int held = gate_reopen(cli_run_dir(), holder);
    if (held < 0) {
        log_line(LOG_ERR, "cannot reopen the gate in %s: %s", cli_run_dir(), strerror(-held));
        return EXIT_FAILURE;
    }
    print_gate();
    return EXIT_SUCCESS;
}

static const char *verb, *given_reason;

static const struct flag FLAGS[] = {
    {NULL, "close|reopen", .text = &verb, .optional = true},
    {NULL, "REASON", .text = &given_reason, .optional = true, .rest = true},
    {0},
};

static int command_gate(void) {
    if (!verb)
        return print_gate() ? EXIT_NO : EXIT_SUCCESS;
    /* By the action, since that is the name under which its undoing is remembered. */
    const char *holder = getenv("SLOTMEM_ACTION");
    if (holder && !holder[0])
        holder = NULL;
    if (text_equal(verb, "close"))
        return close_gate(holder, given_reason ? given_reason : getenv("SLOTMEM_REASON"));
    if (!text_equal(verb, "reopen"))
        return cli_bad_usage("unexpected argument", verb);
    return given_reason ? cli_bad_usage("unexpected argument", given_reason) : reopen_gate(holder);
}

COMMAND(gate, TO_STEER, FLAGS,
        "Show whether the node takes new jobs, or change it. Running jobs go on.");
