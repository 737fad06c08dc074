#include "store/state.h"

#include "store/fields.h"

static const char *const STATES[] = {[JOB_RUNNING] = "running",
                                     [JOB_ENDING] = "ending",
                                     [JOB_ENDED] = "ended",
                                     [JOB_SUSPECT] = "suspect"};

static const struct field SAMPLER_FIELDS[] = {
    FIELD(struct sampler, ledger.oom_kills, "oom_kills"),
    FIELD(struct sampler, ledger.jobs_saved, "jobs_saved"),
    FIELD(struct sampler, ledger.jobs_lost, "jobs_lost"),
    FIELD(struct sampler, ledger.core_seconds_gained, "core_seconds_gained"),
    FIELD(struct sampler, ledger.core_seconds_lost, "core_seconds_lost"),
    FIELD(struct sampler, oom.sequence, "oom_log_sequence"),
    FIELD(struct sampler, oom.read_at, "oom_log_read_at"),
    FIELD(struct sampler, oom_kills.watch.sequence, "recent_oom_kills_sequence"),
    FIELD(struct sampler, oom_kills.watch.read_at, "recent_oom_kills_read_at"),
    FIELD(struct sampler, oom_kills.watch.clock_drift, "recent_oom_kills_clock_drift"),
    FIELD(struct sampler, endings.cursor.placed, "history_placed"),
    FIELD(struct sampler, endings.cursor.inode, "history_inode"),
    FIELD(struct sampler, endings.cursor.offset, "history_offset"),
    {0},
};

static const struct field JOB_FIELDS[] = {
    FIELD(struct job, identity.user, "uid"),
    FIELD(struct job, identity.startd, "startd_pid"),
    FIELD(struct job, identity.execute, "execute"),
    FIELD(struct job, identity.mount_namespace, "mount_namespace"),
    FIELD(struct job, identity.started_at, "started_at"),
    FIELD(struct job, sizes.requested_bytes, "requested_bytes"),
    FIELD(struct job, sizes.allocated_bytes, "allocated_bytes"),
    FIELD(struct job, sizes.cpus, "cpus"),
    FIELD(struct job, subject.may_be_cut_short, "may_be_cut_short"),
    FIELD(struct job, subject.access_point_agrees, "access_point_agrees"),
    FIELD(struct job, subject.value[SLOT_PEAK], "peak_bytes"),
    FIELD(struct job, peak.upper_bytes, "peak_upper_bytes"),
    FIELD(struct job, peak.at_limit, "peak_at_limit"),
    FIELD(struct job, peak.starved, "starved"),
    FIELD(struct job, peak.sightings, "sightings"),
    FIELD(struct job, peak.inode, "mark_inode"),
    FIELD(struct job, peak.mark.highest, "mark_highest"),
    FIELD(struct job, peak.mark.held, "mark_held"),
    FIELD(struct job, peak.mark.cache, "mark_cache"),
    FIELD(struct job, peak.mark.faulted, "mark_faulted"),
    FIELD(struct job, peak.mark.reclaimed, "mark_reclaimed"),
    FIELD(struct job, peak.mark.limit_hits, "mark_limit_hits"),
    FIELD(struct job, peak.mark.source, "mark_source"),
    FIELD(struct job, peak.refaulted_bytes, "mark_refaulted"),
    FIELD(struct job, peak.limit_bytes, "mark_limit"),
    FIELD(struct job, peak.read_at, "mark_at"),
    FIELD(struct job, totals.exceeded_since, "exceeded_since"),
    FIELD(struct job, totals.swap.certain_bytes, "certain_bytes"),
    FIELD(struct job, cgroup.path, "cgroup"),
    FIELD(struct job, cgroup.memory.inode, "cgroup_inode"),
    FIELD(struct job, cgroup.memory.oom_kills, "cgroup_oom_kills"),
    FIELD(struct job, cgroup.own_shmem_bytes, "cgroup_shmem_bytes"),
    FIELD(struct job, session.path, "session_cgroup"),
    FIELD(struct job, ending.at, "ended_at"),
    FIELD(struct job, ending.oom_at, "oom_at"),
    FIELD(struct job, ending.oom_unplaced, "oom_unplaced"),
    FIELD(struct job, ending.oom_notified, "oom_told"),
    FIELD(struct job, ending.journaled, "journaled"),
    {0},
};

