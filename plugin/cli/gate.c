#include "cli/act.h"
#include "startd/facts.h"

static const double CHECK_SECONDS = 10;

/* Returns whether it is closed. */
static bool print_gate(void) {
    struct admission now = facts_admission_now();
    struct gate gate = gate_read(paths_run_dir());
    bool closed = now.closed_by == CLOSED_BY_HAND || now.closed_by == CLOSED_BY_ACTION;
    if (closed)
        printf("the gate is closed: %s\n", now.reason);
    else if (gate.closers)
        printf("the gate is open until collectd runs live actions, and then closed: %s\n",
               gate.reason);
    else
        puts("the gate is open");
    if (now.closed_by == CLOSED_BY_STALL)
        puts("collectd is stalled, which by default also keeps new jobs out");
    return closed;
}

static const char *verb, *reason;
static bool check_start;

static const struct flag FLAGS[] = {
    {NULL, "close|open", .text = &verb, .optional = true},
    {NULL, "REASON", .text = &reason, .optional = true, .rest = true},
    {"--check", .on = &check_start},
    {0},
};

/* Returns false if no slot heeds the gate. */
static bool start_may_heed_gate(struct condor *condor) {
    condor->timeout_seconds = CHECK_SECONDS;
    struct start_survey start = startd_survey_start(condor);
    if (!start.slots)
        puts("the startd is draining or does not answer, so its START was not checked");
    else if (start.heeding && start.heeding + start.shut < start.slots)
        puts("some slots have a START of their own, and do not heed the gate");
    return start.heeding || !start.slots;
}

/* The gate closes first and is checked afterwards, because every moment costs jobs, and on a node
 * that is out of memory the check may be slow or fail. */
static void close_gate(void) {
    const char *action = act_variable("SLOTMEM_ACTION");
    const char *closer = action ? action : GATE_BY_HAND;
    const char *why = reason ? reason : act_variable("SLOTMEM_REASON");
    if (gate_close(paths_run_dir(), closer, why && why[0] ? why : GATE_BY_HAND) < 0)
        cli_exit(EXIT_FAILURE);
    if (check_start && !start_may_heed_gate(&act.condor)) {
        if (gate_reopen(paths_run_dir(), closer) < 0)
            act_fail("cannot reopen the gate in %s", paths_run_dir());
        act_refuse("START does not heed the gate: put 50-slotmem.conf in force");
    }
    print_gate();
}

/* An action undoes only its own close. By hand, every close is undone. */
static void open_gate(void) {
    int undone = gate_reopen(paths_run_dir(), act_variable("SLOTMEM_ACTION"));
    if (undone < 0)
        act_fail("cannot reopen the gate in %s: %s", paths_run_dir(), strerror(-undone));
    print_gate();
}

static int command_gate(void) {
    if (!verb)
        return print_gate() ? EXIT_NO : EXIT_SUCCESS;
    if (text_equal(verb, "close"))
        act_run((struct act_steps){check_start ? ON_NODE : ON_ANYTHING, "the gate",
                                   .perform = close_gate});
    if (!text_equal(verb, "open"))
        return cli_bad_usage("unexpected argument", verb);
    if (reason)
        return cli_bad_usage("unexpected argument", reason);
    act_run((struct act_steps){ON_ANYTHING, .perform = open_gate});
}

COMMAND(gate, TO_STEER, FLAGS,
        "Show whether the node takes new jobs, or change it. Running jobs go on.");
