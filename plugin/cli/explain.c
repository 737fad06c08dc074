#include "account/gap.h"
#include "action/target.h"
#include "cli/fit.h"
#include "cli/schedd.h"
#include "cli/table.h"
#include "condor/job_needs.h"
#include "loan/elastic.h"
#include "sizing/rule.h"

enum { INDENT = 11 };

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

/* An ad is found by the job, since the slot may have a new job since it was measured. */
static bool is_this_job(const json_t *slot, const char *global_job_id) {
    char job[FULL_NAME_SIZE];
    ads_string(global_job_id, '\0', job, sizeof job);
    return job[0] && text_equal(job, get_text(slot, "global_job_id"));
}

/* The startd keeps the job's own ad with its claim. Returns the cores that the job asked for. */
static double put_claim(struct builder *out, struct condor *startd, bool has_startd) {
    enum { JOB, CPUS, FIRST_REQUEST, REQUIRED, CELLS };
    AUTO_FREE char *text = NULL;
    if (has_startd)
        text = STARTD_STATUS(startd, "-snapshot", "-af:tV",
                             "ifThenElse(MyType == \"Slot.Claim\", GlobalJobId, undefined)",
                             "int(RequestCpus)", "int(SlotmemFirstRequest)", JOB_REQUIRED_MEMORY);
    double value[CELLS] = {NAN, NAN, NAN, NAN};
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS);)
        if (is_this_job(out->object, cell[JOB]))
            for (size_t i = CPUS; i < CELLS; i++)
                value[i] = ads_number(cell[i]) > 0 ? ads_number(cell[i]) : NAN;
    put_number(out, "first_request_bytes", value[FIRST_REQUEST] * MIB);
    put_number(out, "required_bytes", value[REQUIRED] * MIB);
    return value[CPUS];
}

static void put_startd_view(struct builder *out, const struct sampler *sampler) {
    enum { JOB, KIND, ID, CPUS, USAGE, CELLS };
    struct condor condor;
    AUTO_FREE char *text = NULL;
    if (this_node_startd(&condor, sampler))
        text = STARTD_STATUS(&condor, "-af:tV", "GlobalJobId", "SlotType", "SlotID", "Cpus",
                             "ResidentSetSize");
    if (!text)
        log_line(LOG_WARNING, "HTCondor's own figures are unknown: %s", condor.problem);
    struct slot_cut cut = {.bytes = NAN, .plain_bytes = NAN};
    const char *kind = "";
    double usage = NAN;
    double request = get_number(out->object, "requested_bytes");
    double cpus = put_claim(out, &condor, text);
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        if (!is_this_job(out->object, cell[JOB]))
            continue;
        bool dynamic = text_equal(cell[KIND], "\"Dynamic\"");
        kind = dynamic ? "dynamic" : "static";
        /* MemoryUsage is this, rounded up, unless the job has redefined it. 0 is "not yet". */
        usage = ads_number(cell[USAGE]) > 0 ? ceil(ads_number(cell[USAGE]) / KIB) * MIB : NAN;
        if (dynamic && !isnan(request))
            slot_cut_ask(&condor, ads_number(cell[ID]), request,
                         isnan(cpus) ? ads_number(cell[CPUS]) : cpus, &cut);
    }
    put_text(out, "kind", kind);
    put_text(out, "rounding_setting", cut.setting);
    put_text(out, "rounding", cut.expression);
    put_number(out, "rounded_bytes", cut.bytes);
    put_number(out, "unrounded_bytes", cut.plain_bytes);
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

static void print_allocation(const json_t *slot) {
    double allocated = get_number(slot, "allocated_bytes");
    double requested = get_number(slot, "requested_bytes");
    double rounded = get_number(slot, "rounded_bytes");
    char why[900] = "";
    if (text_equal(get_text(slot, "kind"), "static"))
        TEXT_COPY(why, " A static slot has its size whatever the job asks for.");
    else if (allocated == requested)
        TEXT_COPY(why, " That is the request, unrounded.");
    else if (get_text(slot, "rounding")[0])
        TEXT_FORMAT(why, " The startd rounds requests by %s = %s.",
                    get_text(slot, "rounding_setting"), get_text(slot, "rounding"));
    if (allocated > requested && fabs(allocated - rounded) > 0 &&
        allocated != get_number(slot, "unrounded_bytes"))
        TEXT_APPEND(why,
                    " That gives %s, so this slot was cut for an earlier job on the same claim, or "
                    "by an earlier rule.",
                    cli_size(slot, "rounded_bytes").text);
    cli_paragraph(INDENT, "Allocated", "%s.%s", cli_size(slot, "allocated_bytes").text, why);
    struct formatted note = fit_requirement_note(get_number(slot, "required_bytes"), allocated);
    if (note.text[0])
        cli_paragraph(INDENT, "", "%s", note.text);
    if (!isnan(get_number(slot, "limit_bytes")))
        cli_paragraph(INDENT, "Limit", "%s. The kernel keeps the job's RAM below that.",
                      cli_size(slot, "limit_bytes").text);
    else if (!isnan(get_number(slot, "used_bytes")))
        cli_paragraph(INDENT, "Limit", "None found: the kernel lets the job outgrow its slot.");
}

