/* The startd's history and the schedd's, which one parser reads. */
#include "condor/history.h"
#include "condor/job_ad.h"
#include "unit.h"

/* It starts in the middle of a line, has zeros from a crash and names that no parser expects, and
 * ends in a record that is still being written. */
static const char DAMAGED[] = "mory = 5\n*** Offset = 0\n"
                              "[ odd = 1\nno attribute\n\nClusterId = 1\nProcId = 0\n"
                              "User = \"al\033ice@example.org\"\nexitcode = 3\n*** Offset = 1\n"
                              "Cmd = \"/bin/\0\0\0ClusterId = 2\nProcId = 5\nExitBySignal = true\n"
                              "ExitSignal = 9\nRequestMemory = 2 * 50\n*** Offset = 2\n"
                              "ClusterId = 3\nProcId = 0\n***";

static const char *damaged_file(void) {
    static char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/history", scratch_dir());
    FILE *file = fopen(path, "we");
    ck_assert_uint_eq(fwrite(DAMAGED, sizeof DAMAGED - 1, 1, file), 1);
    fclose(file);
    return path;
}

TEST(damage_in_the_startds_history_costs_no_other_record) {
    const char *path = damaged_file();
    struct history_cursor cursor = {.placed = true};
    history_entries entries = {0};
    ck_assert_int_eq(history_read(path, &cursor, &entries), 0);
    ck_assert_uint_eq(entries.count, 3);
    ck_assert_str_eq(entries.at[0].who.job_id, "");
    ck_assert_str_eq(entries.at[1].who.owner, "al_ice");
    ck_assert_str_eq(entries.at[1].ended, "exit 3");
    ck_assert_str_eq(entries.at[2].who.job_id, "2.5");
    ck_assert_str_eq(entries.at[2].who.owner, "");
    ck_assert_str_eq(entries.at[2].ended, "signal 9");
    assert_unknown(entries.at[2].requested_bytes);

    FILE *file = fopen(path, "ae");
    fputs(" Offset = 3\n", file);
    fclose(file);
    entries.count = 0;
    ck_assert_int_eq(history_read(path, &cursor, &entries), 0);
    ck_assert_uint_eq(entries.count, 1);
    ck_assert_str_eq(entries.at[0].who.job_id, "3.0");
    VEC_FREE(&entries);
}

static bool list_job(const struct job_ad *job, void *list) {
    return text_append(list, 64, "%.0f.%.0f(%s) ", job->cluster, job->proc, job->owner);
}

TEST(damage_in_the_schedds_history_costs_no_other_record) {
    char list[64] = "";
    FILE *file = fopen(damaged_file(), "re");
    ck_assert_int_eq(job_ads_read_history(file, list_job, list), 1);
    fclose(file);
    ck_assert_str_eq(list, "1.0(al_ice) 2.5() ");
}
