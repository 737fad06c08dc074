#include "condor/ads.h"
#include "linux/cgroup.h"
#include "linux/oom_log.h"
#include "linux/proc_parse.h"
#include "unit.h"

#define STAT_TAIL " S 7 1 1 0 -1 4194368 10 0 2 0 0 0 0 0 -100 0 3 0 555 9 42 0\n"

TEST(a_name_cannot_forge_the_fields_of_stat) {
    struct proc_stat stat;
    ck_assert(proc_parse_stat("9 (a) Z 1 \n\"(b)" STAT_TAIL, &stat));
    ck_assert_str_eq(stat.name, "a) Z 1 \n\"(b");
    ck_assert(!stat.zombie && stat.forked);
    ck_assert_int_eq(stat.parent, 7);
    ck_assert_uint_eq(stat.faults, 12);
    ck_assert_uint_eq(stat.start_ticks, 555);
    ck_assert_uint_eq(stat.resident_pages, 42);
    ck_assert(!proc_parse_stat("9 (a) S 7 1", &stat));
}

TEST(a_rollup_leaves_out_files_and_lazily_freed_pages) {
    struct proc_rollup rollup;
    ck_assert(
        proc_parse_rollup("Rss: 99999 kB\nPss: 99999 kB\nPss_Anon: 10240 kB\nPss_Shmem: 2048 kB\n"
                          "Anonymous: 20480 kB\nLazyFree: 1024 kB\n",
                          &rollup));
    assert_mib(rollup.own_anon_bytes, 9);
    assert_mib(rollup.own_shmem_bytes, 2);
    ck_assert(proc_parse_rollup("Rss: 30720 kB\nPss: 20480 kB\nAnonymous: 20480 kB\n", &rollup));
    assert_mib(rollup.own_anon_bytes, 10);
}

TEST(a_missing_counter_of_a_cgroup_is_not_zero) {
    struct cgroup_memory memory = {0};
    ck_assert(!cgroup_parse_stat("anon_thp 5\nfile 1\nshmem 0\n", false, &memory));
    ck_assert(cgroup_parse_stat("total_rss 5\ntotal_cache 1\ntotal_shmem 0\n", true, &memory));
    assert_unknown(memory.swap_bytes);
    assert_unknown(proc_parse_pressure(""));
    ck_assert_double_eq_tol(proc_parse_pressure("some avg10=12.05 avg60=0.00"), 0.1205, 1e-9);
}

TEST(a_page_in_ram_and_in_swap_counts_once) {
    struct cgroup_memory memory = {.swap_charged_bytes = 160};
    ck_assert(cgroup_parse_stat(
        "anon 120\nshmem 0\nswapcached 85\nactive_anon 25\ninactive_anon 100\n", false, &memory));
    ck_assert_double_eq(memory.anon_bytes + memory.swap_bytes, 200);
    ck_assert(cgroup_parse_stat("total_rss 72\ntotal_shmem 0\ntotal_swap 73\ntotal_active_anon "
                                "0\ntotal_inactive_anon 127\n",
                                true, &memory));
    ck_assert_double_eq(memory.anon_bytes + memory.swap_bytes, 200);
}

TEST(a_job_cannot_forge_an_oom_record) {
    struct oom_record record;
    ck_assert(oom_log_parse("6,487,48258575,-;oom-kill:constraint=X,task_memcg=/h/job,"
                            "task=x,pid=1,uid=0,pid=302,uid=1000\n",
                            &record));
    ck_assert_str_eq(record.cgroup, "/h/job");
    ck_assert_int_eq(record.victim, 302);
    ck_assert(oom_log_parse("3,488,9,-;Out of memory: Killed process 77 (x)\n", &record));
    ck_assert_int_eq(record.victim, 77);
    ck_assert(!oom_log_parse("6,489,9,-;oom-kill:pid=5[9]: segfault at 0\n", &record));
    ck_assert(!oom_log_parse("14,490,9,-;Out of memory: Killed process 77 (x)\n", &record));
}

