/* Whole reviews on a fixture tree, where a job of 128 MiB holds 120. */
#include "action/pause.h"
#include "fake_node.h"
#include "loan/permit.h"
#include "loan/review.h"
#include "store/snapshot.h"

static struct fake_node node;
static struct tags tags;
static struct target job;
static struct review review;
static struct policy policy;

static void start(void) {
    fake_open_with_job(&node);
    fake_cgroup(&node, SLOT_CGROUP, 120, 0, 0);
    write_file(node.root, "sys/fs/cgroup" SLOT_CGROUP "/memory.high", "max\n");
    write_file(node.root, "sys/fs/cgroup" SLOT_CGROUP "/memory.current", "%d\n", 620 << 20);
    tags = (struct tags){strdup(scratch_dir()), node.sampler.host.boot_id};
    review =
        (struct review){BY_LENDER, &node.sampler.host, tags.run_dir, .state_dir = tags.run_dir};
    job = (struct target){fake_slot(&node, "slot1_1")->subject.who, .cgroup = SLOT_CGROUP};
    job.value[SLOT_LIMIT] = 128 * MIB;
    policy =
        (struct policy){.at = {{.name = "vacate", .live = true}, {.name = "grow"}}, .count = 2};

    struct builder slot = builder_begin();
    put_identity(&slot, &job.who);
    put_text(&slot, "cgroup", SLOT_CGROUP);
    put_number(&slot, "allocated_bytes", 128 * MIB);
    struct builder out = builder_begin_for_boot(tags.boot_id);
    put_number(&out, "uptime", clock_uptime());
    put_number(&out, "interval", 600);
    put(&out, "node",
        json_pack("{si si si}", "available_bytes", 500 << 20, "headroom_bytes", 400 << 20,
                  "unallocated_bytes", 0));
    put_list(&out, "slots");
    put_item(&out, "slots", builder_end(&slot));
    ck_assert_int_eq(
        document_save(tags.run_dir, SNAPSHOT_FILE, builder_end(&out), 0644, &(bool){false}), 0);
}

static void permit(const char *kind, const char *action) {
    struct builder tag = permit_begin(tags, 2, action);
    put_number(&tag, "until_uptime", clock_uptime() + 600);
    bool for_job = text_equal(kind, TAG_LOAN);
    ck_assert(tag_set(tags, kind, for_job ? &job.who : &(struct identity){0}, &tag));
}

static double limit_after_review(void) {
    ck_assert_int_eq(loans_review(&review, true), 0);
    AUTO_CLOSE int cgroup = cgroup_open(&review.host->cgroups, SLOT_CGROUP);
    struct cgroup_limits found;
    ck_assert_int_eq(cgroup_read_limits(cgroup, false, &found), 0);
    return found.max_bytes;
}

TEST(no_limit_rises_under_a_pause) {
    start();
    permit(TAG_GRANT, "grow");
    permit(TAG_LOAN, "grow");
    pause_begin(tags.run_dir, tags.run_dir, INFINITY);
    assert_mib(limit_after_review(), 128);
    pause_lift(tags.run_dir, tags.run_dir);
    assert_mib(limit_after_review(), 256);
}

TEST(no_limit_rises_once_the_lending_action_is_a_dry_run_beside_a_live_one) {
    start();
    permit(TAG_GRANT, "grow");
    permit(TAG_LOAN, "grow");
    policy.dry_run = true;
    permits_withdraw(tags, &policy);
    assert_mib(limit_after_review(), 128);
}

TEST(a_permit_stays_only_if_its_action_is_live_or_it_was_given_by_hand) {
    start();
    permit(TAG_LOAN, "removed");
    permits_withdraw(tags, &policy);
    assert_mib(limit_after_review(), 128);
    permit(TAG_LOAN, "grow");
    permits_withdraw(tags, &policy);
    assert_mib(limit_after_review(), 256);
    permit(TAG_LOAN, NULL);
    policy.dry_run = true;
    permits_withdraw(tags, &policy);
    assert_mib(limit_after_review(), 256);
}

TEST(a_permit_of_the_release_goes_with_the_action_grow) {
    start();
    struct builder tag = builder_begin_for_boot(tags.boot_id);
    put_number(&tag, "factor", 2);
    ck_assert(tag_set(tags, TAG_LOAN, &job.who, &tag));
    permits_withdraw(tags, &policy);
    json_auto_t *kept = tag_load(tags, TAG_LOAN, &job.who);
    ck_assert_double_eq(get_number(kept, "factor"), 2);
    policy.dry_run = true;
    permits_withdraw(tags, &policy);
    assert_mib(limit_after_review(), 128);
}

TEST(a_job_with_a_limit_is_on_a_loan_only_if_that_was_raised) {
    start();
    permit(TAG_LOAN, "grow");
    write_file(node.root, "proc/meminfo", "MemAvailable: 110000 kB\n");
    assert_mib(limit_after_review(), 128);
    job.value[NODE_HEADROOM] = 7 * MIB;
    ck_assert(!job_is_on_loan(tags, review.host, &job));
    write_file(node.root, "proc/meminfo", "MemAvailable: 512000 kB\n");
    assert_mib(limit_after_review(), 256);
    ck_assert(job_is_on_loan(tags, review.host, &job));
}

TEST(a_job_with_no_limit_is_on_a_loan_only_with_a_permit_and_headroom) {
    start();
    job.value[SLOT_LIMIT] = NAN;
    job.value[NODE_HEADROOM] = MIB;
    ck_assert(!job_is_on_loan(tags, review.host, &job));
    permit(TAG_LOAN, "grow");
    ck_assert(job_is_on_loan(tags, review.host, &job));
    job.value[NODE_HEADROOM] = NAN;
    ck_assert(job_is_on_loan(tags, review.host, &job));
    job.value[NODE_HEADROOM] = 0;
    ck_assert(!job_is_on_loan(tags, review.host, &job));
}
