/* Prints the machine ad in STARTD_CRON's format. With --follow it stays and prints what changes,
 * so that closing the gate takes no timer, and no new process on a node that has no memory. */
#include "cli/classad.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"
#include "cli/cli.h"

#include <math.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

/* A collectd that dies or stalls changes no file. */
enum { LOOK_MILLISECONDS = 1000 };

struct printed_slot {
    struct identity who;
    double seen_at;
    char *text;
    const json_t *entry; /* In the snapshot at hand. */
};

struct printed {
    char *node;
    struct advert_pace pace;
    double withheld_mib;
    VEC(struct printed_slot) slots;
};

/* Gathers one ad, to be printed only if it differs from the last. */
struct draft {
    FILE *out;
    char *text;
    size_t length;
};

static bool draft_begin(struct draft *draft) {
    draft->out = open_memstream(&draft->text, &draft->length);
    return draft->out;
}

static bool draft_replaces(struct draft *draft, char **last) {
    bool differs = fclose(draft->out) == 0 && !(*last && text_equal(*last, draft->text));
    free(differs ? *last : draft->text);
    if (differs)
        *last = draft->text;
    return differs;
}

/* Each ad says whether the collector needs it, which overrides STARTD_CRON_AUTOPUBLISH.
 * Returns whether this one did. */
static bool print_node(struct printed *printed, const struct ad_facts *facts, double now) {
    struct draft draft = {0};
    if (!draft_begin(&draft))
        return false;
    classad_put_node(draft.out, facts);
    classad_put_loans(draft.out, classad_current(facts));
    bool changed = draft_replaces(&draft, &printed->node);
    const json_t *node = json_object_get(classad_current(facts), "node");
    bool news = advert_is_news(&printed->pace, (int)facts->monitor * 2 + facts->healthy,
                               get_number(node, "available_bytes"), now);
    /* The negotiator must know what is on offer, or it matches jobs that the startd turns down. */
    double withheld_mib = classad_withheld_mib(classad_current(facts));
    news |= withheld_mib != printed->withheld_mib;
    printed->withheld_mib = withheld_mib;
    if (printed->node && (changed || news))
        printf("%s- update:%s\n", printed->node, news ? "true" : "false");
    return news;
}

static void note_slot(struct printed *printed, const json_t *entry, double time) {
    struct identity who = get_identity(entry);
    if (!who.name[0] || !who.global_job_id[0])
        return;
    struct printed_slot *slot = NULL;
    VEC_EACH (known, &printed->slots)
        if (text_equal(known->who.slot, who.slot))
            slot = known;
    if (!slot && !(slot = VEC_PUSH(&printed->slots)))
        return;
    if (!identity_same_run(&slot->who, &who))
        slot->seen_at = time;
    slot->who = who;
    slot->entry = entry;
}

static void print_slots(struct printed *printed, const json_t *snapshot) {
    VEC_EACH (slot, &printed->slots)
        slot->entry = NULL;
    JSON_EACH (entry, json_object_get(snapshot, "slots"))
        note_slot(printed, entry, get_number(snapshot, "time"));
    VEC_EACH (slot, &printed->slots) {
        struct draft draft = {0};
        if (!draft_begin(&draft))
            return;
        classad_put_slot(draft.out, slot->entry, slot->seen_at);
        classad_put_borrower(draft.out, snapshot, slot->entry);
        /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
        if (draft_replaces(&draft, &slot->text))
            printf("SlotName = \"%s\"\n%s- %s update:false\n", slot->who.name, slot->text,
                   slot->who.slot);
    }
}

/* False once nobody reads the output. */
static bool wait_for_change(int watch) {
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = watch, .events = POLLIN}};
    char events[4096];
    if (poll(sources, COUNT_OF(sources), LOOK_MILLISECONDS) > 0 && sources[1].revents)
        while (read(watch, events, sizeof events) > 0) {
        }
    return !sources[0].revents;
}

static void publish(struct ad_facts *facts, struct nudge *nudge, bool follow) {
    struct printed printed = {0};
    AUTO_CLOSE int watch = follow ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    /* Where the limit allows, keeps this code in RAM while the node thrashes. */
    if (follow)
        mlockall(MCL_CURRENT | MCL_ONFAULT);
    do {
        /* Each time, since the directory may be made late, or anew. */
        inotify_add_watch(watch, cli_run_dir(), IN_MOVED_TO | IN_DELETE);
        double now = clock_uptime();
        classad_learn(facts, now);
        bool news = print_node(&printed, facts, now);
        print_slots(&printed, classad_current(facts));
        follow &= fflush(stdout) == 0;
        if (follow)
            classad_nudge(nudge, news, now);
    } while (follow && wait_for_change(watch));
    task_release(&nudge->running);
    VEC_EACH (slot, &printed.slots)
        free(slot->text);
    VEC_FREE(&printed.slots);
    free(printed.node);
    json_decref(facts->snapshot);
}

static bool parse_stall(const char *text, struct ad_facts *facts) {
    struct amount limit = {.number = NAN};
    facts->stall_closes = !text_equal(text, "never");
    if (facts->stall_closes && !text_equal(text, "auto") &&
        (!amount_parse(text, UNIT_SECONDS, &limit) || limit.number <= 0)) {
        log_line(LOG_ERR, "--close-on-stall expects auto, never, or %s",
                 amount_expected(UNIT_SECONDS));
        return false;
    }
    facts->stall_limit = limit.number;
    return true;
}

static struct {
    bool follow;
    const char *program, *stall;
} given = {.stall = "auto"};

static const struct flag FLAGS[] = {
    {"--follow", .on = &given.follow},
    {"--nudge", "PROGRAM", .text = &given.program},
    {"--close-on-stall", "auto|never|TIME", .text = &given.stall},
    {0},
};

static int command_classad(void) {
    struct ad_facts facts = {0};
    if (!parse_stall(given.stall, &facts))
        return EXIT_USAGE;
    publish(&facts, &(struct nudge){.program = (char *)given.program}, given.follow);
    return EXIT_SUCCESS;
}

COMMAND(classad, FOR_SCRIPTS, FLAGS, "Print the machine ad's attributes, for STARTD_CRON.");
