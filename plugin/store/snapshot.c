#include "store/snapshot.h"

static void put_values(struct builder *out, const double *values, enum value first,
                       enum value end) {
    for (enum value value = first; value < end; value++)
        put_number(out, VALUES[value].json_key,
                   VALUES[value].unit == UNIT_BYTES ? round(values[value]) : values[value]);
}

static void put_processes(struct builder *out, const struct ledger *ledger, const struct job *job) {
    put_list(out, "processes");
    VEC_EACH (process, &ledger->processes) {
        if (process->verdict.job != job->serial || !process_is_billed(process))
            continue;
        double unknown = process->unreadable && !process->defunct ? NAN : 0;
        struct builder item = builder_begin();
        put_number(&item, "pid", process->pid);
        put_text(&item, "name", process->name);
        put_number(&item, "used_bytes", (double)pages_in_ram(process->pss.own) + unknown);
        put_number(&item, "swap_bytes", (double)process->pss.own.swap + unknown);
        put_flag(&item, "defunct", process->defunct);
        put_item(out, "processes", builder_end(&item));
    }
}

static void put_peak_facts(struct builder *out, const struct job *job) {
    put_number(out, "peak_upper_bytes", fmax(job->peak.upper_bytes, job->subject.value[SLOT_PEAK]));
    put_flag(out, "peak_at_limit", job->peak.at_limit);
    put_flag(out, "oom_killed", job->ending.oom_killed);
    put_flag(out, "starved", job->peak.starved);
}

static json_t *slot_entry(const struct ledger *ledger, const struct job *job, bool detailed) {
    struct builder out = builder_begin();
    put_identity(&out, &job->subject.who);
    put_text(&out, "cgroup", job->cgroup.path);
    put_values(&out, job->subject.value, 0, FIRST_NODE_VALUE);
    put_peak_facts(&out, job);
    put_flag(&out, "opportunistic", job->opportunistic);
    put_flag(&out, "braked", job->cgroup.readable && job->cgroup.memory.uses_high);
    put_number(&out, "rss_bytes",
               isnan(job->subject.value[SLOT_USED]) ? NAN : (double)job->totals.holds.rss_bytes);
    if (!detailed)
        return builder_end(&out);
    put_list(&out, "programs");
    for (size_t i = 0; i < job->totals.program_count; i++) {
        struct builder item = builder_begin();
        put_text(&item, "name", job->totals.programs[i].name);
        put_number(&item, "used_bytes", job->totals.programs[i].bytes);
        put_item(&out, "programs", builder_end(&item));
    }
    put_processes(&out, ledger, job);
    return builder_end(&out);
}

static int offenders_first(const void *a, const void *b) {
    const struct job *first = *(const struct job *const *)a;
    const struct job *second = *(const struct job *const *)b;
    int by_excess = ORDER(fmax(second->subject.value[SLOT_EXCEEDED], 0),
                          fmax(first->subject.value[SLOT_EXCEEDED], 0));
    return by_excess ? by_excess : strverscmp(first->subject.who.slot, second->subject.who.slot);
}

static void put_slots(struct builder *out, const struct ledger *ledger, bool detailed) {
    VEC(const struct job *) running = {0};
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_RUNNING && !VEC_ADD(&running, job))
            out->failed = true;
    VEC_SORT(&running, offenders_first);
    put_list(out, "slots");
    VEC_EACH (job, &running)
        put_item(out, "slots", slot_entry(ledger, *job, detailed));
    VEC_FREE(&running);
}

/* `job` is NULL for memory that is known only to be some user's. */
static struct builder leftover_begin(const char *kind, const struct job *job, const char *owner,
                                     double bytes) {
    struct builder out = builder_begin();
    put_text(&out, "kind", kind);
    put_flag(&out, "proven", job && job->state == JOB_ENDED);
    put_text(&out, "owner", owner);
    put_text(&out, "job", job ? job->subject.who.job_id : "");
    put_text(&out, "slot", job ? job->subject.who.slot : "");
    put_number(&out, "used_bytes", bytes);
    return out;
}

static void put_memory(struct builder *out, const char *kind, const struct job *job,
                       const char *owner, double bytes) {
    if (bytes <= 0)
        return;
    struct builder item = leftover_begin(kind, job, owner, bytes);
    put_item(out, "leftovers", builder_end(&item));
}

static void put_job_leftovers(struct builder *out, const struct ledger *ledger,
                              const struct job *job) {
    const char *owner = ledger_owner_of(ledger, job);
    double used = job->subject.value[SLOT_USED];
    double segments = isnan(used) ? job->totals.holds.unattached_bytes
                                  : fmin(job->totals.holds.unattached_bytes, used);
    put_memory(out, "sysv", job, owner, segments);
    if (!job->totals.holds.live) {
        put_memory(out, "cgroup", job, owner, used - segments);
        return;
    }
    struct builder item = leftover_begin("processes", job, owner, used - segments);
    put_processes(&item, ledger, job);
    put_item(out, "leftovers", builder_end(&item));
}

