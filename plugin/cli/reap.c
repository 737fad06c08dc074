#include "action/mode.h"
#include "action/reaper.h"
#include "action/script.h"
#include "cli/act.h"

/* With the summary, this fits in what the notifier logs of a script's output. */
enum { MAX_LINES = 15 };

static void print_result(const char *whose, const struct harvest *harvest, bool dry_run) {
    printf("%s: %s %s (processes: %u, SysV segments: %u)", whose, dry_run ? "would free" : "freed",
           show(at_least_zero(harvest->bytes_before - harvest->bytes_after), UNIT_BYTES).text,
           harvest->processes, harvest->segments);
    if (harvest->survivors)
        printf("; processes that live on: %u", harvest->survivors);
    if (harvest->bytes_after >= MIB)
        printf("; still held: %s", show(harvest->bytes_after, UNIT_BYTES).text);
    if (harvest->error)
        printf("; %s", strerror(harvest->error));
    putchar('\n');
}

static int largest_first(const void *a, const void *b) {
    return ORDER(fmax(((const struct harvest *)b)->bytes_before, 0),
                 fmax(((const struct harvest *)a)->bytes_before, 0));
}

/* The last line is the one that the journal keeps. Returns whether all went well. */
static bool print_results(harvests *all, bool dry_run) {
    struct harvest sum = {0};
    VEC_SORT(all, largest_first);
    VEC_EACH (harvest, all) {
        char whose[128];
        TEXT_FORMAT(whose, "job %s of %s", harvest->who.job_id[0] ? harvest->who.job_id : "?",
                    harvest->owner[0] ? harvest->owner : "?");
        if (harvest - all->at < MAX_LINES)
            print_result(whose, harvest, dry_run);
        sum.bytes_before += harvest->bytes_before;
        sum.bytes_after += harvest->bytes_after;
        sum.processes += harvest->processes;
        sum.segments += harvest->segments;
        sum.survivors += harvest->survivors;
        sum.error = harvest->error ? harvest->error : sum.error;
    }
    char whose[64];
    TEXT_FORMAT(whose, "%zu ended job%s", all->count, all->count == 1 ? "" : "s");
    if (all->count)
        print_result(whose, &sum, dry_run);
    else
        puts("no proven leftover has a process or a segment to end");
    return !sum.survivors && !sum.error;
}

static enum act_outcome reap(struct sampler *sampler, const struct reap_request *request) {
    sampler_run_to_rest(sampler);
    if (!sampler->ledger.leftovers_known)
        return act_put_off("what is leftover is not known now, so nothing was ended");
    harvests all = {0};
    bool complete = reaper_run(sampler, request, &all);
    if (!complete)
        puts("some processes could not be read, so there may be more");
    bool clean = print_results(&all, request->dry_run);
    VEC_FREE(&all);
    return complete && clean ? ACT_DONE : ACT_FAILED;
}

/* For a job that was never identified, its Unix user stands in for the owner, unless that is an
 * account which many owners' jobs run as. */
static bool is_spared(const struct identity *who, const char *login, const void *exempt) {
    struct identity known = *who;
    if (!known.owner[0] && !text_equal(login, "nobody") && !strstr(login, "slot"))
        TEXT_COPY(known.owner, login);
    return exemption_of(exempt, &known) != EXEMPT_NO;
}

/* An action passes its exemptions in the environment. By hand, those for all actions hold. */
static bool add_configured(char *globs, const char *variable, const json_t *saved,
                           const char *key) {
    const char *configured = getenv(variable);
    return globs_add(globs, configured ? configured : get_text(saved, key));
}

static struct exemptions exempt;
static word_list spared;
static struct reap_request given = {.grace_seconds = 5, .spares = is_spared, .context = &exempt};

static const struct flag FLAGS[] = {
    {"--dry-run", .on = &given.dry_run},
    {"--grace", "TIME", .seconds = &given.grace_seconds},
    {"--spare", "OWNER", .list = &spared},
    {0},
};

static enum act_outcome check_reap(struct act *act) {
    if (geteuid() != 0)
        return act_fail("reap needs root, to prove what is leftover and to end it");
    json_auto_t *saved = actions_saved(cli_run_dir(), act->host.boot_id);
    bool fit = add_configured(exempt.owners, EXEMPT_OWNERS_VARIABLE, saved, "exempt_owners") &&
               add_configured(exempt.slots, EXEMPT_SLOTS_VARIABLE, saved, "exempt_slots");
    if (exempt.owners[0] || exempt.slots[0])
        printf("exempt, and left alone: %.150s %.150s\n", exempt.owners, exempt.slots);
    VEC_EACH (glob, &spared)
        fit &= globs_add(exempt.owners, *glob);
    if (fit)
        return ACT_PROCEED;
    return act_report(ACT_BAD_USAGE, "the exemptions and --spare must have under %d characters",
                      GLOBS_SIZE);
}

static enum act_outcome perform_reap(struct act *act) {
    (void)act;
    return reap(cli_sampler(), &given);
}

static int command_reap(void) {
    return act_run((struct act_steps){ON_ANYTHING, .check = check_reap, perform_reap});
}

COMMAND(reap, TO_STEER, FLAGS, "End what ended jobs are proven to have left behind.");
