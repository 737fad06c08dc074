#include "cli/history_summary.h"

#include "cli/table.h"

/* The one that gets furthest comes first. */
static const struct {
    const char *word, *key;
} OUTCOMES[] = {{"done", "done"},
                {"dry run", "dry_run"},
                {"failed", "failed"},
                {"refused", "refused"},
                {"put off", "put_off"}};
enum { OUTCOME_COUNT = COUNT_OF(OUTCOMES) };

struct total {
    char action[80], owner[NAME_SIZE];
    double decisions, jobs[OUTCOME_COUNT];
};

/* Some jobs of one cluster that one line names. A line of the schedd's can name thousands. */
struct mention {
    size_t total, outcome;
    uint64_t key;
    double first, last;
};

static VEC(struct total) totals;
static VEC(struct mention) mentions;
static double first_time = NAN, last_time = NAN;
static bool estimated;

/* OUTCOME_COUNT for any other word. */
static size_t outcome_of(const json_t *entry) {
    size_t found = 0;
    while (found < OUTCOME_COUNT && !text_equal(get_text(entry, "outcome"), OUTCOMES[found].word))
        found++;
    return found;
}

/* To raise, to lower and to take that back are one action in the journal, but not to an admin. */
static const char *kind_of_learning(const char *sentence, bool refused) {
    return refused || text_after(sentence, "lowered") ? " (lower)"
           : text_after(sentence, "raised")           ? " (raise)"
                                                      : " (restore)";
}

static struct total *total_of(const char *action, const char *kind, const char *owner) {
    struct total wanted = {0};
    text_line(wanted.action, sizeof wanted.action,
              FORMAT("%.64s%s", action[0] ? action : "?", kind));
    TEXT_COPY(wanted.owner, owner);
    return VEC_FIND(each, &totals,
                    text_equal(each->owner, owner) && text_equal(each->action, wanted.action))
               ?: VEC_ADD(&totals, wanted);
}

static bool mention_ids(struct mention mention, const char *list, const struct filter *filter) {
    for (struct job_range jobs; filter_next_jobs(filter, &list, &jobs);) {
        mention.key = (uint64_t)jobs.cluster;
        mention.first = jobs.first_proc;
        mention.last = jobs.last_proc;
        if (!VEC_ADD(&mentions, mention))
            return false;
    }
    return true;
}

/* Older lines name only the first of their jobs. The others are mostly the next in its cluster. */
static bool mention_of_schedd(struct mention mention, const json_t *entry,
                              const struct filter *filter) {
    const char *list = get_text(entry, "job_ids");
    double count = get_number(entry, "jobs"), cluster = NAN, proc = NAN;
    if (list[0])
        return mention_ids(mention, list, filter);
    estimated |= count != 1;
    filter_parse_job(get_text(entry, "job"), &cluster, &proc);
    return mention_ids(mention, FORMAT("%.0f.%.0f-%.0f", cluster, proc, proc + fmax(count, 1) - 1),
                       filter);
}

/* A node runs the jobs of several schedds, and may decide on a run before it knows the job. */
static uint64_t key_on_node(const struct identity *who) {
    struct formatted name = who->global_job_id[0] ? text_formatted("%s", who->global_job_id)
                            : who->job_id[0]      ? text_formatted("%s", who->job_id)
                            : who->starter        ? text_formatted("%d %llu", who->starter,
                                                                   (unsigned long long)who->starter_ticks)
                                                  : text_formatted("line %zu", mentions.count);
    return text_hash(name.text, strlen(name.text));
}

bool history_summary_add(const json_t *entry, const struct filter *filter) {
    struct identity who = get_identity(entry);
    const char *action = get_text(entry, "action"), *outcome = get_text(entry, "outcome");
    bool of_schedd = get_flag(entry, "access_point");
    first_time = fmin(first_time, get_number(entry, "time"));
    last_time = fmax(last_time, get_number(entry, "time"));
    /* The daemon also journals its settings, which is no action. */
    if (of_schedd && !who.job_id[0] && !text_equal(outcome, "failed"))
        return true;
    struct mention mention = {.outcome = outcome_of(entry)};
    const char *sentence = get_text(entry, "reason");
    /* Version 0.1 wrote its sentence as the outcome, once it had made the edit. */
    if (mention.outcome == OUTCOME_COUNT && of_schedd) {
        mention.outcome = 0;
        sentence = outcome;
    }
    const char *kind = get_flag(entry, "on_clear") ? " (on clear)" : "";
    if (of_schedd && who.job_id[0] && text_equal(action, "learn"))
        kind = kind_of_learning(sentence, text_equal(outcome, "refused"));
    struct total *total = total_of(action, kind, who.owner);
    if (!total)
        return false;
    total->decisions++;
    mention.total = (size_t)(total - totals.at);
    if (of_schedd && who.job_id[0])
        return mention_of_schedd(mention, entry, filter);
    mention.key = key_on_node(&who);
    return VEC_ADD(&mentions, mention);
}