static void put_leftovers(struct builder *out, const struct ledger *ledger) {
    put_list(out, "leftovers");
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_ENDED)
            put_job_leftovers(out, ledger, job);
    VEC_EACH (job, &ledger->jobs)
        if (job->state == JOB_SUSPECT)
            put_job_leftovers(out, ledger, job);
    VEC_EACH (user, &ledger->users) {
        put_memory(out, "sysv", NULL, user->name, user->suspect_segment_bytes);
        put_memory(out, "tmpfs", NULL, user->name, user->suspect_file_bytes);
    }
}

struct builder snapshot_begin(const struct sampler *sampler, bool detailed) {
    const struct ledger *ledger = &sampler->ledger;
    struct builder out = builder_begin_for_boot(sampler->host.boot_id);
    put_number(&out, "time", floor(sampler->pass.wall));
    put_number(&out, "uptime", ledger->now);
    put(&out, "htcondor",
        sampler->startd.pid || ledger->processes_known ? json_boolean(sampler->startd.pid)
                                                       : json_null());
    struct builder node = builder_begin();
    put_values(&node, ledger->node.value, FIRST_NODE_VALUE, VALUE_COUNT);
    put(&out, "node", builder_end(&node));
    put_text(&out, "jobs_cgroup", sampler->availability.jobs_cgroup);
    put_slots(&out, ledger, detailed);
    if (!detailed)
        return out;
    put_list(&out, "owners");
    VEC_EACH (owner, &ledger->owners) {
        struct builder item = builder_begin();
        put_text(&item, "owner", owner->name);
        put_number(&item, "requested_bytes", owner->requested_bytes);
        put_number(&item, "allocated_bytes", owner->allocated_bytes);
        put_number(&item, "used_bytes", owner->used_bytes);
        put_number(&item, "leftover_bytes", owner->leftover_bytes);
        put_item(&out, "owners", builder_end(&item));
    }
    put_leftovers(&out, ledger);
    return out;
}

void snapshot_put_oom_kills(struct builder *out, const struct oom_kills *kills) {
    if (!kills->known) {
        put(out, "recent_oom_kills", json_null());
        return;
    }
    put_list(out, "recent_oom_kills");
    VEC_EACH (kill, &kills->list) {
        struct builder item = builder_begin();
        put_text(&item, "slot", kill->slot);
        put_number(&item, "time", kill->wall);
        put_text(&item, "cause", kill->by_node ? "node" : "job");
        if (kill->peak_bytes > 0 && !kill->by_node)
            put_number(&item, "peak_bytes", round(kill->peak_bytes));
        put_item(out, "recent_oom_kills", builder_end(&item));
    }
}

bool snapshot_quote_oom_kills(const json_t *snapshot, bool peaks, char out[OOM_KILLS_TEXT_SIZE]) {
    json_t *list = json_object_get(snapshot, "recent_oom_kills");
    size_t length = 0;
    out[length++] = '"';
    JSON_EACH (item, list) {
        char slot[SLOT_SIZE];
        GET_LABEL(slot, item, "slot");
        bool by_node = text_equal(get_text(item, "cause"), "node");
        uint64_t mib = get_count(item, "peak_bytes") >> 20;
        if (peaks && !mib)
            continue;
        const char *cause = by_node ? "node" : "job";
        if (!text_format(out + length, OOM_KILLS_TEXT_SIZE - length, "%s%s:%llu:%s",
                         length > 1 ? "," : "", slot, (unsigned long long)get_count(item, "time"),
                         peaks ? FORMAT("%llu", (unsigned long long)mib) : cause))
            return false;
        length += strlen(out + length);
    }
    return json_is_array(list) && text_format(out + length, OOM_KILLS_TEXT_SIZE - length, "\"");
}

json_t *snapshot_ended_job(const struct sampler *sampler, const struct job *job, bool stopped) {
    const double *value = job->subject.value;
    struct builder out = builder_begin_document();
    put_number(&out, "time", floor(sampler->pass.wall));
    put_identity(&out, &job->subject.who);
    put_number(&out, "requested_bytes", value[SLOT_REQUESTED]);
    put_number(&out, "allocated_bytes", value[SLOT_ALLOCATED]);
    put_number(&out, "peak_bytes", value[SLOT_PEAK]);
    put_peak_facts(&out, job);
    put_number(&out, "run_seconds",
               isnan(job->ending.run_seconds) ? round(job->ending.at - job->identity.started_at)
                                              : job->ending.run_seconds);
    put_text(&out, "ended", job_ended_how(job));
    put_flag(&out, "stopped", stopped);
    return builder_end(&out);
}
