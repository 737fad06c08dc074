#include "action/mode.h"
#include "action/reaper.h"
#include "cli/act.h"

/* With the summary, this fits in what the notifier logs of a script's output. */
enum { MAX_LINES = 15 };

static word_list spared;
static struct reap_request request = {.grace_seconds = 5};

static const struct flag FLAGS[] = {
    {"--dry-run", .on = &request.dry_run},
    {"--grace", "TIME", .seconds = &request.grace_seconds},
    {"--spare", "OWNER", .list = &spared},
    {0},
};

static void print_tally(const struct reap_tally *tally) {
    printf("%s: %s %s (processes: %u, SysV segments: %u)", tally->whose,
           request.dry_run ? "would free" : "freed",
           show(at_least_zero(tally->bytes_before - tally->bytes_after), UNIT_BYTES).text,
           tally->processes, tally->segments);
    if (tally->survivors)
        printf("; processes that live on: %u", tally->survivors);
    if (tally->bytes_after >= MIB)
        printf("; still held: %s", show(tally->bytes_after, UNIT_BYTES).text);
    if (tally->error)
        printf("; %s", strerror(tally->error));
    putchar('\n');
}

static int largest_first(const void *a, const void *b) {
    return ORDER(fmax(((const struct reap_tally *)b)->bytes_before, 0),
                 fmax(((const struct reap_tally *)a)->bytes_before, 0));
}

/* The last line is the one that the journal keeps. Returns whether all went well. */
static bool print_tallies(reap_tallies *all) {
    struct reap_tally sum = {0};
    VEC_SORT(all, largest_first);
    VEC_EACH (tally, all) {
        if (tally - all->at < MAX_LINES)
            print_tally(tally);
        sum.bytes_before += tally->bytes_before;
        sum.bytes_after += tally->bytes_after;
        sum.processes += tally->processes;
        sum.segments += tally->segments;
        sum.survivors += tally->survivors;
        sum.error = tally->error ? tally->error : sum.error;
    }
    TEXT_FORMAT(sum.whose, "%zu ended job%s", all->count, all->count == 1 ? "" : "s");
    if (all->count)
        print_tally(&sum);
    else
        puts("no proven leftover has a process or a segment to end");
    return !sum.survivors && !sum.error;
}

/* An action that waited would use up its Timeout, and count as a run although it found nothing
 * left. So it is put off, and tried again only if its alert lasts. An admin wants the result. */
static void take_turn(void) {
    if (reaper_take_turn(paths_run_dir(), false))
        return;
    if (act_variable("SLOTMEM_ACTION"))
        act_end_with(result_of(RESULT_RETRY_SOON, "another reap is running"));
    log_line(LOG_WARNING, "waiting for another reap to end");
    reaper_take_turn(paths_run_dir(), true);
}

static void reap(void) {
    if (!request.dry_run)
        take_turn();
    struct sampler *sampler = this_node_sampler();
    sampler_run_to_rest(sampler);
    if (!sampler->ledger.leftovers_known)
        act_put_off("what is leftover is not known now, so nothing was ended");
    reap_tallies all = {0};
    bool complete = reaper_run(sampler, &request, &all);
    if (!complete)
        puts("some processes could not be read, so there may be more");
    bool clean = print_tallies(&all);
    VEC_FREE(&all);
    cli_exit(complete && clean ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* An action passes its exemptions in the environment. By hand, those for all actions hold. */
static bool add_configured(char *globs, const char *variable, const json_t *saved,
                           const char *key) {
    const char *configured = getenv(variable);
    return globs_add(globs, configured ? configured : get_text(saved, key));
}

static void check_reap(void) {
    if (geteuid() != 0)
        act_fail("reap needs root, to prove what is leftover and to end it");
    struct exemptions *exempt = &request.exempt;
    json_auto_t *saved = actions_saved(paths_run_dir(), act.host.boot_id);
    bool fit = add_configured(exempt->owners, EXEMPT_OWNERS_VARIABLE, saved, "exempt_owners") &&
               add_configured(exempt->slots, EXEMPT_SLOTS_VARIABLE, saved, "exempt_slots");
    if (exempt->owners[0] || exempt->slots[0])
        printf("exempt, and left alone: %.150s %.150s\n", exempt->owners, exempt->slots);
    VEC_EACH (glob, &spared)
        fit &= globs_add(exempt->owners, *glob);
    if (!fit)
        act_end(EXIT_USAGE, "the exemptions and --spare must have under %d characters", GLOBS_SIZE);
}

static int command_reap(void) {
    act_run((struct act_steps){ON_ANYTHING, .check = check_reap, reap});
}

COMMAND(reap, TO_STEER, FLAGS,
        "End what ended jobs are proven to have left behind. --dry-run only lists it.");
