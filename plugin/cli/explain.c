#include "cli/explain.h"

#include "account/gap.h"
#include "action/target.h"

static const struct {
    const char *code, *text;
} CAUSES[GAP_CAUSES] = {
    [GAP_UNKNOWN] = {"unknown", "One of the two figures is not known yet."},
    [GAP_NONE] = {"none", "The two figures agree."},
    [GAP_MAXIMUM] = {"maximum", "HTCondor keeps the highest figure, and the job has shrunk since."},
    [GAP_CACHE] = {"cache", "Some versions count the job's page cache, which the kernel can drop."},
    [GAP_SHARED_TWICE] = {"shared_twice", "Without a cgroup, HTCondor adds up each process's RSS, "
                                          "so a page counts once for each process that shares it."},
    [GAP_MAPPED_FILES] = {"mapped_files", "RSS includes programs, libraries and mapped files, "
                                          "which the kernel can drop."},
    [GAP_SPIKE] = {"spike", "HTCondor may have seen a peak that fell between slotmem's samples."},
    [GAP_STALE] = {"stale", "HTCondor's figure is old: by default it is renewed every 5 minutes."},
    [GAP_UNMAPPED] = {"unmapped", "HTCondor may miss shared memory, such as files in /dev/shm."},
};

/* Nothing is changed here, so a cluster's number will do if only one of its jobs runs. */
static int find_slot(const json_t *snapshot, const char *wanted, json_t **found) {
    char shown[128];
    text_line(shown, sizeof shown, wanted);
    struct matches matches = target_match(snapshot, (struct job_name){.name = wanted});
    *found = matches.slot;
    if (matches.count > 1)
        log_line(LOG_ERR, "\"%s\" names %zu jobs; give one of their slots:%s", shown, matches.count,
                 matches.choices);
    if (matches.count)
        return matches.count > 1 ? EXIT_USAGE : EXIT_SUCCESS;
    bool sure = target_list_is_complete(snapshot);
    log_line(LOG_ERR, "no running job or busy slot here is called \"%s\"%s", shown,
             sure ? "; `slotmem status` lists them" : ", as far as is known: try `slotmem doctor`");
    return sure ? EXIT_NO : EXIT_FAILURE;
}

/* The ad is found by the job, since the slot may have a new job since it was measured. */
static void put_startd_view(struct builder *out, const struct sampler *sampler) {
    enum { JOB, KIND, ID, CPUS, USAGE, CELLS };
    struct condor condor;
    AUTO_FREE char *text = NULL;
    if (cli_open_startd(&condor, sampler))
        text = STARTD_STATUS(&condor, "-af:tV", "GlobalJobId", "SlotType", "SlotID", "Cpus",
                             "ResidentSetSize");
    if (!text)
        log_line(LOG_WARNING, "HTCondor's own figures are unknown: %s", condor.problem);
    struct rounding rounding = {.bytes = NAN};
    const char *kind = "";
    double usage = NAN;
    double request = get_number(out->object, "requested_bytes");
    char *rest = text;
    for (char *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        char job[FULL_NAME_SIZE];
        ads_string(cell[JOB], '\0', job, sizeof job);
        if (!job[0] || !text_equal(job, get_text(out->object, "global_job_id")))
            continue;
        bool dynamic = text_equal(cell[KIND], "\"Dynamic\"");
        kind = dynamic ? "dynamic" : "static";
        /* MemoryUsage is this, rounded up, unless the job has redefined it. 0 is "not yet". */
        usage = ads_number(cell[USAGE]) > 0 ? ceil(ads_number(cell[USAGE]) / KIB) * MIB : NAN;
        if (dynamic && !isnan(request) &&
            !startd_read_rounding(&condor, ads_number(cell[ID]), request, ads_number(cell[CPUS]),
                                  &rounding))
            rounding = (struct rounding){.bytes = NAN};
    }
    put_text(out, "kind", kind);
    put_text(out, "rounding_setting", rounding.setting);
    put_text(out, "rounding", rounding.expression);
    put_number(out, "rounded_bytes", rounding.bytes);
    put_number(out, "htcondor_usage_bytes", usage);
}

static void put_causes(struct builder *out) {
    const json_t *slot = out->object;
    unsigned causes = gap_causes(
        &(struct gap_facts){get_number(slot, "htcondor_usage_bytes"),
                            get_number(slot, "used_bytes"), get_number(slot, "peak_bytes"),
                            get_number(slot, "shared_bytes"), get_number(slot, "cache_bytes"),
                            get_number(slot, "live_processes"), get_text(slot, "cgroup")[0]});
    put_list(out, "differences");
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++) {
        if (!(causes & 1U << cause))
            continue;
        struct builder item = builder_begin();
        put_text(&item, "cause", CAUSES[cause].code);
        put_text(&item, "text", CAUSES[cause].text);
        put_item(out, "differences", builder_end(&item));
    }
}

static const char *slot_or_job;
static double pid;

static const struct flag FLAGS[] = {
    {NULL, "SLOT|JOB", .text = &slot_or_job, .optional = true},
    {"--pid", "PID", .number = &pid, .min = 1, .max = INT32_MAX, .whole = true},
    {0},
};

static int command_explain(void) {
    if (!slot_or_job == !pid)
        return cli_bad_usage(pid ? "give a job or --pid, not both" : "an argument is missing",
                             NULL);
    if (pid)
        return explain_process((pid_t)pid);
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    json_t *snapshot = cli_snapshot(&sampler);
    json_t *slot = NULL;
    int status = snapshot ? find_slot(snapshot, slot_or_job, &slot) : cli_show(NULL, NULL, 0);
    if (status == EXIT_SUCCESS) {
        struct builder out = builder_begin_document();
        out.failed |= json_object_update(out.object, slot) != 0;
        put_startd_view(&out, &sampler);
        put_causes(&out);
        status = cli_show(builder_end(&out), explain_print, EXIT_SUCCESS);
    }
    json_decref(snapshot);
    sampler_close(&sampler);
    return status;
}

COMMAND(explain, TO_LOOK, FLAGS,
        "Show one job's request, allocation and use, or the verdict on one process.");
