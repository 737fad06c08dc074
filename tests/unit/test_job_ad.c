#include "sizing/siblings.h"
#include "unit.h"

static VEC(struct job_ad) jobs;
static char problem[PROBLEM_SIZE];

static bool collect(const struct job_ad *job, void *context) {
    return context ? siblings_add(job, context) : VEC_ADD(&jobs, *job) != NULL;
}

static bool read_part(const char *text, size_t length, struct siblings *set) {
    FILE *file = fmemopen((char *)text, length, "r");
    jobs.count = 0;
    bool whole = job_ads_read(file, collect, set, problem);
    fclose(file);
    return whole;
}

static const struct job_ad *read_jobs(const char *text, size_t count) {
    ck_assert_msg(read_part(text, strlen(text), NULL), "%s", problem);
    ck_assert_uint_eq(jobs.count, count);
    return jobs.at;
}

#define LONG_AD                                                                                    \
    "Args = \"caf\xe9 \\\"x\\\"\"\nClusterId = 12\nCmd = \"/bin/a b\"\nCompletionDate = 1060\n"    \
    "JobCurrentStartDate = 1000\nJobStatus = 4\nLastHoldReason = \"Error from slot1: slotmem: "    \
    "the job used 300 MiB of memory and was allocated 128 MiB\"\nMemoryProvisioned = 512\n"        \
    "MemoryUsage = ((ResidentSetSize + 1023) / 1024)\nNumHoldsByReason = [ StartdHeldJob = 2 ]\n"  \
    "Owner = \"alice\"\nprocid = 3\nRequestMemory = max({ SlotmemFirstRequest,SlotmemWanted })\n"  \
    "ResidentSetSize = 325000\nResidentSetSize_RAW = 307200\nSlotmemFirstRequest = 100\n"          \
    "WhenToTransferOutput = \"ON_EXIT\"\n"

#define JSON_AD                                                                                    \
    "{\n  \"Args\": \"caf\xe9 \\\"}\\\\\",\n  \"ClusterId\": 12,\n  \"Cmd\": \"/bin/a b\",\n"      \
    "\"CompletionDate\": 1060, \"JobCurrentStartDate\": 1000, \"JobStatus\": 4,\n"                 \
    "\"LastHoldReason\": \"slotmem: the job used 300 MiB of memory and was allocated 128 MiB\","   \
    "\"MemoryProvisioned\": 512, \"MemoryUsage\": \"\\/Expr((ResidentSetSize / 1024))\\/\",\n"     \
    "\"Nested\": [{\"ProcId\": 9, \"A\": \"]\"}], \"NumHoldsByReason\": {\n\"StartdHeldJob\": "    \
    "2\n},\n\"Owner\": \"alice\", \"ProcId\": 3, \"Reconnect\": null, \"RequestMemory\": "         \
    "\"\\/Expr(max({ SlotmemFirstRequest,SlotmemWanted }))\\/\", \"ResidentSetSize\": 325000,"     \
    "\"ResidentSetSize_RAW\": 3.072E+5, \"SlotmemFirstRequest\": 100\n}\n"

TEST(every_form_gives_the_same_job) {
    const char *forms[] = {
        LONG_AD "\n" LONG_AD "\n",
        "\n\n-- Schedd: a : <1.2.3.4>\n" LONG_AD "\r\n" LONG_AD,
        LONG_AD "*** Offset = 0 ClusterId = 12\n" LONG_AD "*** Offset = 9\n",
        "[\n" JSON_AD ",\n" JSON_AD "]\n",
        "\xef\xbb\xbf[" JSON_AD "]\r\n[\n]\n[" JSON_AD "]",
        JSON_AD JSON_AD,
        "// An export\n```json\n" JSON_AD ",\n[" JSON_AD ",\n]\n```\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct job_ad *job = read_jobs(forms[i], 2) + 1;
        ck_assert(job->cluster == 12 && job->proc == 3 && job->status == STATUS_COMPLETED);
        ck_assert_str_eq(job->owner, "alice");
        ck_assert_str_eq(job->work.step, "a_b");
        ck_assert(job->transformed && !job->own_expression && !job->measured && !job->opted_out);
        ck_assert(job->run_seconds == 60 && job->lost_runs == 2);
        assert_mib(job->requested_bytes, 100);
        assert_mib(job->allocated_bytes, 512);
        assert_mib(job->peak_bytes, 300);
        ck_assert_double_eq(job->hold.reached_mib, 300);
        assert_unknown(job->bound_bytes);
    }
}

