#include "action/target.h"
#include "fake_engine.h"
#include "unit.h"

#include <string.h>

static struct matches match(const char *name, const char *slot, pid_t starter) {
    static json_t *snapshot;
    static const char SLOT[] = "{s:s, s:s+, s:s, s:s, s:i}";
    static const char *const JOBS[][3] = {{"slot1_1", "2.0", "a#2.0#1"},
                                          {"slot1_10", "2.0", "b#2.0#1"},
                                          {"slot1_3", "21.0", "a#21.0#1"},
                                          {"slot1_4", "", ""}};
    json_decref(snapshot);
    snapshot = json_pack("{s:[]}", "slots");
    for (size_t i = 0; i < COUNT_OF(JOBS); i++)
        json_array_append_new(json_object_get(snapshot, "slots"),
                              json_pack(SLOT, "slot", JOBS[i][0], "name", JOBS[i][0], "@node",
                                        "job", JOBS[i][1], "global_job_id", JOBS[i][2],
                                        "starter_pid", 100 + (int)i));
    return target_match(snapshot, (struct job_name){name, slot, starter});
}

TEST(each_name_of_a_job_finds_it_alone) {
    static const char *const NAMES[] = {"slot1_3", "slot1_3@node", "SLOT1_3@Node", "21.0",
                                        "a#21.0#1"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        struct matches found = match(NAMES[i], NULL, 0);
        ck_assert_msg(found.count == 1 && !found.by_cluster, "%s", NAMES[i]);
        ck_assert_str_eq(get_text(found.slot, "job"), "21.0");
    }
    ck_assert_uint_eq(match("slot1_1", NULL, 0).count, 1);
}

TEST(part_of_a_name_finds_nothing) {
    static const char *const NAMES[] = {"", "slot1", "1.0", "21.", "2.", "a#21.0", "slot1_3@other"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        ck_assert_msg(!match(NAMES[i], NULL, 0).count, "%s", NAMES[i]);
}

TEST(a_cluster_and_a_job_id_of_two_schedds_are_told_apart_from_one_job) {
    ck_assert(match("21", NULL, 0).by_cluster);
    ck_assert_str_eq(match("2.0", NULL, 0).choices, " slot1_1 (a#2.0#1) slot1_10 (b#2.0#1)");
}

TEST(an_alerts_job_must_fit_in_every_part) {
    ck_assert_uint_eq(match("a#21.0#1", "slot1_3@node", 102).count, 1);
    ck_assert_uint_eq(match("a#21.0#1", "slot1_3", 0).count, 1);
    ck_assert_uint_eq(match("a#21.0#1", "slot1_3", 999).count, 0);
    ck_assert_uint_eq(match("a#21.0#1", "slot1_1", 0).count, 0);
    ck_assert_uint_eq(match("21.0", "slot1_3", 0).count, 0);
    ck_assert_uint_eq(match("", "slot1_4", 0).count, 0);
}

TEST(a_script_that_asks_to_be_retried_soon_never_waits_for_minutes) {
    struct rig *rig = rig_open();
    rig_script(rig, rig_action(rig, "drain", SHORT),
               "test -e $SLOTMEM_RUN_DIR/go || { echo retry soon; echo busy; exit 75; }");
    rig_node(rig, SHORT, true);
    expect(rig, 900, "drain node put off (busy)");
    write_file(rig->engine.journal.run_dir, "go", "%s", "");
    expect(rig, 15, "drain node done");
}