/* A segment's tie is always its creator, and the rest of its verdict follows from its job. */
static const struct field SEGMENT_FIELDS[] = {
    FIELD(struct segment, id, "id"),
    FIELD(struct segment, creator, "creator_pid"),
    FIELD(struct segment, uid, "uid"),
    FIELD(struct segment, verdict.job, "job"),
    FIELD(struct segment, verdict.job_user, "job_uid"),
    FIELD(struct segment, first_seen_at, "first_seen_at"),
    {0},
};

static const struct field USER_FIELDS[] = {
    FIELD(struct user, uid, "uid"),
    FIELD(struct user, name, "name"),
    FIELD(struct user, first_wall, "first_time"),
    FIELD(struct user, last_wall, "last_time"),
    {0},
};

static const struct field OOM_KILL_FIELDS[] = {
    FIELD(struct oom_kill, slot, "slot"),
    FIELD(struct oom_kill, at, "at"),
    FIELD(struct oom_kill, wall, "time"),
    FIELD(struct oom_kill, last_at, "last_at"),
    FIELD(struct oom_kill, by_node, "by_node"),
    FIELD(struct oom_kill, peak_bytes, "peak_bytes"),
    {0},
};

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
    put_fields(&out, JOB_FIELDS, job);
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
    get_fields(in, JOB_FIELDS, job);
    job->ending.oom_killed = !isnan(job->ending.oom_at) && !job->ending.oom_unplaced;
    job->ending.concluded = job->ending.journaled;
    get_timers(in, &job->subject, rules);
}

/* "PID:START:JOB:JOB_USER:KIND:TIE:END " for each process that has a job's record. As
 * objects, tens of thousands of them would take megabytes. */
static json_t *verdicts_text(const struct ledger *ledger) {
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    bool failed = false;
    VEC_EACH (process, &ledger->processes) {
        const struct verdict *verdict = &process->verdict;
        if (verdict->job && process->role == ROLE_NONE)
            failed |= fprintf(out, "%d:%llu:%u:%u:%d:%d:%d ", process->pid,
                              (unsigned long long)process->start_ticks, verdict->job,
                              verdict->job_user, verdict->kind, verdict->tie, verdict->end) < 0;
    }
    return fclose(out) == 0 && !failed ? json_string_nocheck(text) : NULL;
}

/* Version 0.1 stored only the first three numbers. It took too little for proof where it had not
 * seen the job's starter, or after the job's end, so those processes are judged anew. */
static void restore_verdicts(struct ledger *ledger, const char *at) {
    enum { PID, START, JOB, JOB_USER, KIND, TIE, END, PARTS };
    for (;;) {
        uint64_t part[PARTS] = {[JOB_USER] = UNKNOWN_UID, VERDICT_RUNNING, TIE_EARLIER_RELEASE};
        size_t count = 0;
        while (count < PARTS && text_digits(&at, &part[count]) && ++count && *at == ':')
            at++;
        if (*at++ != ' ' || (count != JOB_USER && count != PARTS) || part[PID] > INT32_MAX ||
            part[KIND] > VERDICT_LEFTOVER || part[TIE] > TIE_EARLIER_RELEASE ||
            part[END] > END_SCRATCH_GONE)
            return;
        const struct job *job = ledger_job(ledger, (uint32_t)part[JOB]);
        bool seen =
            job && job->subject.who.starter_ticks &&
            (job->state == JOB_RUNNING || proc_ticks_to_seconds(part[START]) < job->ending.at);
        struct verdict verdict = {(uint32_t)part[JOB], (uid_t)part[JOB_USER], part[KIND], part[TIE],
                                  part[END]};
        if (seen || (job && count == PARTS))
            VEC_ADD(&ledger->processes,
                    (struct process){(pid_t)part[PID], .uid = UNKNOWN_UID,
                                     .start_ticks = part[START], .verdict = verdict});
    }
}

/* Version 0.1 could take any user in a job's mounts or cgroup for the job's own. */
static void migrate_job(const struct ledger *ledger, struct job *job) {
    const struct identity *who = &job->subject.who;
    const struct user *user = ledger_user(ledger, job->identity.user);
    if (who->starter &&
        !(who->starter_ticks && user && who->owner[0] && text_equal(user->name, who->owner)))
        job->identity.user = UNKNOWN_UID;
    if (who->starter && !who->starter_ticks)
        job->state = JOB_SUSPECT;
}