TEST(what_is_missing_or_an_expression_is_unknown) {
    const struct job_ad *job = read_jobs("ClusterId = 1\nProcId = 0\nJobStatus = 3\n"
                                         "CompletionDate = 0\nEnteredCurrentStatus = 70\n"
                                         "RequestMemory = 2 * Foo\nMemoryUsage = 0\n\n",
                                         1);
    ck_assert(job->own_expression && job->ended == 70 && job->lost_runs == 0);
    assert_unknown(job->requested_bytes);
    assert_unknown(job->peak_bytes);
    assert_unknown(job->run_seconds);
    assert_unknown(job->hold.reached_mib);
    assert_unknown(
        read_jobs("ClusterId = 1\nProcId = 0\nRequestMemory = 1e-50\n\n", 1)->requested_bytes);
}

static struct job_ad valued(const char *request, const char *more) {
    const struct job_ad *job = read_jobs(
        FORMAT("ClusterId = 1\nProcId = 0\nRequestCpus = 4\nMemoryUsage = 700\nImageSize = 900000\n"
               "NumJobStarts = 2\nRequestMemory = %s\n%s\n",
               request, more),
        1);
    /* This is all that the daemon looks at. */
    assert_unknown(job->requested_bytes);
    assert_unknown(job->current_bytes);
    ck_assert(job->own_expression && sibling_of(job).exempt);
    return job_ad_valued(job);
}

TEST(a_report_takes_an_expression_at_its_value_at_submission) {
    const char *requests[] = {
        "2*1024",
        "512 * RequestCpus",
        "(MY.requestcpus - 2) * 1024",
        "4097 / 2",
        "4095.0 / 2",
        "3072 - 512 - 512",
        "1024 + 2 * 512",
        "-1024 + int(1.5 * 2048.1)",
        "ifThenElse(MemoryUsage =!= undefined,MemoryUsage * 3 / 2,2048)",
        "ifthenelse(MemoryUsage isnt UNDEFINED,max({ Foo,MemoryUsage }),2048)",
        "ifThenElse(isUndefined(MemoryUsage) || Foo,2048,4096)",
        "ifThenElse(LastHoldReasonCode =?= 34 && Foo,2 * MemoryProvisioned,2048)",
        "!(NumJobStarts > 0) ? 2048 : 4096",
        "MemoryUsage * 2 ?: 2048",
        "min({ 8192,max({ 2048,256 * RequestCpus }) })",
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct job_ad job = valued(requests[i], "MemoryProvisioned = 8192\n");
        ck_assert_msg(job.requested_bytes == 2048 * MIB, "%s", requests[i]);
        ck_assert_int_eq(job.request_source, REQUEST_EVALUATED);
    }
}

TEST(a_request_that_cannot_be_evaluated_counts_as_the_slot) {
    char deep[400] = "", cut[2 * AD_TEXT_SIZE] = "10";
    memset(deep, '(', sizeof deep - 1);
    while (TEXT_APPEND(cut, "+1")) {
    }
    const char *requests[] = {
        "ifthenelse(MemoryUsage =!= undefined,MemoryUsage,(ImageSize + 1023) / 1024)",
        "ifThenElse(MemoryUsage =!= undefined,MemoryUsage,1)",
        "ifThenElse(Foo =?= undefined,100,200)",
        "TARGET.Memory",
        "2 * MemoryUsage",
        "100 / 0",
        "100 - 200",
        "2 GB",
        "(100",
        "100 +",
        "1e300 * 1e300",
        "quantize(100,{ 512 })",
        "max({ 1,2,3,4,5,6,7,8,9 })",
        deep,
        cut,
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct job_ad job = valued(requests[i], "MemoryProvisioned = 896\n");
        ck_assert_msg(job.requested_bytes == 896 * MIB, "%s", requests[i]);
        ck_assert_int_eq(job.request_source, REQUEST_SLOT);
        job = valued(requests[i], i % 2 ? "" : "MemoryProvisioned = 1e-50\n");
        ck_assert(isnan(job.requested_bytes) && job.request_source == REQUEST_UNKNOWN);
    }
}

TEST(a_resized_job_is_valued_by_its_first_request) {
    struct job_ad job = job_ad_valued(read_jobs(
        "ClusterId = 1\nProcId = 0\nSlotmemFirstRequest = 2 * 50\nRequestMemory = 192\n\n", 1));
    assert_mib(job.requested_bytes, 100);
}

TEST(a_rule_has_held_a_job_for_memory_only_if_it_passed_the_value_of_its_request) {
    const char *held = "JobStatus = 5\nHoldReasonCode = 26\nHoldReason = \"time or memory\"\n";
    ck_assert_double_eq(valued("2 * 256", held).lost_runs, 1);
    ck_assert_double_eq(valued("2 * 512", held).lost_runs, 0);
}