#define SLOT_OF(cmdline, slot) starter_slot(cmdline, sizeof(cmdline), slot)

TEST(a_starter_names_its_slot_in_one_of_two_ways) {
    char slot[SLOT_SIZE];
    ck_assert(SLOT_OF("condor_starter\0-f\0-a\0vm2_1\0host", slot));
    ck_assert_str_eq(slot, "vm2_1");
    ck_assert(SLOT_OF("condor_starter\0-a\0007.0\0-slot-name\0slot3\0host", slot));
    ck_assert_str_eq(slot, "slot3");
    ck_assert(!SLOT_OF("condor_starter\0-a\0x\0-job-cluster\0007", slot));
    ck_assert(!SLOT_OF("condor_starter\0-classad", slot));
}

TEST(mount_paths_are_unescaped) {
    AUTO_MOUNTS struct mounts mounts;
    ck_assert_int_eq(mounts_parse(strdup("1 0 8:1 / / rw - ext4 a rw\nnonsense\n"
                                         "2 1 8:2 /sub /big\\040disk rw shared:1 - xfs b rw\n"),
                                  &mounts),
                     0);
    struct execute_dir dir = {.real_path = "/big disk/execute"};
    execute_dir_locate(&dir, &mounts);
    ck_assert_str_eq(dir.device, "8:2");
    ck_assert_str_eq(dir.inner_path, "/sub/execute");
    ck_assert_int_eq(scratch_starter("/e/dir_81/tmp", "/e"), 81);
    ck_assert_int_eq(scratch_starter("/e/dir_81x", "/e"), 0);
    ck_assert_int_eq(scratch_starter("/e2/dir_81", "/e"), 0);
}

#define NO_SLOT                                                                                    \
    "undefined\tundefined\tundefined\tundefined\tundefined\tundefined\tundefined\tundefined"

TEST(a_request_comes_from_the_startds_copy_of_the_job) {
    char text[] = "WARNING: something\n"
                  "\"Slot.Claim\"\t" NO_SLOT "\t\"s#7.0#1\"\t100\ttrue\n"
                  "\"Slot.State\"\t" NO_SLOT "\t\"s#7.0#1\"\tundefined\tfalse\n"
                  "\"Machine\"\t\"slot1_1@n\"\t\"Dynamic\"\t\"Claimed\"\t128\t1\t\"7.0\"\t\"a;b@"
                  "x\"\t81\t\"s#7.0#1\"\tundefined\tfalse\n"
                  "\"Machine\"\t\"slot1@n\"\t\"Partitionable\"\t\"Unclaimed\"\treal(\"INF\")"
                  "\t0\tundefined\tundefined\tundefined\tundefined\tundefined\tundefined\n";
    slot_ads ads = {0};
    ck_assert_int_eq(ads_parse(text, &ads), 0);
    ck_assert_uint_eq(ads.count, 2);
    assert_mib(ads.at[0].requested_bytes, 100);
    assert_mib(ads.at[0].memory_bytes, 128);
    ck_assert(ads.at[0].may_be_cut_short == TRUTH_YES && !ads.at[0].access_point_agrees &&
              ads.at[1].may_be_cut_short == TRUTH_UNKNOWN);
    ck_assert_str_eq(ads.at[0].who.slot, "slot1_1");
    ck_assert_str_eq(ads.at[0].who.owner, "a_b");
    assert_unknown(ads.at[1].memory_bytes);
    assert_unknown(ads.at[1].requested_bytes);
    VEC_FREE(&ads);
}

TEST(only_a_startds_execute_dirs_are_taken) {
    char text[] = "# x\nEXECUTE = /a b\nLOCAL_UNIV_EXECUTE = /spool\nslot2_execute = /c\n";
    struct condor_config config = {0};
    ck_assert_int_eq(ads_parse_config(text, &config), 0);
    ck_assert_uint_eq(config.execute.count, 2);
    ck_assert_str_eq(config.execute.at[0].path, "/a b");
    ck_assert_str_eq(config.execute.at[1].path, "/c");
    VEC_FREE(&config.execute);
}
