/* Every parser as a fuzz target. libfuzzer.c and replay.c each drive them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fuzz_target {
    const char *name; /* Also its directory in corpus/. */
    /* Gets a terminated copy that it may cut up. Returns whether the parser found anything. */
    bool (*run)(char *text, size_t length);
};

#define TARGET(name)                                                                               \
    static bool fuzz_##name(char *text, size_t length);                                            \
    static const struct fuzz_target *entry_of_##name                                               \
        __attribute__((used, section("fuzz_targets"))) =                                           \
            &(const struct fuzz_target){#name, fuzz_##name};                                       \
    static bool fuzz_##name(char *text, __attribute__((unused)) size_t length)

extern const struct fuzz_target *__start_fuzz_targets[], *__stop_fuzz_targets[];

#define EACH_TARGET(target)                                                                        \
    for (const struct fuzz_target **target = __start_fuzz_targets; target < __stop_fuzz_targets;   \
         target++)

/* A parser's promise about its result. Aborts if it is broken. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
#define REQUIRE_LABEL(array) REQUIRE(fuzz_is_label(array, sizeof(array)))

_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
bool fuzz_is_label(const char *text, size_t size);
bool fuzz_run(const struct fuzz_target *target, const void *input, size_t length);

/* For parsers that read a file: writes it, and returns its directory. */
const char *fuzz_file(const char *name, const char *text, size_t length);

/* The driver's directory for such files. */
const char *fuzz_dir(void);
