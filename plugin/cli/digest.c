/* A short mail for each owner whose jobs have wasted much memory, or lost runs, in the last week.
 */
#include "cli/mail.h"
#include "cli/report_rows.h"

enum { MAX_ITEMS = 5 };

/* Sizes that are closer than this are not worth a change of request. */
static const double ALIKE_FACTOR = 1.5;

static struct report_query query = {.filter.since = "7d"};
static word_list spared;
static double min_waste_gib_hours = 100;
static const char *sendmail;
static bool mails;

static const struct flag FLAGS[] = {
    {"--owner", "NAME", .text = &query.filter.owner},
    {"--spare", "OWNER", .list = &spared},
    {"--min-waste", "GIB_HOURS", .number = &min_waste_gib_hours, .max = 1e9},
    {"--mail", .on = &mails},
    {"--sendmail", "PROGRAM", .text = &sendmail},
    {0}};

static struct mail_site site;
static unsigned foreign_jobs;

/* One line to paste, for all submissions of one step and request. */
struct item {
    const struct sibling *job;
    uint32_t first_cluster, last_cluster;
    unsigned jobs, lost_runs;
    double peak_mib, wasted_gib_hours, request_mib;
};

typedef VEC(struct item) item_list;

static bool is_named(const struct job_ad *job, const char *name) {
    return job->owner_key == text_hash(name, strlen(name));
}

/* The label of o'brien, or of another domain's alice, may be the name of somebody else here. */
static bool is_wanted(const struct job_ad *job) {
    struct identity who = {0};
    memcpy(who.owner, job->owner, sizeof who.owner);
    TEXT_FORMAT(who.user, "%s@%s", job->owner, site.uid_domain);
    /* A job that stays held is told of once, and not in each week. */
    if (!filter_keeps(&query.filter, &who,
                      job->status == STATUS_HELD ? job->status_since : INFINITY))
        return false;
    VEC_EACH (name, &spared)
        if (filter_keeps(&(struct filter){.owner = *name}, &who, 0))
            return false;
    bool local = is_named(job, who.user) || is_named(job, job->owner);
    foreign_jobs += !local;
    return local;
}

static bool add_row(item_list *items, struct sibling_group row) {
    struct advice advice = advice_for(row);
    double asked = row.at->requested_mib;
    /* A run that a full node or a lowered request has cost is none of its owner's doing. */
    bool too_small = advice.histogram[ADVICE_TENTHS] && advice.request_mib > asked;
    return isnan(advice.request_mib + asked) ||
           VEC_ADD(items, (struct item){row.at, advice.first_cluster, advice.last_cluster,
                                        advice.sizing.jobs, too_small ? advice.lost_runs : 0,
                                        advice.sizing.peak_bytes / MIB,
                                        fmax(advice.sizing.wasted_byte_seconds, 0) / GIB / 3600,
                                        advice.request_mib});
}

static int compare_steps(const struct item *first, const struct item *second) {
    return ORDER(first->job->step_key, second->job->step_key)
               ?: ORDER(first->job->requested_mib, second->job->requested_mib);
}

static int largest_first(const void *a, const void *b) {
    const struct item *first = a;
    const struct item *second = b;
    return compare_steps(first, second) ?: ORDER(second->request_mib, first->request_mib);
}

/* One line must fit all submissions of a step, or a trial's would sink the real run. */
static void merge_steps(item_list *items) {
    size_t kept = 0;
    VEC_SORT(items, largest_first);
    VEC_EACH (item, items) {
        struct item *last = kept ? &items->at[kept - 1] : NULL;
        if (!last || compare_steps(last, item)) {
            items->at[kept++] = *item;
            continue;
        }
        last->first_cluster = (uint32_t)fmin(last->first_cluster, item->first_cluster);
        last->last_cluster = (uint32_t)fmax(last->last_cluster, item->last_cluster);
        last->jobs += item->jobs;
        last->lost_runs += item->lost_runs;
        last->peak_mib = fmax(last->peak_mib, item->peak_mib);
        last->wasted_gib_hours += item->wasted_gib_hours;
    }
    items->count = kept;
}

static bool is_too_large(const struct item *item) {
    return sizing_slot_mib(item->job->requested_mib) >=
           ALIKE_FACTOR * sizing_slot_mib(item->request_mib);
}

static int worst_first(const void *a, const void *b) {
    const struct item *first = a;
    const struct item *second = b;
    return ORDER(second->lost_runs, first->lost_runs)
               ?: ORDER(second->wasted_gib_hours, first->wasted_gib_hours)
               ?: ORDER(first->first_cluster, second->first_cluster);
}

