/* The codes and texts are those of each version's source: vanilla_proc.cpp, docker_proc.cpp and
 * starter.cpp of the starter, user_job_policy.cpp, and the POLICY templates of param_info.in. */
#include "condor/hold.h"
#include "unit.h"

#define FROM "Error from slot1_1@himem01.big-memory.example.org: "
#define ADVICE "  Consider resubmitting with a higher request_memory."
#define PEAK(usage)                                                                                \
    FROM "Job has gone over cgroup memory limit of 256 megabytes. Peak usage: " #usage             \
         " megabytes." ADVICE
#define LAST(usage)                                                                                \
    FROM "Job has gone over cgroup memory limit of 256 megabytes. Last measured usage: " #usage    \
         " megabytes." ADVICE
#define SYSTEM(rule) "The system macro SYSTEM_PERIODIC_HOLD expression '" rule "' evaluated to TRUE"

static struct hold_facts facts_of(double code, double subcode, const char *reason, double usage) {
    return (struct hold_facts){code,       subcode,
                               reason,     200,
                               256,        usage,
                               usage,      .peak_mib = usage,
                               .kills = 1, .lender_limit_mib = NAN};
}

static void assert_means(struct hold_facts facts, enum hold_cause cause, double reached) {
    struct hold hold = hold_meaning(&facts);
    ck_assert_msg(hold.cause == cause && fmax(hold.reached_mib, -1) == fmax(reached, -1),
                  "\"%s\" has cause %d at %g MiB", facts.reason, hold.cause, hold.reached_mib);
}

TEST(each_versions_holds_mean_the_same) {
    const struct {
        const char *versions;
        double code, subcode;
        const char *reason;
        double usage;
        enum hold_cause cause;
        double reached;
    } cases[] = {
        {"23.0.0", 34, 0,
         FROM "Job has gone over memory limit of 256 megabytes. Peak usage: 255 megabytes.", NAN,
         HOLD_OUTGREW, 256},
        {"23.0", 34, 0, LAST(3), 3, HOLD_OUTGREW, 256},
        {"23.0", 34, 0, FROM "Job is using 2048KB of space, over the limit of 1024KB", 300,
         HOLD_NOT_MEMORY, NAN},
        {"23.0 23.9", 34, 0, FROM "Job has encountered an out-of-memory event.", NAN, HOLD_OUTGREW,
         256},
        {"23.0 23.9", 34, 0, FROM "Docker job has gone over memory limit of 256 Mb", NAN,
         HOLD_OUTGREW, 256},
        {"23.9", 34, 0, PEAK(256), NAN, HOLD_OUTGREW, 256},
        {"23.9", 34, 0, PEAK(300) "  This occurred while the job was checkpointing.", NAN,
         HOLD_OUTGREW, 300},
        {"23.9", 34, 0, PEAK(0), NAN, HOLD_OUTGREW, 256},
        {"23.9", 34, 0, PEAK(240), NAN, HOLD_NODE_RAN_OUT, NAN},
        {"23.9", 34, 0,
         FROM "Job has exceeded request_disk (1.00 GB). Consider increasing the value of "
              "request_disk.",
         300, HOLD_NOT_MEMORY, NAN},
        {"24.0", 34, 102, LAST(120), 120, HOLD_OUTGREW, 256},
        {"24.0 25", 34, 102, FROM "Docker job has gone over memory limit of 256 Mb", NAN,
         HOLD_OUTGREW, 256},
        {"24.0 25", 34, 102, FROM "Job has encountered an out-of-memory event.", NAN, HOLD_OUTGREW,
         256},
        {"25", 34, 102, LAST(256), 20, HOLD_OUTGREW, 256},
        {"25, a borrower", 34, 102, LAST(256), 400, HOLD_OUTGREW, 400},
        {"24.0 25", 34, 104,
         FROM "Job has exceeded allocated disk (1.00 GB). Consider increasing the value of "
              "request_disk.",
         300, HOLD_NOT_MEMORY, NAN},
        {"all", 21, 102, FROM "memory usage exceeded request_memory", 300, HOLD_OUTGREW, 300},
        {"all", 21, 102, FROM "memory usage exceeded request_memory", NAN, HOLD_OUTGREW, 256},
        {"all", 21, 101, FROM "CPU usage exceeded request_cpus", 300, HOLD_NOT_MEMORY, NAN},
        {"all", 21, 0, FROM "ran for over 72 hours on himem01", 300, HOLD_NOT_MEMORY, NAN},
        {"all", 21, 0, FROM "Too much RAM.", 300, HOLD_OUTGREW, 300},
        {"all", 21, 0, FROM "The node's memory is faulty", 100, HOLD_NOT_MEMORY, NAN},
        {"all", 21, 102, FROM "slotmem: the job used 351 MiB of memory and was allocated 256 MiB",
         NAN, HOLD_OUTGREW, 351},
        {"all", 26, 0, SYSTEM("MemoryUsage > RequestMemory"), 210, HOLD_OUTGREW, 210},
        {"all", 26, 0, SYSTEM("MemoryUsage > RequestMemory || RemoteWallClockTime > 9"), 190,
         HOLD_NOT_MEMORY, NAN},
        {"all", 26, 0, SYSTEM("RemoteWallClockTime > 9"), 300, HOLD_NOT_MEMORY, NAN},
        {"all", 26, 0, "Too long" HOLD_STAYS "the memory", 300, HOLD_NOT_MEMORY, NAN},
        {"all", 46, 0, "The job exceeded allowed job duration of 1:00", 300, HOLD_NOT_MEMORY, NAN},
        {"all", 1, 0, "slotmem: the job used 351 MiB of memory (by user alice)", 300,
         HOLD_NOT_MEMORY, NAN},
        {"all", 13, 12, FROM "Transfer failed: Cannot allocate memory", 300, HOLD_NOT_MEMORY, NAN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_means(facts_of(cases[i].code, cases[i].subcode, cases[i].reason, cases[i].usage),
                     cases[i].cause, cases[i].reached);
}

TEST(a_node_is_blamed_on_its_own_word_and_once_on_a_low_peak) {
    struct hold_facts facts = facts_of(34, 102, LAST(256), 100);
    facts.node_ran_out = true;
    assert_means(facts, HOLD_NODE_RAN_OUT, NAN);
    facts = facts_of(34, 102, LAST(256), 100);
    facts.lender_limit_mib = 256;
    assert_means(facts, HOLD_NODE_RAN_OUT, NAN);
    facts = facts_of(34, 0, PEAK(240), NAN);
    facts.kills = 2;
    assert_means(facts, HOLD_OUTGREW, 256);
}

TEST(a_lowered_run_gets_the_benefit_of_the_doubt) {
    struct hold_facts facts = facts_of(26, 0, "Over your quota", 210);
    assert_means(facts, HOLD_NOT_MEMORY, NAN);
    facts.lowered = true;
    assert_means(facts, HOLD_OUTGREW, 210);
    facts.memory_usage_mib = 100;
    assert_means(facts, HOLD_NOT_MEMORY, NAN);
}
