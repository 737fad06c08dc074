#include "store/state.h"

#include "base/text.h"
#include "sample/steps.h"

#include <math.h>
#include <stdio.h>

static const char *const STATES[] = {
    [JOB_RUNNING] = "running", [JOB_ENDING] = "ending", [JOB_ENDED] = "ended"};

static const enum value KEPT_VALUES[] = {SLOT_REQUESTED, SLOT_ALLOCATED, SLOT_PEAK};

static void put_timers(struct builder *out, const struct subject *subject,
                       const struct alert_rules *rules) {
    put_list(out, "alerts");
    for (size_t i = 0; i < rules->count; i++) {
        const struct alert_timer *timer = &subject->alert[i];
        if (!timer->firing && timer->last != TRUTH_YES)
            continue;
        struct builder item = builder_begin();
        put_text(&item, "name", rules->at[i].name);
        put_flag(&item, "firing", timer->firing);
        put_flag(&item, "holds", timer->last == TRUTH_YES);
        put_number(&item, "seconds", timer->seconds);
        put_item(out, "alerts", builder_end(&item));
    }
}

static void get_timers(const json_t *in, struct subject *subject, const struct alert_rules *rules) {
    JSON_EACH (item, json_object_get(in, "alerts")) {
        int rule = alert_find(rules, get_text(item, "name"));
        if (rule >= 0)
            subject->alert[rule] = (struct alert_timer){
                .firing = get_flag(item, "firing"),
                .last = get_flag(item, "holds") ? TRUTH_YES : TRUTH_NO,
                .seconds = fmax(get_number(item, "seconds"), 0),
            };
    }
}

static json_t *job_entry(const struct job *job, const struct alert_rules *rules) {
    struct builder out = builder_begin();
    put_number(&out, "serial", job->serial);
    put_text(&out, "state", STATES[job->state]);
    put_identity(&out, &job->subject.who);
    for (size_t i = 0; i < COUNT_OF(KEPT_VALUES); i++)
        put_number(&out, VALUES[KEPT_VALUES[i]].json_key, job->subject.value[KEPT_VALUES[i]]);
    put_number(&out, "uid", job->uid == UNKNOWN_UID ? NAN : (double)job->uid);
    put_number(&out, "startd_pid", job->startd);
    put_text(&out, "execute", job->execute);
    put_number(&out, "mount_namespace", (double)job->mount_namespace);
    put_number(&out, "started_at", job->started_at);
    put_number(&out, "ended_at", job->ended_at);
    put_number(&out, "exceeded_since", job->exceeded_since);
    put_text(&out, "cgroup", job->cgroup.path);
    put_number(&out, "cgroup_inode", (double)job->cgroup.inode);
    put_number(&out, "cgroup_oom_kills", job->cgroup.oom_kills);
    put_number(&out, "cgroup_shmem_bytes", job->cgroup.own_shmem_bytes);
    put_number(&out, "oom_at", job->oom_killed || job->unplaced_oom ? job->oom_at : NAN);
    put_flag(&out, "oom_unplaced", job->unplaced_oom && !job->oom_killed);
    put_flag(&out, "oom_told", job->oom_told);
    put_flag(&out, "journaled", job->journaled);
    put_timers(&out, &job->subject, rules);
    return builder_end(&out);
}

