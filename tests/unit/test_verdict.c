/* What may be killed, and above all what may not. */
#include "account/verdict.h"
#include "base/file.h"
#include "base/text.h"
#include "fake_kernel.h"
#include "fake_node.h"
#include "store/state.h"

#include <fcntl.h>
#include <limits.h>

static const struct verdict *verdict_of(const struct fake_node *node, pid_t pid) {
    const struct process *process = ledger_process(&node->sampler.ledger, pid);
    ck_assert_ptr_nonnull(process);
    return &process->verdict;
}

TEST(of_all_facts_only_a_proven_tie_the_jobs_user_and_its_end_allow_a_kill) {
    static const uid_t USERS[] = {0, ALICE, BOB, UNKNOWN_UID};
    unsigned allowed = 0;
    for (unsigned bits = 0; bits < 1U << 15; bits++) {
        struct process_facts facts = {USERS[bits & 3],
                                      .job = 1,
                                      .job_user = USERS[bits >> 2 & 3],
                                      .job_state = bits >> 4 & 3,
                                      .ties = {.parent_in_job = bits >> 6 & 1,
                                               .parent_is_suspect = bits >> 7 & 1,
                                               .creator_in_job = bits >> 8 & 1,
                                               .has_scratch_mount = bits >> 9 & 1,
                                               .mounts_built_by_root = bits >> 10 & 1,
                                               .in_slot_cgroup = bits >> 11 & 1,
                                               .slot_job_older = bits >> 12 & 1,
                                               .hinted = bits >> 13 & 1},
                                      .starter_seen = bits >> 14 & 1};
        const struct tie_facts *ties = &facts.ties;
        bool tied = ties->parent_in_job || ties->creator_in_job ||
                    (ties->has_scratch_mount && ties->mounts_built_by_root) ||
                    (ties->in_slot_cgroup && ties->slot_job_older && !ties->parent_is_suspect);
        bool expected = tied && facts.uid == facts.job_user && facts.job_state == JOB_ENDED &&
                        (facts.uid == ALICE || facts.uid == BOB);
        struct process process = {.uid = facts.uid,
                                  .verdict = verdict_on_process((struct verdict){0}, &facts)};
        struct segment segment = {.uid = facts.uid, .verdict = process.verdict};
        if (expected != !!verdict_leftover_process(&process) ||
            expected != !!verdict_leftover_segment(&segment))
            ck_abort_msg("wrong for the facts %#x", bits);
        allowed += expected;
    }
    ck_assert_uint_gt(allowed, 0);
}

TEST(another_user_in_an_ended_jobs_mounts_is_a_suspect_with_or_without_the_state) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    FAKE(&node, 90, 1, BOB, .anon_mib = 200, .scratch = 81);
    fake_sample(&node, 1);
    fake_exit(&node, 81);
    fake_remove_scratch(&node, 81);
    for (int with_state = 1; with_state >= 0; with_state--) {
        fake_sample(&node, 12);
        fake_stop(&node);
        if (!with_state)
            remove_tree(node.root, STATE_FILE);
        fake_start(&node);
        fake_sample(&node, 5);
        ck_assert_int_eq(verdict_of(&node, 90)->kind, VERDICT_SUSPECT);
        ck_assert_uint_eq(verdict_of(&node, 90)->job_user, ALICE);
        ck_assert(fake_may_kill(&node, 82));
        assert_mib(fake_value(&node, NODE_SUSPECT), 200);
        assert_mib(fake_value(&node, NODE_LEFTOVER), 30);
    }
}

TEST(a_job_whose_starter_is_not_recognised_is_not_leftover_until_it_has_ended) {
    for (pid_t scratch = 0; scratch <= 81; scratch += 81) {
        AUTO_NODE node;
        fake_open(&node, false);
        fake_starter_as(&node, 81, "slot1_1", "site_starter", ALICE);
        FAKE(&node, 82, 81, ALICE, .anon_mib = 30, .cgroup = SLOT_CGROUP, .scratch = scratch);
        fake_cgroup(&node, SLOT_CGROUP, 30, 10, 0);
        fake_sample(&node, 8);
        assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
        assert_mib(fake_value(&node, NODE_SUSPECT), 40);
        fake_exit(&node, 81);
        fake_sample(&node, 4);
        ck_assert(!fake_may_kill(&node, 82));
        fake_remove_scratch(&node, 81);
        fake_sample(&node, 4);
        ck_assert_int_eq(fake_may_kill(&node, 82), scratch != 0);
    }
}

