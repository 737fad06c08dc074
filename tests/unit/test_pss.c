#include "account/growth.h"
#include "account/pss.h"
#include "account/totals.h"
#include "sizing/rule.h"
#include "unit.h"

enum { PAGE = 4096, KIN = 6, PAGES = 2048 };

static struct pages anon(int64_t mib) {
    return (struct pages){.anon = mib << 20};
}

TEST(a_program_that_shares_nothing_needs_no_exact_read) {
    struct pss pss;
    ck_assert_int_eq(pss_begin(&pss, anon(100), false), 0);
    ck_assert_int_eq(pss_follow(&pss, anon(300), 51200), 0);
    ck_assert_int_eq(pss_follow(&pss, anon(50), 99999), 0);
    assert_mib(pss.own.anon, 50);
    ck_assert_int_eq(pss_end(&pss), 0);
}

TEST(a_fork_adds_uncertainty_and_no_memory) {
    struct pss pss;
    pss_begin(&pss, anon(100), true);
    pss_follow(&pss, anon(200), 25600);
    assert_mib(pss.own.anon, 0);
    assert_mib(pss_unbilled(&pss), 200);
    pss_settle_alone(&pss, 200 << 20, 150 << 20);
    assert_mib(pss.own.anon, 100);
    assert_mib(pss_unbilled(&pss), 100);
    ck_assert_int_eq(pss_end(&pss), 0);
}

TEST(copying_shared_pages_raises_uncertainty_though_no_counter_moves) {
    struct pss pss;
    pss_begin(&pss, anon(100), true);
    pss_settle(&pss, anon(100), anon(12));
    ck_assert_int_gt(pss_follow(&pss, anon(100), 25600), 88 << 20);
}

TEST(a_few_shared_pages_are_uncertain_once_however_long_the_process_works) {
    struct pss pss;
    pss_begin(&pss, anon(100), true);
    pss_settle(&pss, anon(100), anon(99));
    int64_t uncertainty = 0;
    for (int look = 1; look <= 100; look++)
        uncertainty += pss_follow(&pss, anon(100 + look), 25600);
    assert_mib(uncertainty, 2);
}

TEST(huge_page_growth_hides_no_copying) {
    struct pss pss;
    pss_begin(&pss, anon(1000), true);
    pss_settle(&pss, anon(1000), anon(500));
    ck_assert_int_ge(pss_follow(&pss, anon(2000), 256000 + 500), 1000 << 20);
}

TEST(a_late_read_brings_back_no_shared_memory_that_has_been_unmapped) {
    struct pages then = {.anon = 100 << 20, .shmem = 1000 << 20, .huge = 64 << 20};
    struct pss pss;
    pss_begin(&pss, then, false);
    pss_follow(&pss, anon(1100), 256000);
    pss_settle(&pss, then, then);
    pss_follow(&pss, anon(1100), 256000);
    assert_mib(pages_in_ram(pss.own), 1100);
}

TEST(shared_pages_that_go_to_swap_and_back_are_uncertain_each_time) {
    struct pages swapped = {.swap = 100 << 20};
    struct pss pss;
    pss_begin(&pss, anon(100), true);
    pss_settle(&pss, anon(100), anon(90));
    int64_t uncertainty = 0;
    for (int round = 0; round < 6; round++) {
        uncertainty += pss_follow(&pss, round % 2 ? anon(100) : swapped, 0);
        int64_t own = pss.own.anon + pss.own.swap;
        ck_assert_int_le(own, 90 << 20);
        ck_assert_int_ge(own + uncertainty, 90 << 20);
    }
}

/* A model of the kernel: each process maps page frames, and frames count their users. */
struct family {
    int frame[KIN][PAGES]; /* 0 is unmapped. */
    int users[KIN * PAGES + 1];
    struct pss pss[KIN];
};

static void map(struct family *family, int process, int page, int frame) {
    family->users[family->frame[process][page]]--;
    family->frame[process][page] = frame;
    family->users[frame]++;
}

static struct pages pages_of(const struct family *family, int process, bool proportional) {
    double bytes = 0;
    for (int page = 0; page < PAGES; page++) {
        int frame = family->frame[process][page];
        bytes += frame ? (double)PAGE / (proportional ? family->users[frame] : 1) : 0;
    }
    return (struct pages){.anon = (int64_t)bytes};
}

