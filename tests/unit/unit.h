#pragma once

#include "base/units.h"

#include <check.h>
#include <math.h>
#include <stdint.h>

struct unit_test {
    const TTest *const *test;
    const char *file;
};

/* Defines a test, which main.c finds by itself. Each runs in a process of its own. */
#define TEST(name)                                                                                 \
    static void body_of_##name(void);                                                              \
    START_TEST(name) {                                                                             \
        body_of_##name();                                                                          \
    }                                                                                              \
    END_TEST                                                                                       \
    static const struct unit_test *entry_of_##name __attribute__((used, section("unit_tests"))) =  \
        &(const struct unit_test){(const TTest *const *)&name, __FILE__};                          \
    static void body_of_##name(void)

#define assert_mib(bytes, mib) ck_assert_double_eq_tol((double)(bytes) / MIB, mib, 0.01)
#define assert_unknown(number) ck_assert_double_nan(number)
#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* Every line that this test has logged. */
const char *logged(void);

/* A new directory, which is removed when the tests end. Its name is good until 32 more are made. */
const char *scratch_dir(void);

/* Writes DIR/PATH, making directories as needed. */
void write_file(const char *dir, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void remove_tree(const char *dir, const char *path);

/* Whether this is `make test-all`, in which property tests try more cases. */
bool runs_all_tests(void);

/* A seeded number from 0 to below `bound`. */
uint32_t random_below(uint64_t *seed, uint32_t bound);
