#include "condor/expression.h"
#include "unit.h"

TEST(only_slotmems_own_term_is_taken_off) {
    const char *cases[][2] = {
        {"((A) && B == \"\\\")\") && !Ours", "(A) && B == \"\\\")\""},
        {"(A) &&  !Ours", "A"},
        {"(A) && (B) && !Ours", ""},
        {"(A) && !Ours && Site", ""},
        {"(A) && !OursToo", ""},
        {"(A", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct term own = expression_before_not(cases[i][0], "Ours");
        struct formatted found = text_formatted("%.*s", own.length, own.text ?: "");
        ck_assert_str_eq(found.text, cases[i][1]);
    }
}

TEST(terms_are_what_must_all_be_true) {
    const char *cases[][2] = {
        {"((A && B =?= 1)) && (C || D && E)", "A;C || D && E;B =?= 1;"},
        {"A && B || C", "A && B || C;"},
        {"A && B ? C : D", "A && B ? C : D;"},
        {"f(A && B) && C == \"&&\"", "f(A && B);C == \"&&\";"},
        {"A && B && C && D && E", "A;B;C;D && E;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct term terms[4];
        char found[80] = "";
        size_t count = expression_terms(cases[i][0], terms, COUNT_OF(terms));
        for (size_t each = 0; each < count; each++)
            TEXT_APPEND(found, "%.*s;", terms[each].length, terms[each].text);
        ck_assert_str_eq(found, cases[i][1]);
    }
}