static int64_t act(struct family *family, uint64_t *seed) {
    int process = (int)random_below(seed, KIN);
    int parent = (int)random_below(seed, KIN);
    uint32_t choice = random_below(seed, 8);
    struct pss *pss = &family->pss[process];
    if (choice == 0 && parent != process) {
        int64_t uncertainty = pss_end(pss);
        for (int page = 0; page < PAGES; page++)
            map(family, process, page, family->frame[parent][page]);
        return uncertainty + pss_begin(pss, pages_of(family, process, false), true);
    }
    uint64_t faults = 0;
    int first = (int)random_below(seed, PAGES);
    int last = first + (int)random_below(seed, 400);
    for (int page = first, spare = 1; page < last && page < PAGES; page++) {
        int frame = family->frame[process][page];
        if (choice < 3) {
            map(family, process, page, 0);
        } else if (!frame || family->users[frame] > 1) {
            while (family->users[spare])
                spare++;
            map(family, process, page, spare);
            faults++;
        }
    }
    return pss_follow(pss, pages_of(family, process, false), faults);
}

TEST(property_the_estimate_never_errs_high_nor_lower_than_its_doubt) {
    static struct family family;
    int64_t uncertainty = 0;
    int exact_reads = 0;
    for (uint64_t seed = 7, step = 0; step < 1500; step++) {
        uncertainty += act(&family, &seed);
        int64_t truth = 0;
        int64_t estimate = 0;
        for (int frame = 1; frame <= KIN * PAGES; frame++)
            truth += family.users[frame] ? PAGE : 0;
        int64_t standing = 0;
        for (int process = 0; process < KIN; process++) {
            struct pss *pss = &family.pss[process];
            if (pss->basis == PSS_UNREAD && random_below(&seed, 2))
                pss_settle_alone(pss, pages_of(&family, process, false).anon,
                                 pages_of(&family, process, true).anon);
            estimate += pss->own.anon;
            standing += pss_unbilled(pss);
        }
        ck_assert_int_le(estimate, truth);
        ck_assert_int_ge(estimate + uncertainty + standing + KIN, truth);
        if (uncertainty + standing <= 2 * pss_tolerance(estimate))
            continue;
        for (int process = 0; process < KIN; process++)
            pss_settle(&family.pss[process], pages_of(&family, process, false),
                       pages_of(&family, process, true));
        uncertainty = 0;
        exact_reads++;
    }
    ck_assert_int_gt(exact_reads, 50);
}

static double forecast(const double *mib, size_t count) {
    struct growth growth = {0};
    for (size_t i = 0; i < count; i++)
        growth_add(&growth, (double)i * 10, mib[i] * MIB);
    return growth_forecast(growth, (4096 - mib[count - 1]) * MIB);
}

TEST(a_steady_leak_is_forecast_and_a_burst_is_not) {
    ck_assert_double_eq_tol(forecast((double[]){3000, 3100, 3200, 3296}, 4), 80, 4);
    ck_assert_double_eq(forecast((double[]){10, 3072, 3072}, 3), 86400);
    ck_assert_double_eq(forecast((double[]){500, 400, 300}, 3), 86400);
    assert_unknown(forecast((double[]){10, 3072}, 2));
}

TEST(memory_is_stranded_without_a_core_or_below_the_smallest_request) {
    assert_mib(totals_stranded(386 * MIB, 5, GIB), 386);
    assert_mib(totals_stranded(8 * GIB, 0, GIB), 8192);
    assert_mib(totals_stranded(GIB, 1, GIB), 0);
    assert_unknown(totals_stranded(NAN, 1, GIB));
    assert_unknown(totals_stranded(GIB, NAN, GIB));
}

TEST(a_request_covers_the_largest_peak_and_grows_by_half_after_a_kill) {
    struct sizing sizing = sizing_begin();
    sizing_add(&sizing, &(struct ended_job){750 * MIB, 896 * MIB, NAN, 1, .oom_killed = false});
    assert_unknown(sizing_request_mib(&sizing));
    assert_unknown(sizing.wasted_byte_seconds);
    sizing_add(&sizing,
               &(struct ended_job){750 * MIB, 896 * MIB, 520 * MIB, 10, .oom_killed = false});
    ck_assert_double_eq(sizing_request_mib(&sizing), 640);
    assert_mib(sizing.wasted_byte_seconds, 3760);
    sizing_add(&sizing, &(struct ended_job){750 * MIB, 896 * MIB, NAN, 5, .oom_killed = true});
    ck_assert_double_eq(sizing_request_mib(&sizing), 1344);
}
