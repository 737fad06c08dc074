#include "action/reaper.h"
#include "base/system.h"
#include "unit.h"

TEST(one_reaper_has_the_turn_by_a_lock_that_no_other_user_can_open) {
    const char *dir = scratch_dir();
    ck_assert(reaper_take_turn(dir, false));
    ck_assert(!reaper_take_turn(dir, false));
    struct stat lock;
    ck_assert_int_eq(stat(FORMAT("%s/reap.lock", dir), &lock), 0);
    ck_assert_uint_eq(lock.st_mode & 077, 0);
}

TEST(a_run_directory_that_others_can_write_does_not_stop_a_reap) {
    const char *dir = scratch_dir();
    ck_assert(reaper_take_turn(dir, false));
    ck_assert_int_eq(chmod(dir, 0777), 0);
    ck_assert(reaper_take_turn(dir, false));
    assert_contains(logged(), "cannot lock");
}