TEST(the_state_of_version_0_1_keeps_its_leftovers_and_loses_its_false_ones) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_stop(&node);
    FAKE(&node, 70, 1, ALICE, .started = 500);
    FAKE(&node, 71, 1, BOB, .started = 500, .scratch = 61, .scratch_deleted = true);
    FAKE(&node, 72, 1, ALICE, .started = 500, .scratch = 62, .scratch_deleted = true);
    FAKE(&node, 73, 1, BOB, .started = 500);
    FAKE(&node, 74, 1, ALICE, .started = 700);
#define ENDED "\"state\":\"ended\",\"ended_at\":600,\"execute\":\"" EXECUTE "\",\"starter_pid\":"
#define SEEN "\"starter_ticks\":9,\"owner\":\"alice\""
    write_file(node.root, STATE_FILE,
               "{\"format\":1,\"boot_id\":\"first\",\"execute\":[\"" EXECUTE "\"],\"jobs\":["
               "{\"serial\":1," ENDED "60,\"uid\":1000,\"job\":\"5.0\"," SEEN "},"
               "{\"serial\":2," ENDED "61,\"uid\":1001},"
               "{\"serial\":3," ENDED "62,\"uid\":1000,\"job\":\"6.0\"},"
               "{\"serial\":4," ENDED "63,\"uid\":1001," SEEN "}],"
               "\"users\":[{\"uid\":1000,\"name\":\"alice\"},{\"uid\":1001,\"name\":\"bob\"}],"
               "\"members\":\"70:50000:1 71:50000:2 72:50000:3 73:50000:4 74:70000:1 \"}");
    fake_start(&node);
    fake_sample(&node, 4);
    const struct ledger *ledger = &node.sampler.ledger;
    for (pid_t pid = 70; pid <= 74; pid++)
        ck_assert_int_eq(fake_may_kill(&node, pid), pid == 70 || pid == 72);
    ck_assert_str_eq(ledger_job(ledger, verdict_of(&node, 70)->job)->subject.who.job_id, "5.0");
    ck_assert_str_eq(ledger_job(ledger, verdict_of(&node, 72)->job)->subject.who.job_id, "6.0");
}

TEST(a_state_with_any_digit_changed_is_set_aside) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_stop(&node);
    AUTO_CLOSE int root = open(node.root, O_PATH | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    ck_assert_int_gt(file_load(root, STATE_FILE, 1 << 20, &text), 0);
    for (char *digit = strstr(text, "\"jobs\""); (digit = strpbrk(digit, "0123456789")); digit++) {
        *digit ^= 1;
        write_file(node.root, STATE_FILE, "%s", text);
        *digit ^= 1;
        json_auto_t *document = document_load(node.root, STATE_FILE, false);
        ck_assert_msg(!document, "passed with a change at %.20s", digit);
    }
    write_file(node.root, STATE_FILE, "%s", text);
    fake_start(&node);
    ck_assert_uint_eq(node.sampler.ledger.jobs.count, 1);
}

TEST(a_deleted_mount_is_no_proof_that_the_scratch_directory_has_gone) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 91, "slot1_1");
    fake_exit(&node, 91);
    FAKE(&node, 92, 1, ALICE, .anon_mib = 5, .scratch = 91, .scratch_deleted = true);
    fake_sample(&node, 6);
    ck_assert_int_eq(verdict_of(&node, 92)->kind, VERDICT_SUSPECT);
}

TEST(no_job_is_billed_for_a_suspect_in_its_cgroup_or_for_its_child) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter(&node, 81, "slot1_1");
    FAKE(&node, 82, 81, ALICE, .anon_mib = 5, .cgroup = SLOT_CGROUP);
    FAKE(&node, 83, 1, BOB, .anon_mib = 100, .cgroup = SLOT_CGROUP);
    fake_cgroup(&node, SLOT_CGROUP, 105, 0, 0);
    fake_sample(&node, 3);
    fake_exit(&node, 81);
    fake_exit(&node, 82);
    fake_cgroup(&node, SLOT_CGROUP, 100, 0, 0);
    fake_sample(&node, 4);
    assert_mib(fake_value(&node, NODE_LEFTOVER), 0);
    assert_mib(fake_value(&node, NODE_SUSPECT), 100);
    fake_starter_as(&node, 91, "slot1_1", "condor_starter", BOB);
    FAKE(&node, 92, 91, BOB, .anon_mib = 10, .cgroup = SLOT_CGROUP);
    FAKE(&node, 93, 83, BOB, .anon_mib = 200, .cgroup = SLOT_CGROUP);
    fake_sample(&node, 3);
    fake_cgroup(&node, SLOT_CGROUP, 310, 0, 0);
    fake_sample(&node, 1);
    assert_mib(fake_value(&node, SLOT_USED), 10);
    ck_assert_int_eq(verdict_of(&node, 93)->kind, VERDICT_SUSPECT);
}