static void restore_processes(struct ledger *ledger, const json_t *in) {
    restore_verdicts(ledger, get_text(in, "verdicts"));
    restore_verdicts(ledger, get_text(in, "members"));
    VEC_EACH (job, &ledger->jobs) {
        const struct identity *who = &job->subject.who;
        struct verdict verdict = {job->serial, .kind = VERDICT_UNRELATED};
        if (job->state == JOB_RUNNING && who->starter)
            VEC_ADD(&ledger->processes,
                    (struct process){who->starter, .start_ticks = who->starter_ticks,
                                     .verdict = verdict, .role = ROLE_STARTER});
        if (json_object_get(in, "members"))
            migrate_job(ledger, job);
    }
    ledger_sort_processes(ledger);
}

static void restore_segments_and_users(struct ledger *ledger, const json_t *in) {
    JSON_EACH (item, json_object_get(in, "segments")) {
        struct segment segment = {0};
        get_fields(item, SEGMENT_FIELDS, &segment);
        segment.verdict.tie = segment.verdict.job ? TIE_CREATOR : TIE_NONE;
        VEC_ADD(&ledger->segments, segment);
    }
    JSON_EACH (item, json_object_get(in, "users")) {
        struct user *user = ledger_note_user(ledger, (uid_t)get_count(item, "uid"));
        if (!user)
            continue;
        get_fields(item, USER_FIELDS, user);
        GET_LABEL(user->name, item, "name");
    }
}

static void restore_oom_kills(struct oom_kills *kills, const json_t *in) {
    JSON_EACH (item, json_object_get(in, "recent_oom_kills")) {
        struct oom_kill kill = {0};
        get_fields(item, OOM_KILL_FIELDS, &kill);
        GET_LABEL(kill.slot, item, "slot");
        if (kills->list.count < MAX_OOM_KILLS)
            VEC_ADD(&kills->list, kill);
    }
}

static json_t *entry_of(const struct field *table, const void *record) {
    struct builder item = builder_begin();
    put_fields(&item, table, record);
    return builder_end(&item);
}

static void put_amount(struct builder *out, const char *key, struct amount amount) {
    put(out, key, json_pack("{s:f}", amount.is_share ? "share" : "bytes", amount.number));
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
    put_checksum(&out);
    put_amount(&out, "reserve", sampler->options.reserve);
    put_amount(&out, "smallest_request", sampler->options.smallest_request);
    put_fields(&out, SAMPLER_FIELDS, sampler);
    put_timers(&out, &ledger->node, rules);
    put_list(&out, "execute");
    VEC_EACH (dir, &sampler->layout.execute)
        if (dir->device[0]) {
            json_t *path = json_string(dir->path);
            put_item(&out, "execute", path ? path : json_null());
        }
    put_list(&out, "jobs");
    VEC_EACH (job, &ledger->jobs)
        put_item(&out, "jobs", job_entry(job, rules));
    put(&out, "verdicts", verdicts_text(ledger));
    put_list(&out, "segments");
    VEC_EACH (segment, &ledger->segments)
        if (segment->uid)
            put_item(&out, "segments", entry_of(SEGMENT_FIELDS, segment));
    put_list(&out, "users");
    VEC_EACH (user, &ledger->users)
        put_item(&out, "users", entry_of(USER_FIELDS, user));
    put_list(&out, "recent_oom_kills");
    VEC_EACH (kill, &sampler->oom_kills.list)
        put_item(&out, "recent_oom_kills", entry_of(OOM_KILL_FIELDS, kill));
    return builder_end(&out);
}

void state_restore(struct sampler *sampler, const struct alert_rules *rules, const char *dir,
                   bool owner) {
    struct ledger *ledger = &sampler->ledger;
    json_auto_t *in = document_load_for_boot(dir, STATE_FILE, sampler->host.boot_id, owner);
    /* Verdicts that damage could have changed are no proof. Version 0.1 wrote no checksum. */
    if (!json_object_get(in, "checksum") && !json_object_get(in, "members"))
        return;
    if (!owner) {
        get_amount(in, "reserve", &sampler->options.reserve);
        get_amount(in, "smallest_request", &sampler->options.smallest_request);
    }
    get_fields(in, SAMPLER_FIELDS, sampler);
    get_timers(in, &ledger->node, rules);
    JSON_EACH (path, json_object_get(in, "execute"))
        if (json_is_string(path))
            layout_add_execute(&sampler->layout, &sampler->host, json_string_value(path));
    JSON_EACH (job, json_object_get(in, "jobs"))
        restore_job(ledger, job, rules);
    restore_segments_and_users(ledger, in);
    restore_processes(ledger, in);
    restore_oom_kills(&sampler->oom_kills, in);
}