static int compare_clusters(const struct mention *first, const struct mention *second) {
    return ORDER(first->total, second->total) ?: ORDER(first->key, second->key);
}

static int compare_mentions(const void *a, const void *b) {
    const struct mention *first = a;
    const struct mention *second = b;
    return compare_clusters(first, second) ?: ORDER(first->first, second->first);
}

/* Counts the jobs that got at least as far as each outcome. Those that got just so far are then
 * the difference from the outcome before it. */
static void count_jobs(void) {
    double uncounted[OUTCOME_COUNT] = {0};
    VEC_SORT(&mentions, compare_mentions);
    VEC_EACH (mention, &mentions) {
        if (mention > mentions.at && compare_clusters(mention - 1, mention))
            memset(uncounted, 0, sizeof uncounted);
        for (size_t i = mention->outcome; i < OUTCOME_COUNT; i++) {
            totals.at[mention->total].jobs[i] +=
                fmax(mention->last + 1 - fmax(mention->first, uncounted[i]), 0);
            uncounted[i] = fmax(uncounted[i], mention->last + 1);
        }
    }
    VEC_EACH (total, &totals)
        for (size_t i = OUTCOME_COUNT - 1; i > 0; i--)
            total->jobs[i] -= total->jobs[i - 1];
}

static int compare_totals(const void *a, const void *b) {
    const struct total *first = a;
    const struct total *second = b;
    return strcmp(first->action, second->action) ?: strcmp(first->owner, second->owner);
}

static void put_counts(struct builder *out, const struct total *total) {
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        put_number(out, OUTCOMES[i].key, total->jobs[i]);
    put_number(out, "decisions", total->decisions);
}

/* Returns the first total of the next action. */
static const struct total *put_action(struct builder *out, const struct total *first) {
    struct builder action = builder_begin();
    struct total sum = {0};
    put_text(&action, "action", first->action);
    put_list(&action, "owners");
    const struct total *total = first;
    for (; total < totals.at + totals.count && text_equal(total->action, first->action); total++) {
        struct builder owner = builder_begin();
        put_text(&owner, "owner", total->owner);
        put_counts(&owner, total);
        put_item(&action, "owners", builder_end(&owner));
        sum.decisions += total->decisions;
        for (size_t i = 0; i < OUTCOME_COUNT; i++)
            sum.jobs[i] += total->jobs[i];
    }
    put_counts(&action, &sum);
    put_item(out, "actions", builder_end(&action));
    return total;
}

void history_summary_put(struct builder *out) {
    count_jobs();
    VEC_SORT(&totals, compare_totals);
    put_number(out, "first_time", first_time);
    put_number(out, "last_time", last_time);
    put_flag(out, "estimated", estimated);
    put_list(out, "actions");
    for (const struct total *next = totals.at; next && next < totals.at + totals.count;)
        next = put_action(out, next);
    VEC_FREE(&mentions);
    VEC_FREE(&totals);
}

static void add_row(struct table *table, const char *action, const char *owner,
                    const json_t *counts) {
    TABLE_ROW(table, action, owner, cli_count(counts, "done", NULL).text,
              cli_count(counts, "dry_run", NULL).text, cli_count(counts, "failed", NULL).text,
              cli_count(counts, "refused", NULL).text, cli_count(counts, "put_off", NULL).text);
}

bool history_summary_print(const json_t *document) {
    json_t *actions = json_object_get(document, "actions");
    if (!json_array_size(actions))
        return false;
    printf("From %s to %s:\n\n", cli_time(document, "first_time").text,
           cli_time(document, "last_time").text);
    struct table table =
        TABLE("ACTION", "OWNER", ">DONE", ">DRY RUN", ">FAILED", ">REFUSED", ">PUT OFF");
    JSON_EACH (action, actions) {
        const char *name = get_text(action, "action");
        json_t *owners = json_object_get(action, "owners");
        JSON_EACH (owner, owners)
            add_row(&table, name, get_text(owner, "owner")[0] ? get_text(owner, "owner") : "-",
                    owner);
        if (json_array_size(owners) > 1)
            add_row(&table, name, "(all)", action);
    }
    table_print(&table);
    puts("\nDRY RUN is what would have been done. A job counts once in a row, in the first\n"
         "column that applies. An action on the node counts each time.");
    if (get_flag(document, "estimated"))
        puts("Some figures are estimates: older lines do not name all their jobs.");
    return true;
}
