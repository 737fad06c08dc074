#include "cli/filter.h"

#include "action/exempt.h"

#include <time.h>

bool filter_parse_job(const char *text, double *cluster, double *proc) {
    const char *hash = strchr(text, '#');
    const char *at = hash ? hash + 1 : text;
    uint64_t number = 0;
    bool good = text_digits(&at, &number) && number <= INT32_MAX;
    *cluster = (double)number;
    *proc = NAN;
    if (good && *at == '.' && *++at) {
        good = text_digits(&at, &number) && number <= INT32_MAX;
        *proc = (double)number;
    }
    return good && *at == (hash ? '#' : '\0');
}

/* A time counts back from now, and a date is in the local time zone. NaN for anything else. */
static double parse_since(const char *text) {
    static const char *const DATES[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T"};
    for (size_t i = 0; i < COUNT_OF(DATES); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *end = strptime(text, DATES[i], &parts);
        int day = parts.tm_mday;
        double time = end && !*end && parts.tm_year >= 70 ? (double)mktime(&parts) : NAN;
        if (!isnan(time))
            return parts.tm_mday == day ? time : NAN;
    }
    struct amount ago;
    bool good = amount_parse(text, UNIT_SECONDS, &ago) && !ago.is_share && ago.number >= 0;
    return good ? floor(clock_wall() - ago.number) : NAN;
}

bool filter_prepare(struct filter *filter) {
    filter->cluster = filter->proc = NAN;
    filter->since_wall = filter->since ? parse_since(filter->since) : 0;
    if (filter->owner && !filter->owner[0])
        log_line(LOG_ERR, "--owner expects a name");
    else if (filter->job && !filter_parse_job(filter->job, &filter->cluster, &filter->proc))
        log_line(LOG_ERR, "--job expects a cluster or a job, such as 17 or 17.0");
    else if (isnan(filter->since_wall))
        log_line(LOG_ERR, "--since expects a time such as 12h or 7d, or a date such as 2026-01-31");
    else
        return true;
    return false;
}

bool filter_is_set(const struct filter *filter) {
    return filter->owner || filter->job || filter->since;
}

static bool keeps_job(const struct filter *filter, const struct identity *who) {
    if (strchr(filter->job, '#') && who->global_job_id[0])
        return text_equal(filter->job, who->global_job_id);
    double cluster;
    double proc;
    return filter_parse_job(who->job_id, &cluster, &proc) && cluster == filter->cluster &&
           (isnan(filter->proc) || proc == filter->proc);
}

/* Owners match as they do in ExemptOwner. */
static bool keeps_owner(const struct filter *filter, const struct identity *who) {
    static struct exemptions wanted;
    TEXT_COPY(wanted.owners, filter->owner);
    return who->owner[0] && exemption_of(&wanted, who) != EXEMPT_NO;
}

bool filter_keeps(const struct filter *filter, const struct identity *who, double time) {
    return (!filter->since || time >= filter->since_wall) &&
           (!filter->job || keeps_job(filter, who)) && (!filter->owner || keeps_owner(filter, who));
}

bool filter_keeps_entry(const struct filter *filter, const json_t *entry) {
    struct identity who = get_identity(entry);
    const char *list = get_text(entry, "job_ids");
    struct job_range jobs;
    if (filter->job && filter_next_jobs(filter, &list, &jobs))
        TEXT_FORMAT(who.job_id, "%.0f.%.0f", jobs.cluster, jobs.first_proc);
    return filter_keeps(filter, &who, get_number(entry, "time"));
}

static bool take_number(const char **list, char before, double *out) {
    uint64_t number = 0;
    if (before && **list != before)
        return false;
    *list += before != '\0';
    bool good = text_digits(list, &number) && number <= INT32_MAX;
    *out = (double)number;
    return good;
}

bool filter_next_jobs(const struct filter *filter, const char **list, struct job_range *out) {
    while (take_number(list, '\0', &out->cluster) && take_number(list, '.', &out->first_proc)) {
        if (!take_number(list, '-', &out->last_proc))
            out->last_proc = out->first_proc;
        *list += **list == ',';
        out->first_proc = fmax(out->first_proc, filter->proc);
        out->last_proc = fmin(out->last_proc, filter->proc);
        if (out->first_proc <= out->last_proc && (!filter->job || out->cluster == filter->cluster))
            return true;
    }
    return false;
}