TEST(a_reused_starter_pid_does_not_put_one_users_leftover_into_anothers_job) {
    AUTO_NODE node;
    fake_open_with_job(&node);
    fake_exit(&node, 81);
    fake_remove_scratch(&node, 81);
    fake_sample(&node, 3);
    FAKE(&node, 95, 1, BOB, .anon_mib = 5, .scratch = 81, .scratch_owner = BOB);
    fake_sample(&node, 4);
    ck_assert(fake_may_kill(&node, 82) && fake_may_kill(&node, 95));
    ck_assert_uint_ne(verdict_of(&node, 95)->job, verdict_of(&node, 82)->job);
}

TEST(htcondors_own_user_is_never_a_jobs) {
    AUTO_NODE node;
    fake_open(&node, false);
    fake_starter_as(&node, 81, "slot1_1", "condor_starter", CONDOR);
    FAKE(&node, 82, 81, CONDOR, .anon_mib = 5);
    fake_sample(&node, 2);
    fake_exit(&node, 81);
    fake_sample(&node, 4);
    ck_assert_int_eq(verdict_of(&node, 82)->kind, VERDICT_SUSPECT);
}

/* The truth of a random history, which is kept beside the fixture tree. */
enum { SLOTS = 2, MAX_RUNS = 64, MAX_PROCESSES = 128 };

struct history {
    struct fake_node *node;
    uint64_t seed;
    struct run {
        pid_t starter;
        uid_t user;
        const char *cgroup;
        bool mounts, ended, scratch_kept;
    } runs[MAX_RUNS], *in_slot[SLOTS];
    struct truth_of_process {
        struct fake_process is;
        const struct run *run;
        bool jobs_own, was_suspect;
    } processes[MAX_PROCESSES];
    size_t run_count, process_count;
    unsigned kills_allowed, suspects;
};

static bool chance(struct history *history, uint32_t one_in) {
    return random_below(&history->seed, one_in) == 0;
}

/* Starters take their PIDs from so few that they are soon reused. */
static void start_run(struct history *history, uint32_t slot) {
    static const char *const NAMES[] = {"slot1_1", "slot1_2"};
    static const char *const CGROUPS[] = {
        SLOT_CGROUP, "/htcondor/condor_var_lib_condor_execute_slot1_2@n.example"};
    struct run *run = history->in_slot[slot] = &history->runs[history->run_count++];
    *run = (struct run){.starter = (pid_t)(20 + 2 * slot + chance(history, 2))};
    run->user = chance(history, 2) ? ALICE : BOB;
    run->cgroup = chance(history, 2) ? CGROUPS[slot] : NULL;
    run->mounts = !chance(history, 3);
    fake_starter_as(history->node, run->starter, NAMES[slot],
                    chance(history, 4) ? "site_starter" : "condor_starter", run->user);
    if (run->cgroup)
        fake_cgroup(history->node, run->cgroup, 5, 0, 0);
}

static void end_run(struct history *history, uint32_t slot) {
    struct run *run = history->in_slot[slot];
    history->in_slot[slot] = NULL;
    run->ended = true;
    run->scratch_kept = chance(history, 5);
    fake_exit(history->node, run->starter);
    if (!run->scratch_kept)
        fake_remove_scratch(history->node, run->starter);
    for (size_t i = 0; i < history->process_count; i++) {
        struct fake_process *process = &history->processes[i].is;
        if (history->processes[i].run != run)
            continue;
        process->parent = process->parent == run->starter ? 1 : process->parent;
        process->scratch_deleted = !run->scratch_kept || chance(history, 2);
        fake_process(history->node, *process);
    }
}

