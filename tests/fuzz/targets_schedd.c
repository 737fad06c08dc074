#include "base/file.h"
#include "condor/expression.h"
#include "fuzz.h"
#include "schedd/blame.h"
#include "schedd/queue_log.h"
#include "schedd/settings.h"

struct visit {
    const struct job_table *table;
    size_t jobs;
};

/* A job's attributes are its owner's to write, so this tries all that is decided from them. */
static void decide(struct queued *record, void *context) {
    static const struct retry_rules RULES = {0, 16384, 3, INFINITY, INFINITY};
    struct visit *visit = context;
    struct job_ad job;
    job_table_read(visit->table, record, &job);
    REQUIRE_LABEL(job.owner);
    REQUIRE_LABEL(job.last_slot);
    struct retry retry = retry_plan(&job, &RULES, 1e9);
    REQUIRE(!(retry.request_mib < 1) && !isinf(retry.request_mib));
    REQUIRE(!strpbrk(retry_release_reason(&retry, &job, &RULES, true).text, "\"\n\033"));
    visit->jobs++;
}

TARGET(queue_log) {
    struct queue_log log = {0};
    struct job_table table = {0};
    struct visit visit = {&table, 0};
    REQUIRE(queue_log_follow(&log, FORMAT("%s/log", fuzz_file("log", text, length)), &table) == 0);
    job_table_take_changes(&table, decide, &visit);
    REQUIRE(visit.jobs == table.jobs && (size_t)log.offset <= length);
    bool good = visit.jobs && !log.damaged_line;
    queue_log_close(&log);
    job_table_clear(&table);
    return good;
}

TARGET(hold) {
    static const double CODES[] = {3, 21, 26, 34};
    bool for_memory = false;
    for (size_t i = 0; i < COUNT_OF(CODES); i++) {
        struct hold hold = hold_meaning(
            &(struct hold_facts){CODES[i], 0, text, 100, 128, .memory_usage_mib = 200});
        REQUIRE(isnan(hold.reached_mib) || (hold.cause == HOLD_OUTGREW && hold.reached_mib > 0));
        for_memory |= hold.cause != HOLD_NOT_MEMORY;
    }
    return for_memory;
}

static bool is_any(const char *name, const char *value) {
    REQUIRE(!strchr(value, '\n') && !strpbrk(name, " =\n"));
    return true;
}

static void try_ad(struct job_id id, struct whole_ad *ad, void *table) {
    free(whole_ad_mentioned(ad, "Requirements", is_any));
    free(whole_ad_with(ad, "JobStatus = 1\n").text);
    job_table_match(table, id, ad);
}

TARGET(whole_ads) {
    struct job_table table = {0};
    FILE *file = fopen(FORMAT("%s/ads", fuzz_file("ads", text, length)), "re");
    REQUIRE(file && whole_ads_read(file, try_ad, &table));
    fclose(file);
    struct visit visit = {&table, 0};
    job_table_walk(&table, decide, &visit);
    job_table_clear(&table);
    return visit.jobs;
}

TARGET(schedd_settings) {
    struct schedd_settings settings;
    char problem[PROBLEM_SIZE];
    bool good = settings_parse(text, &settings, problem);
    REQUIRE(good == !problem[0] && settings.learn <= LEARN_BOTH);
    settings_free(&settings);
    return good;
}

TARGET(oom_kills) {
    return blame_find(text, "slot1_1", 100, 200) != BLAME_NOT_YET;
}

TARGET(requirements) {
    struct term terms[8];
    for (size_t count = expression_terms(text, terms, COUNT_OF(terms)); count--;)
        REQUIRE(terms[count].text >= text && terms[count].length >= 0 &&
                terms[count].text + terms[count].length <= text + length);
    struct term own = expression_before_not(text, "SlotmemSlotTooLarge");
    REQUIRE(!own.text ||
            (own.text > text && own.length >= 0 && own.text + own.length < text + length));
    return own.text;
}
