/* Prints the machine ad in STARTD_CRON's format. With --follow it stays and prints what changes,
 * so that closing the gate takes no timer, and no new process on a node that has no memory. */
#include "cli/classad.h"

#include "cli/cli.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>

/* A collectd that dies or stalls changes no file, so that is checked on a timer. */
enum { CHECK_MILLISECONDS = 1000 };

/* This allows for two restarts by the startd, each after a period of up to 5 s. */
enum { RESTART_SECONDS = 15 };

struct printed_slot {
    struct identity who;
    double seen_at;
    char *text;
    const json_t *entry; /* Its entry in the current snapshot, or NULL. */
};

static struct {
    char *node;
    struct advert_pace pace;
    double withheld_mib;
    VEC(struct printed_slot) slots;
} printed;

/* Each ad is written here first, and is printed only if it differs from the last one. */
static struct {
    FILE *out;
    char *text;
    size_t length;
} draft;

/* Empties the draft. Returns whether it differed from *last, which it then replaces. */
static bool draft_replaces(char **last) {
    bool complete = fputc('\0', draft.out) == 0 && fflush(draft.out) == 0 && !ferror(draft.out);
    char *copy = complete && !(*last && text_equal(*last, draft.text)) ? strdup(draft.text) : NULL;
    rewind(draft.out);
    if (copy) {
        free(*last);
        *last = copy;
    }
    return copy;
}

/* Each ad says whether the collector needs it, which overrides STARTD_CRON_AUTOPUBLISH.
 * Returns whether this one did. */
static bool print_node(const struct ad_facts *facts, double now) {
    classad_put_node(draft.out, facts);
    classad_put_loans(draft.out, classad_current(facts));
    bool changed = draft_replaces(&printed.node);
    const json_t *node = json_object_get(classad_current(facts), "node");
    bool news = advert_is_news(&printed.pace, (int)facts->monitor * 2 + facts->healthy,
                               get_number(node, "available_bytes"), now);
    /* The negotiator must know what is on offer, or it matches jobs that the startd turns down. */
    double withheld_mib = classad_withheld_mib(classad_current(facts));
    news |= withheld_mib != printed.withheld_mib;
    printed.withheld_mib = withheld_mib;
    if (printed.node && (changed || news))
        printf("%s- update:%s\n", printed.node, news ? "true" : "false");
    return news;
}

static void note_slot(const json_t *entry, double time) {
    struct identity who = get_identity(entry);
    if (!who.name[0] || !who.global_job_id[0])
        return;
    struct printed_slot *slot = NULL;
    VEC_EACH (known, &printed.slots)
        if (text_equal(known->who.slot, who.slot))
            slot = known;
    if (!slot && !(slot = VEC_PUSH(&printed.slots)))
        return;
    if (!identity_same_run(&slot->who, &who))
        slot->seen_at = time;
    slot->who = who;
    slot->entry = entry;
}

static void print_slots(const json_t *snapshot) {
    VEC_EACH (slot, &printed.slots)
        slot->entry = NULL;
    JSON_EACH (entry, json_object_get(snapshot, "slots"))
        note_slot(entry, get_number(snapshot, "time"));
    VEC_EACH (slot, &printed.slots) {
        classad_put_slot(draft.out, slot->entry, slot->seen_at);
        classad_put_borrower(draft.out, snapshot, slot->entry);
        /* SlotName matches by prefix: with its host, slot1_1 does not reach slot1_10. */
        if (draft_replaces(&slot->text))
            printf("SlotName = \"%s\"\n%s- %s update:false\n", slot->who.name, slot->text,
                   slot->who.slot);
    }
}

/* Returns false once nobody reads the output. */
static bool wait_for_change(int watch) {
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = watch, .events = POLLIN}};
    char events[4096];
    if (poll(sources, COUNT_OF(sources), CHECK_MILLISECONDS) > 0 && sources[1].revents)
        while (read(watch, events, sizeof events) > 0) {
        }
    return !sources[0].revents;
}

static bool print_changes(struct ad_facts *facts) {
    double now = clock_uptime();
    classad_learn(facts, now);
    bool news = print_node(facts, now);
    print_slots(classad_current(facts));
    return news;
}

static void follow(struct ad_facts *facts, const char *update_program) {
    AUTO_CLOSE int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    /* Where the limit allows, this keeps the code in RAM while the node thrashes. */
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    /* collectd may be restarting at this very moment, which must not open the gate. */
    facts->lived_at = clock_uptime();
    while (!classad_must_end()) {
        /* The watch is added in each round, since the directory may be made late, or anew. */
        inotify_add_watch(watch, cli_run_dir(), IN_MOVED_TO | IN_DELETE);
        bool news = print_changes(facts);
        if (fflush(stdout) != 0)
            return;
        if (update_program)
            classad_update_collector(update_program, news);
        if (!wait_for_change(watch))
            return;
    }
    /* Nothing can close the gate until the next process runs, so it stays shut for that long. The
     * startd opens it by itself if no next process comes. */
    if (facts->healthy && facts->monitor != MONITOR_STOPPED)
        printf("SlotmemHealthy = time() > %.0f\n- update:false\n", clock_wall() + RESTART_SECONDS);
}

static struct {
    bool follow;
    const char *update_program, *stall;
} given = {.stall = "auto"};

static const struct flag FLAGS[] = {
    {"--follow", .on = &given.follow},
    {"--nudge", "PROGRAM", .text = &given.update_program},
    {"--close-on-stall", "auto|never|TIME", .text = &given.stall},
    {0},
};

static int command_classad(void) {
    struct amount limit = {.number = NAN};
    bool never = text_equal(given.stall, "never");
    if (!never && !text_equal(given.stall, "auto") &&
        (!amount_parse(given.stall, UNIT_SECONDS, &limit) || limit.number <= 0)) {
        log_line(LOG_ERR, "--close-on-stall expects auto, never, or %s",
                 amount_expected(UNIT_SECONDS));
        return EXIT_USAGE;
    }
    draft.out = open_memstream(&draft.text, &draft.length);
    if (!draft.out)
        return EXIT_FAILURE;
    struct ad_facts facts = {.stall_limit = limit.number, .stall_closes = !never};
    if (given.follow)
        follow(&facts, given.update_program);
    else
        print_changes(&facts);
    json_decref(facts.snapshot);
    return EXIT_SUCCESS;
}

COMMAND(classad, FOR_SCRIPTS, FLAGS, "Print the machine ad's attributes, for STARTD_CRON.");