/* Keeps what the owner can mend, and returns whether that is worth a mail. */
static bool choose_items(item_list *items) {
    double wasted = 0;
    merge_steps(items);
    VEC_EACH (item, items)
        wasted += is_too_large(item) ? item->wasted_gib_hours : 0;
    VEC_KEEP(item, items, item->lost_runs || (is_too_large(item) && wasted >= min_waste_gib_hours));
    VEC_SORT(items, worst_first);
    return items->count;
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* A job's name is a label, and starts no line, so that no mail program takes it for more than text.
 */
static void print_item(FILE *out, const struct item *item) {
    fprintf(out, "\n* %s: %u job%s, in cluster%s %s\n",
            item->job->program[0] ? item->job->program : "?", item->jobs, plural(item->jobs),
            item->first_cluster == item->last_cluster ? "" : "s",
            report_clusters(item->first_cluster, item->last_cluster).text);
    fprintf(out, "  Asked for %.0f MiB, and peaked at %.0f MiB.\n", item->job->requested_mib,
            item->peak_mib);
    if (item->lost_runs)
        fprintf(out, "  Lost %u run%s for want of memory.", item->lost_runs,
                plural(item->lost_runs));
    else
        fprintf(out, "  Left %.0f GiB-hours unused.", item->wasted_gib_hours);
    fprintf(out, " Put this in the submit file:\n\n      request_memory = %.0f\n",
            item->request_mib);
}

/* The message is for the caller to free. NULL if memory has run out. */
static char *compose(const char *address, const item_list *items) {
    char *message = NULL;
    size_t length;
    FILE *out = open_memstream(&message, &length);
    if (!out)
        return NULL;
    if (site.from[0])
        fprintf(out, "From: %s\n", site.from);
    fprintf(out,
            "To: %s\nSubject: Your HTCondor jobs %s\nAuto-Submitted: auto-generated\n\n"
            "In the last week, some of your jobs asked for far more memory than they\n"
            "used, or for too little. A request that fits lets more of them run at\n"
            "once, and spares them a second run.\n",
            address,
            items->at->lost_runs ? "ran out of memory" : "ask for more memory than they use");
    for (size_t i = 0; i < items->count && i < MAX_ITEMS; i++)
        print_item(out, &items->at[i]);
    if (items->count > MAX_ITEMS)
        fprintf(out, "\nAnd %zu more.\n", items->count - MAX_ITEMS);
    fputs("\nIf a program sizes its heap from its slot, as Java does, give it a fixed\n"
          "heap (-Xmx) before you ask for less. `slotmem report --since 7d` on the\n"
          "access point has all your jobs. You get this at most once a week.\n",
          out);
    if (fclose(out) == 0)
        return message;
    free(message);
    return NULL;
}

static bool deliver(struct mailer *mailer, const char *owner, const item_list *items) {
    struct formatted address = mail_address(&site, owner);
    if (!address.text[0]) {
        printf("No digest for %s, who has no account here that mail can go to.\n", owner);
        return true;
    }
    AUTO_FREE char *message = compose(address.text, items);
    if (!message) {
        log_line(LOG_ERR, "out of memory");
        return false;
    }
    enum mail_result result = mails ? mailer_send(mailer, owner, address.text, message) : MAIL_SENT;
    if (!mails)
        printf("%s\n", message);
    else if (result == MAIL_SENT)
        printf("Mailed %s.\n", address.text);
    return result != MAIL_FAILED;
}

/* One owner's failure keeps no other's mail back. */
static bool deliver_all(struct mailer *mailer, const struct report *report) {
    item_list items = {0};
    bool good = true, whole = true, any = false;
    VEC_EACH (row, &report->rows) {
        const char *owner = row->at->owner;
        if (!(whole = add_row(&items, *row)))
            break;
        if (row + 1 < report->rows.at + report->rows.count && text_equal(row[1].at->owner, owner))
            continue;
        if (choose_items(&items)) {
            good &= deliver(mailer, owner, &items);
            any = true;
        }
        items.count = 0;
    }
    VEC_FREE(&items);
    if (!whole)
        log_line(LOG_ERR, "out of memory");
    else if (!mails && !any)
        puts("There is no digest: no such waste or loss in the last week.");
    /* Under cron, any output is a mail to the admin. */
    if (!mails && foreign_jobs)
        printf("Left out %u: of a User who is not OWNER@%s.\n", foreign_jobs, site.uid_domain);
    return good && whole;
}

static int command_digest(void) {
    if (sendmail && (!mails || sendmail[0] != '/'))
        return cli_bad_usage(mails ? "--sendmail expects a full path" : "--sendmail needs --mail",
                             NULL);
    if (!filter_prepare(&query.filter))
        return EXIT_USAGE;
    query.wants = is_wanted;
    struct mailer mailer = {.lock = -1};
    struct report report = {0};
    bool good = mail_read_site(&site) &&
                (!mails || mailer_open(&mailer, sendmail ?: "/usr/sbin/sendmail")) &&
                report_read_schedd(&report, &query) && deliver_all(&mailer, &report);
    mailer_close(&mailer);
    report_free(&report);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

COMMAND(digest, TO_STEER, FLAGS,
        "Print a mail for each owner who wasted memory or lost runs in the last week.\n"
        "      --mail sends them, at most once a week to each.");