static void restore_job(struct ledger *ledger, const json_t *in, const struct alert_rules *rules) {
    uint64_t serial = get_count(in, "serial");
    size_t state = 0;
    while (state < COUNT_OF(STATES) && !text_equal(get_text(in, "state"), STATES[state]))
        state++;
    if (state == COUNT_OF(STATES) || serial <= ledger->last_serial || serial > INT32_MAX)
        return;
    ledger->last_serial = (uint32_t)serial - 1;
    struct job *job = ledger_add_job(ledger, (enum job_state)state);
    if (!job)
        return;
    job->subject.who = get_identity(in);
    for (size_t i = 0; i < COUNT_OF(KEPT_VALUES); i++)
        job->subject.value[KEPT_VALUES[i]] = get_number(in, VALUES[KEPT_VALUES[i]].json_key);
    job->uid = isnan(get_number(in, "uid")) ? UNKNOWN_UID : (uid_t)get_count(in, "uid");
    job->startd = (pid_t)(get_count(in, "startd_pid") & INT32_MAX);
    TEXT_COPY(job->execute, get_text(in, "execute"));
    job->mount_namespace = get_count(in, "mount_namespace");
    job->started_at = get_number(in, "started_at");
    job->ended_at = fmax(get_number(in, "ended_at"), 0);
    job->exceeded_since = get_number(in, "exceeded_since");
    if (get_text(in, "cgroup")[0] == '/')
        TEXT_COPY(job->cgroup.path, get_text(in, "cgroup"));
    job->cgroup.inode = get_count(in, "cgroup_inode");
    job->cgroup.oom_kills = get_number(in, "cgroup_oom_kills");
    job->cgroup.own_shmem_bytes = (double)get_count(in, "cgroup_shmem_bytes");
    job->oom_at = get_number(in, "oom_at");
    job->unplaced_oom = get_flag(in, "oom_unplaced");
    job->oom_killed = !isnan(job->oom_at) && !job->unplaced_oom;
    job->oom_told = get_flag(in, "oom_told");
    job->concluded = job->journaled = get_flag(in, "journaled");
    job->wants_cgroup = true;
    get_timers(in, &job->subject, rules);
}

/* "PID:START:JOB ...": as objects, tens of thousands of them would take megabytes. */
static json_t *members_text(const struct ledger *ledger, bool via_root) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    bool failed = false;
    VEC_EACH (process, &ledger->processes)
        if (process->standing == STANDING_MEMBER && process->via_root == via_root)
            failed |= fprintf(out, "%d:%llu:%u ", process->pid,
                              (unsigned long long)process->start_ticks, process->job) < 0;
    json_t *string = fclose(out) == 0 && !failed ? json_string_nocheck(text) : NULL;
    free(text);
    return string;
}

static void restore_process(struct ledger *ledger, struct process known) {
    struct process *process = VEC_PUSH(&ledger->processes);
    if (process)
        *process = known;
}

static void restore_members(struct ledger *ledger, const char *at, bool via_root) {
    uint64_t pid;
    uint64_t start;
    uint64_t job;
    while (text_digits(&at, &pid) && *at++ == ':' && text_digits(&at, &start) && *at++ == ':' &&
           text_digits(&at, &job) && *at++ == ' ')
        if (pid && pid <= INT32_MAX && job <= UINT32_MAX && ledger_job(ledger, (uint32_t)job))
            restore_process(ledger, (struct process){.pid = (pid_t)pid,
                                                     .uid = UNKNOWN_UID,
                                                     .job = (uint32_t)job,
                                                     .start_ticks = start,
                                                     .standing = STANDING_MEMBER,
                                                     .via_root = via_root});
}

static void restore_processes(struct ledger *ledger, const json_t *in) {
    restore_members(ledger, get_text(in, "members"), false);
    restore_members(ledger, get_text(in, "members_via_root"), true);
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_RUNNING && job->subject.who.starter)
            restore_process(ledger, (struct process){.pid = job->subject.who.starter,
                                                     .job = job->serial,
                                                     .start_ticks = job->subject.who.starter_ticks,
                                                     .standing = STANDING_STARTER});
    ledger_sort_processes(ledger);
}

static void put_holders(struct builder *out, const struct ledger *ledger) {
    put_list(out, "segments");
    VEC_EACH (segment, &ledger->segments) {
        if (!segment->uid)
            continue;
        struct builder item = builder_begin();
        put_number(&item, "id", segment->id);
        put_number(&item, "creator_pid", segment->creator);
        put_number(&item, "uid", segment->uid);
        put_number(&item, "job", segment->job);
        put_number(&item, "first_seen_at", segment->first_seen_at);
        put_item(out, "segments", builder_end(&item));
    }
    put_list(out, "users");
    VEC_EACH (user, &ledger->users) {
        struct builder item = builder_begin();
        put_number(&item, "uid", user->uid);
        put_text(&item, "name", user->name);
        put_number(&item, "first_time", user->first_wall);
        put_number(&item, "last_time", user->last_wall);
        put_item(out, "users", builder_end(&item));
    }
}