/* A process of the job, or one that root or a user has made to look like it. */
static void add_process(struct history *history, const struct run *run) {
    struct truth_of_process *added = &history->processes[history->process_count++];
    *added = (struct truth_of_process){
        {(pid_t)(100 + history->process_count), chance(history, 2) ? run->starter : 1, run->user,
         .started = history->node->now, .anon_mib = 1, .cgroup = run->cgroup,
         .scratch = run->mounts ? run->starter : 0, .scratch_owner = run->user},
        .run = run};
    struct fake_process *process = &added->is;
    for (const struct truth_of_process *other = history->processes; other < added; other++)
        if (other->run == run && (other->jobs_own || other->is.uid == 0) && chance(history, 3))
            process->parent = other->is.pid;
    switch (random_below(&history->seed, 7)) {
    case 0:
        process->uid = 0;
        break;
    case 1:
    case 2:
        process->uid = run->user == ALICE ? BOB : ALICE;
        break;
    case 3:
        *process = (struct fake_process){process->pid,
                                         1,
                                         run->user,
                                         .started = process->started,
                                         .scratch = run->starter,
                                         .scratch_owner = run->user,
                                         .user_namespace = true};
        break;
    default:
        added->jobs_own = true;
    }
    fake_process(history->node, *process);
}

static void drop_root(struct history *history, struct truth_of_process *process) {
    if (process->is.uid == 0) {
        process->is.uid = process->run->user == ALICE ? BOB : ALICE;
        fake_process(history->node, process->is);
    }
}

static void restart_and_perhaps_damage(struct history *history) {
    fake_stop(history->node);
    AUTO_CLOSE int root = open(history->node->root, O_PATH | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(root, STATE_FILE, 1 << 20, &text);
    ck_assert_int_gt(length, 0);
    char *place = text + random_below(&history->seed, (uint32_t)length);
    if (chance(history, 4))
        *place = '\0';
    else if (chance(history, 2))
        *place ^= 1;
    write_file(history->node->root, STATE_FILE, "%s", text);
    fake_start(history->node);
}

static void sample_and_check(struct history *history, uint64_t number) {
    fake_sample(history->node, 1);
    for (size_t i = 0; i < history->process_count; i++) {
        struct truth_of_process *truth = &history->processes[i];
        const struct verdict *verdict = verdict_of(history->node, truth->is.pid);
        bool may_kill = fake_may_kill(history->node, truth->is.pid);
        if (may_kill && !(truth->jobs_own && truth->run->ended && !truth->was_suspect))
            ck_abort_msg("history %d would kill %d, by the tie %d", (int)number, truth->is.pid,
                         verdict->tie);
        /* One whose owner is proven lacks only its job's end, which may really come. */
        truth->was_suspect |=
            verdict->kind == VERDICT_SUSPECT && !verdict_proves_owner(verdict, truth->is.uid);
        history->kills_allowed += may_kill;
        history->suspects += truth->was_suspect;
    }
}

static void take_random_step(struct history *history, uint64_t number) {
    uint32_t slot = random_below(&history->seed, SLOTS);
    history->node->now += chance(history, 10) ? 30 : 0.1;
    if (!history->in_slot[slot])
        start_run(history, slot);
    else if (chance(history, 4))
        end_run(history, slot);
    else
        add_process(history, history->in_slot[slot]);
    if (history->process_count && chance(history, 2))
        drop_root(
            history,
            &history->processes[random_below(&history->seed, (uint32_t)history->process_count)]);
    if (chance(history, 6))
        restart_and_perhaps_damage(history);
    while (chance(history, 2))
        sample_and_check(history, number);
}

TEST(property_no_restart_forgotten_job_or_damaged_state_raises_a_suspect_to_leftover) {
    const char *wanted = getenv("HISTORIES");
    uint64_t count = runs_all_tests() ? 24 : 6;
    for (uint64_t number = 1; number <= (wanted ? strtoull(wanted, NULL, 10) : count); number++) {
        AUTO_NODE node;
        fake_open(&node, false);
        struct history history = {&node, .seed = number};
        for (int step = 0; step < MAX_RUNS - 10; step++)
            take_random_step(&history, number);

        /* Nor is this safety bought with blindness: what mounts can prove is found in the end. */
        for (uint32_t slot = 0; slot < SLOTS; slot++)
            if (history.in_slot[slot])
                end_run(&history, slot);
        for (size_t i = 0; i < history.run_count; i++)
            fake_remove_scratch(&node, history.runs[i].starter);
        for (int i = 0; i < 5; i++)
            sample_and_check(&history, number);
        for (size_t i = 0; i < history.process_count; i++) {
            const struct truth_of_process *truth = &history.processes[i];
            ck_assert_msg(!truth->jobs_own || !truth->run->mounts ||
                              fake_may_kill(&node, truth->is.pid),
                          "history %d misses %d", (int)number, truth->is.pid);
        }
        ck_assert(history.kills_allowed && history.suspects);
    }
}
