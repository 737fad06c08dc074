#include "cli/measured.h"

#include "action/script.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "store/heartbeat.h"
#include "store/snapshot.h"

/* collectd writes its snapshot about once a second at most, so an action can be ahead of it. */
static const double CATCH_UP_SECONDS = 2;

struct measured measured_from(const json_t *snapshot, const json_t *slot) {
    struct measured out = {.who = get_identity(slot)};
    TEXT_COPY(out.cgroup, get_text(slot, "cgroup"));
    for (enum value value = 0; value < VALUE_COUNT; value++)
        out.value[value] =
            get_number(value_is_of_slot(value) ? slot : json_object_get(snapshot, "node"),
                       VALUES[value].json_key);
    return out;
}

struct marks measured_marks(const struct sampler *sampler) {
    return (struct marks){cli_run_dir(), sampler->host.boot_id};
}

static bool is_wanted(const struct identity *who, const char *slot, const char *global_job_id) {
    /* A vacated job can be back in its slot within a second, and that run was not measured. */
    const char *starter = getenv("SLOTMEM_STARTER_PID");
    return text_equal(who->global_job_id, global_job_id) &&
           (text_equal(who->name, slot) || text_equal(who->slot, slot)) &&
           (!starter || !starter[0] || strtol(starter, NULL, 10) == who->starter);
}

static bool has_caught_up(const json_t *slot) {
    const char *peak = getenv("SLOTMEM_PEAK_BYTES");
    return !peak || !(get_number(slot, "peak_bytes") + 1 < strtod(peak, NULL));
}

static enum truth look(const struct sampler *sampler, const char *slot, const char *global_job_id,
                       struct measured *out) {
    json_t *snapshot =
        document_load_for_boot(cli_run_dir(), SNAPSHOT_FILE, sampler->host.boot_id, false);
    bool fresh = heartbeat_freshness(snapshot) == SAMPLE_FRESH;
    enum truth found = fresh ? TRUTH_NO : TRUTH_UNKNOWN;
    JSON_EACH (entry, fresh ? json_object_get(snapshot, "slots") : NULL) {
        struct identity who = get_identity(entry);
        if (is_wanted(&who, slot, global_job_id) &&
            proc_is_alive(sampler->host.proc, who.starter, who.starter_ticks)) {
            *out = measured_from(snapshot, entry);
            found = has_caught_up(entry) ? TRUTH_YES : TRUTH_UNKNOWN;
        }
    }
    json_decref(snapshot);
    return found;
}

int measured_find(const struct sampler *sampler, const char *slot, const char *global_job_id,
                  struct measured *out) {
    for (double deadline = clock_uptime() + CATCH_UP_SECONDS;; clock_pause(0.1)) {
        enum truth found = look(sampler, slot, global_job_id, out);
        if (found == TRUTH_YES)
            return 0;
        if (clock_uptime() < deadline)
            continue;
        puts(found == TRUTH_NO ? "that run of the job is not in that slot"
                               : "collectd has no recent measurement");
        return found == TRUTH_NO ? SCRIPT_REFUSES : SCRIPT_TRY_LATER;
    }
}