TEST(an_export_may_have_other_dates_and_text_for_numbers) {
    const char *dates[][2] = {
        {"1719302564000", "1719302624000"},
        {"1.719302564e15", "\"1719302624\""},
        {"\"2024-06-25T08:02:44.000Z\"", "\"2024-06-25 10:03:44+02:00\""},
    };
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        struct job_ad job = job_ad_valued(
            read_jobs(FORMAT("{\"clusterid\": \"7\", \"procid\": \"0\", \"Owner\": \"1001\", "
                             "\"JobCurrentStartDate\": %s, \"CompletionDate\": %s, "
                             "\"RequestMemory\": \"%s\", \"MemoryUsage\": \"90\",}\n",
                             dates[i][0], dates[i][1], i ? "2048" : "2 * 1024"),
                      1));
        ck_assert(job.cluster == 7 && job.started == 1719302564 && job.run_seconds == 60);
        ck_assert_str_eq(job.owner, "1001");
        ck_assert(job.own_expression == !i);
        assert_mib(job.requested_bytes, 2048);
        assert_mib(job.peak_bytes, 90);
    }
}

TEST(a_cut_is_named_wherever_it_falls) {
    static const char JSON[] = "[\n" JSON_AD ",\n" JSON_AD "]";
    for (size_t length = 1; length < strlen(JSON); length++) {
        ck_assert(!read_part(JSON, length, NULL));
        assert_contains(problem, "cut short");
    }
    static const char LONG[] = LONG_AD "\n" LONG_AD;
    for (size_t length = strlen(LONG_AD) + 2; LONG + length < strrchr(LONG, '='); length++) {
        ck_assert(!read_part(LONG, length, NULL));
        assert_contains(problem, "cut short");
    }
}

TEST(a_foreign_file_is_named) {
    const char *cases[][2] = {
        {" ID     OWNER   SUBMITTED\n 1.0 alice 1/1\n", "line 1: this is not what"},
        {"\x1f\x8b\x08", "compressed"},
        {"\x28\xb5\x2f\xfd", "compressed"},
        {LONG_AD LONG_AD, "run into each other"},
        {LONG_AD LONG_AD "\n" LONG_AD "\n", "line 35: jobs run into each other"},
        {"\xff\xfe[", "UTF-16"},
        {"<?xml version=\"1.0\"?>", "XML"},
        {"/var/lib/condor/history\n", "this is not what"},
        {"[1, 2]", "this is not what"},
        {"[{\"Name\": \"slot1\"}]", "no ClusterId"},
        {"executable = a\nrequest_memory = 1G\nqueue\n", "line 3: this is not what"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert(!read_part(cases[i][0], strlen(cases[i][0]), NULL));
        assert_contains(problem, cases[i][1]);
    }
    const char *utf16[] = {"[\0\n\0", "\0[\0\n", "A\0r\0"};
    for (size_t i = 0; i < COUNT_OF(utf16); i++) {
        ck_assert(!read_part(utf16[i], 4, NULL));
        assert_contains(problem, "zero bytes");
    }
    read_jobs(LONG_AD LONG_AD "*** Offset = 0\n" LONG_AD "*** Offset = 9\n", 2);
}

#define JOB(cluster, proc, owner, cmd, request)                                                    \
    "ClusterId = " #cluster "\nProcId = " #proc "\nOwner = \"" owner "\"\nCmd = \"" cmd            \
    "\"\nRequestMemory = " #request "\n\n"

TEST(siblings_have_one_executable_and_request_and_never_cross_owners) {
    static const char TEXT[] =
        JOB(1, 0, "a b", "x", 100) JOB(2, 0, "a b", "x", 100) JOB(3, 0, "a_b", "x", 100)
            JOB(4, 0, "a b", "x", 200) JOB(5, 0, "a b", "y/x", 100) JOB(6, 1, "a b", "y", 100)
                JOB(6, 0, "a b", "x", 100) JOB(6, 0, "a b", "x", 100) JOB(6, 2, "a b", "x", 900);
    struct siblings set = {0};
    ck_assert(read_part(TEXT, strlen(TEXT), &set));
    siblings_sort(&set);
    char found[100] = "";
    SIBLINGS_EACH (group, &set) {
        VEC_EACH (job, &group)
            TEXT_APPEND(found, " %u.%u", job->cluster, job->proc);
        TEXT_APPEND(found, ";");
    }
    const char *groups[] = {" 1.0 2.0 6.0;", " 3.0;", " 4.0;", " 5.0;", " 6.1;", " 6.2;"};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        assert_contains(found, groups[i]);
    ck_assert_uint_eq(strlen(found), 8 * strlen(" 1.0") + COUNT_OF(groups));
    siblings_free(&set);
}

TEST(some_kinds_of_job_are_never_lowered) {
    const char *kinds[] = {"", "JobUniverse = 11\n", "InteractiveJob = true\n",
                           "DeferralTime = QDate + 60\n"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ck_assert_int_eq(
            read_jobs(FORMAT("ClusterId = 1\nProcId = 0\n%s\n", kinds[i]), 1)->may_lower, i == 0);
}