static void restore_holders(struct ledger *ledger, const json_t *in) {
    JSON_EACH (item, json_object_get(in, "segments")) {
        const struct job *job = ledger_job(ledger, (uint32_t)get_count(item, "job"));
        struct segment *segment = VEC_PUSH(&ledger->segments);
        if (segment)
            *segment =
                (struct segment){.id = (int)(get_count(item, "id") & INT32_MAX),
                                 .creator = (pid_t)(get_count(item, "creator_pid") & INT32_MAX),
                                 .uid = (uid_t)get_count(item, "uid"),
                                 .job = job ? job->serial : 0,
                                 .first_seen_at = fmax(get_number(item, "first_seen_at"), 0)};
    }
    JSON_EACH (item, json_object_get(in, "users")) {
        struct user *user = ledger_note_user(ledger, (uid_t)get_count(item, "uid"));
        if (!user)
            continue;
        GET_LABEL(user->name, item, "name");
        user->first_wall = get_number(item, "first_time");
        user->last_wall = get_number(item, "last_time");
    }
}

static void put_amount(struct builder *out, const char *key, struct amount amount) {
    struct builder item = builder_begin();
    put_number(&item, amount.is_share ? "share" : "bytes", amount.number);
    put(out, key, builder_end(&item));
}

static void get_amount(const json_t *in, const char *key, struct amount *out) {
    double share = get_number(json_object_get(in, key), "share");
    double bytes = get_number(json_object_get(in, key), "bytes");
    if (share >= 0 || bytes >= 0)
        *out = (struct amount){share >= 0 ? share : bytes, share >= 0};
}

json_t *state_document(const struct sampler *sampler, const struct alert_rules *rules) {
    const struct ledger *ledger = &sampler->ledger;
    struct builder out = builder_begin_for_boot(sampler->host.boot_id);
    put_amount(&out, "reserve", sampler->options.reserve);
    put_amount(&out, "smallest_request", sampler->options.smallest_request);
    put_number(&out, "oom_kills", (double)ledger->oom_kills);
    put_number(&out, "oom_log_sequence", (double)sampler->oom_sequence);
    put_number(&out, "oom_log_read_at", sampler->oom_log_read_at);
    put_flag(&out, "history_placed", sampler->history.placed);
    put_number(&out, "history_inode", (double)sampler->history.inode);
    put_number(&out, "history_offset", (double)sampler->history.offset);
    put_timers(&out, &ledger->node, rules);
    put_list(&out, "execute");
    VEC_EACH (dir, &sampler->execute)
        if (dir->device[0]) {
            json_t *path = json_string(dir->path);
            put_item(&out, "execute", path ? path : json_null());
        }
    put_list(&out, "jobs");
    VEC_EACH (job, &ledger->jobs)
        if (job->state != JOB_SUSPECT)
            put_item(&out, "jobs", job_entry(job, rules));
    put(&out, "members", members_text(ledger, false));
    put(&out, "members_via_root", members_text(ledger, true));
    put_holders(&out, ledger);
    return builder_end(&out);
}

void state_restore(struct sampler *sampler, const struct alert_rules *rules, const char *dir,
                   bool owner) {
    struct ledger *ledger = &sampler->ledger;
    json_auto_t *in = document_load_for_boot(dir, STATE_FILE, sampler->host.boot_id, owner);
    if (!in)
        return;
    if (!owner) {
        get_amount(in, "reserve", &sampler->options.reserve);
        get_amount(in, "smallest_request", &sampler->options.smallest_request);
    }
    ledger->oom_kills = get_count(in, "oom_kills");
    sampler->oom_sequence = get_count(in, "oom_log_sequence");
    sampler->oom_log_read_at = fmax(get_number(in, "oom_log_read_at"), 0);
    sampler->history = (struct history_cursor){.inode = get_count(in, "history_inode"),
                                               .offset = get_count(in, "history_offset"),
                                               .placed = get_flag(in, "history_placed")};
    sampler->files_wanted = true;
    get_timers(in, &ledger->node, rules);
    JSON_EACH (path, json_object_get(in, "execute"))
        if (json_is_string(path))
            daemons_add_execute(sampler, json_string_value(path));
    JSON_EACH (job, json_object_get(in, "jobs"))
        restore_job(ledger, job, rules);
    restore_processes(ledger, in);
    restore_holders(ledger, in);
}