static void print_use(const json_t *slot) {
    static const char *const PARTS[][2] = {{"peak_bytes", "at its peak"},
                                           {"shared_bytes", "shared"},
                                           {"kernel_bytes", "in the kernel"},
                                           {"swap_bytes", "more in swap"},
                                           {"cache_bytes", "of page cache, not counted"}};
    char text[300] = "";
    if (!isnan(get_number(slot, "used_ratio")))
        TEXT_FORMAT(text, ", %.0f%% of the allocation", 100 * get_number(slot, "used_ratio"));
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (get_number(slot, PARTS[i][0]) >= MIB)
            TEXT_APPEND(text, "; %s %s", cli_size(slot, PARTS[i][0]).text, PARTS[i][1]);
    cli_paragraph(INDENT, "Used", "%s%s.", cli_size(slot, "used_bytes").text, text);
    if (!json_object_get(slot, "programs"))
        cli_paragraph(INDENT, "", "Only root is shown the programs.");
    struct table programs = TABLE(">", "");
    programs.indent = INDENT + 2;
    JSON_EACH (program, json_object_get(slot, "programs"))
        if (get_number(program, "used_bytes") >= MIB / 2)
            TABLE_ROW(&programs, cli_size(program, "used_bytes").text,
                      cli_text(program, "name").text);
    table_print(&programs);
    if (get_number(slot, "exceeded_bytes") > 0)
        printf("%-*s%s%s over the allocation.%s\n", INDENT, "Exceeded", cli_tone(TONE_BAD),
               cli_size(slot, "exceeded_bytes").text, cli_tone(TONE_PLAIN));
    if (get_number(slot, "request_after_stop_mib") > 0)
        cli_paragraph(INDENT, "Ask for", "request_memory = %.0f, if it is stopped for that.",
                      get_number(slot, "request_after_stop_mib"));
}

static void print_need(const json_t *slot) {
    if (sizing_bounds_differ(get_number(slot, "peak_bytes"), get_number(slot, "peak_upper_bytes")))
        cli_paragraph(INDENT, "Peak",
                      "At least %s, and at most %s. The kernel's figures do not tell more.",
                      cli_size(slot, "peak_bytes").text, cli_size(slot, "peak_upper_bytes").text);
    if (get_flag(slot, "oom_killed"))
        cli_paragraph(INDENT, "OOM kill", "The kernel has killed a process of this job%s.",
                      get_flag(slot, "peak_at_limit")
                          ? " at its limit, so the job needs more than its peak"
                          : " for want of memory");
    if (get_flag(slot, "starved"))
        cli_paragraph(INDENT, "Starved",
                      "It has stalled, rereading pages that it has no room to keep. With more "
                      "memory it would run faster.");
}

static void print_job(const json_t *slot) {
    printf("Job %s of %s has run in %s for %s.\n\n", cli_text(slot, "job").text,
           cli_text(slot, "owner").text, cli_text(slot, "slot").text,
           show(round(get_number(slot, "running_seconds")), UNIT_SECONDS).text);
    cli_paragraph(INDENT, "Requested", "%s.%s", cli_size(slot, "requested_bytes").text,
                  get_number(slot, "first_request_bytes") > 0
                      ? FORMAT(" slotmem has changed that from %s.",
                               cli_size(slot, "first_request_bytes").text)
                      : "");
    print_allocation(slot);
    if (get_flag(slot, "opportunistic"))
        cli_paragraph(INDENT, "Runs", "%s", OPPORTUNISTIC_RUN);
    print_use(slot);
    print_need(slot);
    cli_paragraph(INDENT, "HTCondor", "MemoryUsage is %s.",
                  cli_size(slot, "htcondor_usage_bytes").text);
    JSON_EACH (difference, json_object_get(slot, "differences"))
        cli_paragraph(INDENT, "", "%s", get_text(difference, "text"));
}

static const char *slot_or_job;
static double pid;
static bool from_schedd;

static const struct flag FLAGS[] = {
    {NULL, "SLOT|JOB", .text = &slot_or_job, .optional = true},
    {"--pid", "PID", .number = &pid, .min = 1, .max = INT32_MAX, .whole = true},
    {"--schedd", .on = &from_schedd},
    {0},
};

static bool runs_here(void) {
    json_auto_t *snapshot = this_node_collectd_snapshot(this_node_sampler());
    return target_match(snapshot, (struct job_name){.name = slot_or_job}).count;
}

static int command_explain(void) {
    if (!slot_or_job == !pid)
        return cli_bad_usage(pid ? "give a job or --pid, not both" : "an argument is missing",
                             NULL);
    double cluster;
    double proc;
    bool is_job = slot_or_job && filter_parse_job(slot_or_job, &cluster, &proc);
    if (from_schedd)
        return is_job ? explain_schedd(cluster, proc, NULL)
                      : cli_bad_usage("--schedd expects a job, such as 17.0", NULL);
    if (pid)
        return explain_process((pid_t)pid);
    int status =
        is_job && schedd_is_default() ? explain_schedd(cluster, proc, runs_here) : ASK_THE_NODE;
    if (status != ASK_THE_NODE)
        return status;
    struct sampler *sampler = this_node_sampler();
    json_auto_t *snapshot = this_node_snapshot(sampler);
    json_t *slot = NULL;
    status = snapshot ? find_slot(snapshot, slot_or_job, &slot) : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        return status;
    struct builder out = builder_begin_document();
    out.failed |= json_object_update(out.object, slot) != 0;
    put_startd_view(&out, sampler);
    put_causes(&out);
    put_number(&out, "request_after_stop_mib",
               get_number(slot, "exceeded_bytes") > 0
                   ? elastic_next_request_mib(target_from(snapshot, slot).value)
                   : NAN);
    return cli_show(&out, print_job, EXIT_SUCCESS);
}

COMMAND(explain, TO_LOOK, FLAGS,
        "Show one job's request, allocation and use, why it waits, or the verdict on one process.");
