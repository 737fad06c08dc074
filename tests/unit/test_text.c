#include "base/text.h"
#include "unit.h"

TEST(a_label_is_plain_text_everywhere) {
    char out[32];
    TEXT_LABEL(out, "a) \"b\"\n$(x)/\\\xe2\x82\x1b[2J");
    ck_assert_str_eq(out, "a___b____x_______2J");
    TEXT_LABEL(out, "slot1_2@node-1.x#3.0:+");
    ck_assert_str_eq(out, "slot1_2@node-1.x#3.0:+");
}

TEST(a_line_stops_at_its_end_and_has_no_controls) {
    char out[8];
    text_line(out, sizeof out, "a\x1b\xff b\nc");
    ck_assert_str_eq(out, "a?? b");
    text_line(out, sizeof out, "0123456789");
    ck_assert_str_eq(out, "0123456");
}

TEST(a_field_is_found_only_at_the_start_of_a_line) {
    const char *text = "inactive_anon 1\nanon_thp 2\nanon 3\nbig 99999999999999999999\n";
    ck_assert_double_eq(text_field(text, "anon"), 3);
    ck_assert_double_nan(text_field(text, "big"));
    ck_assert_double_nan(text_field(text, "file"));
}

static double parsed(const char *text, enum unit unit) {
    struct amount amount;
    return amount_parse(text, unit, &amount) ? amount_of(amount, 1000) : NAN;
}

TEST(amounts_are_taken_as_people_type_them) {
    assert_mib(parsed("200M", UNIT_BYTES), 200);
    assert_mib(parsed("2GB", UNIT_BYTES), 2048);
    assert_mib(parsed(" 1.5 gib\r", UNIT_BYTES), 1536);
    assert_mib(parsed("1t", UNIT_BYTES), 1024 * 1024);
    assert_mib(parsed("-512KiB", UNIT_BYTES), -0.5);
    ck_assert_double_eq(parsed("90%", UNIT_BYTES), 900);
    ck_assert_double_eq(parsed("90 %", UNIT_RATIO), 0.9);
    ck_assert_double_eq(parsed("10m", UNIT_SECONDS), 600);
    ck_assert_double_eq(parsed("2 Hours", UNIT_SECONDS), 7200);
    ck_assert_double_eq(parsed("1h30m", UNIT_SECONDS), 5400);
    ck_assert_double_eq(parsed("1 day 2 hrs 3m 4S ", UNIT_SECONDS), 93784);
}

TEST(doubtful_amounts_are_refused) {
    const char *sizes[] = {"",     "M",      "1,5G", "1.2.3", "nan",         "inf",
                           "0x10", "2 GB x", "5s",   "1e3",   "99999999999T"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        assert_unknown(parsed(sizes[i], UNIT_BYTES));
    const char *times[] = {"90%",  "1h30",   "30m1h", "1h1h", "1 2",
                           "1 2s", "1h -5m", "-0h5m", "1h m"};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        assert_unknown(parsed(times[i], UNIT_SECONDS));
    assert_unknown(parsed("1G 512M", UNIT_BYTES));
    assert_unknown(parsed("1G", UNIT_RATIO));
}
