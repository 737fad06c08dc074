#include "condor/request_value.h"

#include "condor/ads.h"

#include <ctype.h>

enum { MAX_DEPTH = 32, MAX_ARGUMENTS = 8 };

/* A boolean is 0 or 1. A number that is NaN cannot be told, unless it is ClassAds' `undefined`. */
struct value {
    double number;
    bool real, undefined;
};

static const struct value UNKNOWN = {.number = NAN}, UNDEFINED = {NAN, .undefined = true};

struct parser {
    const char *at;
    double cores;
    int depth;
    bool failed;
};

// clang-format off
enum operation { OR, AND, IS, ISNT, EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, MORE, PLUS, MINUS,
                 TIMES, OVER };

/* A sign comes before any shorter one that starts it. */
static const struct {
    const char *sign;
    enum operation operation;
    int rank;
} OPERATORS[] = {
    {"||", OR, 1}, {"&&", AND, 2},
    {"=?=", IS, 3}, {"=!=", ISNT, 3}, {"isnt", ISNT, 3}, {"is", IS, 3},
    {"==", EQUAL, 3}, {"!=", UNEQUAL, 3},
    {"<=", AT_MOST, 4}, {">=", AT_LEAST, 4}, {"<", LESS, 4}, {">", MORE, 4},
    {"+", PLUS, 5}, {"-", MINUS, 5}, {"*", TIMES, 6}, {"/", OVER, 6},
};
// clang-format on

/* A job has none of these until it has started. */
static const char *const SET_BY_A_RUN[] = {
    "MemoryUsage",    "MemoryProvisioned",  "ResidentSetSize",   "ResidentSetSize_RAW",
    "HoldReasonCode", "LastHoldReasonCode", "HoldReasonSubCode", "LastHoldReasonSubCode",
    "NumHolds",       "NumShadowStarts",    "JobRunCount"};

static struct value whole(double number) {
    return (struct value){.number = number};
}

static bool take(struct parser *in, const char *sign) {
    in->at += strspn(in->at, " \t");
    if (tolower((unsigned char)*in->at) != tolower(*sign) ||
        strncasecmp(in->at, sign, strlen(sign)) != 0)
        return false;
    in->at += strlen(sign);
    return true;
}

static void expect(struct parser *in, const char *sign) {
    in->failed |= !take(in, sign);
}

static bool is_unknown(struct value value) {
    return isnan(value.number) && !value.undefined;
}

static double calculate(enum operation operation, double a, double b, bool real) {
    // clang-format off
    switch (operation) {
    case OR:       return a || b;
    case AND:      return a && b;
    case EQUAL:    return a == b;
    case UNEQUAL:  return a != b;
    case AT_MOST:  return a <= b;
    case AT_LEAST: return a >= b;
    case LESS:     return a < b;
    case MORE:     return a > b;
    case PLUS:     return a + b;
    case MINUS:    return a - b;
    case TIMES:    return a * b;
    default:       return b == 0 ? NAN : real ? a / b : trunc(a / b);
    }
    // clang-format on
}

static struct value apply(enum operation operation, struct value a, struct value b) {
    if (operation == AND && (a.number == 0 || b.number == 0))
        return whole(0);
    if (operation == OR && (fabs(a.number) > 0 || fabs(b.number) > 0))
        return whole(1);
    if (is_unknown(a) || is_unknown(b))
        return UNKNOWN;
    if (operation == IS || operation == ISNT) {
        bool same = a.undefined ? b.undefined : a.number == b.number && a.real == b.real;
        return whole(same == (operation == IS));
    }
    if (a.undefined || b.undefined)
        return UNDEFINED;
    bool real = operation >= PLUS && (a.real || b.real);
    return (struct value){calculate(operation, a.number, b.number, real), .real = real};
}

static struct value choose(struct value condition, struct value yes, struct value no) {
    return isnan(condition.number) ? condition : condition.number ? yes : no;
}

static bool is_named(const char *name, size_t length, const char *wanted) {
    return strlen(wanted) == length && !strncasecmp(name, wanted, length);
}

static struct value attribute(const struct parser *in, const char *name, size_t length) {
    for (size_t i = 0; i < COUNT_OF(SET_BY_A_RUN); i++)
        if (is_named(name, length, SET_BY_A_RUN[i]))
            return UNDEFINED;
    if (is_named(name, length, "NumJobStarts") || is_named(name, length, "false"))
        return whole(0);
    if (is_named(name, length, "true"))
        return whole(1);
    if (is_named(name, length, "undefined"))
        return UNDEFINED;
    return is_named(name, length, "RequestCpus") ? whole(in->cores) : UNKNOWN;
}

static struct value extreme(const struct value *values, size_t count, int direction) {
    struct value best = values[0];
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i].number))
            return UNKNOWN;
        if (ORDER(values[i].number, best.number) == direction)
            best.number = values[i].number;
        best.real |= values[i].real;
    }
    return best;
}

static struct value function(const char *name, size_t length, const struct value *arguments,
                             size_t count) {
    static const struct {
        const char *name;
        double (*round)(double);
    } ROUNDINGS[] = {{"int", trunc}, {"floor", floor}, {"ceiling", ceil}};
    if (count == 3 && is_named(name, length, "ifThenElse"))
        return choose(arguments[0], arguments[1], arguments[2]);
    if (count == 1 && is_named(name, length, "isUndefined"))
        return apply(IS, arguments[0], UNDEFINED);
    if (is_named(name, length, "max") || is_named(name, length, "min"))
        return extreme(arguments, count, is_named(name, length, "max") ? 1 : -1);
    for (size_t i = 0; count == 1 && i < COUNT_OF(ROUNDINGS); i++)
        if (is_named(name, length, ROUNDINGS[i].name))
            return whole(ROUNDINGS[i].round(arguments[0].number));
    return UNKNOWN;
}

/* MAX_DEPTH bounds the recursion. */
// NOLINTBEGIN(misc-no-recursion)
static struct value conditional(struct parser *in);

static struct value named(struct parser *in) {
    take(in, "MY.");
    const char *name = in->at;
    while (ads_is_name_character(*in->at) || *in->at == '.')
        in->at++;
    size_t length = (size_t)(in->at - name), count = 0;
    in->failed |= !length;
    if (in->failed || !take(in, "("))
        return attribute(in, name, length);
    struct value arguments[MAX_ARGUMENTS];
    bool list = take(in, "{");
    do
        arguments[count++] = conditional(in);
    while (count < MAX_ARGUMENTS && take(in, ","));
    if (list)
        expect(in, "}");
    expect(in, ")");
    return function(name, length, arguments, count);
}

static struct value operand(struct parser *in) {
    bool negated = take(in, "!"), negative = !negated && take(in, "-");
    struct value value;
    if (take(in, "(")) {
        value = conditional(in);
        expect(in, ")");
    } else if (isdigit((unsigned char)*in->at)) {
        char *end;
        value = whole(strtod(in->at, &end));
        value.real = end > in->at + strspn(in->at, "0123456789");
        in->at = end;
    } else {
        value = named(in);
    }
    return negated    ? apply(EQUAL, value, whole(0))
           : negative ? apply(MINUS, whole(0), value)
                      : value;
}

/* Takes an operand, and all that is joined to it by operators above that rank. */
static struct value joined(struct parser *in, int rank) {
    struct value value = operand(in);
    for (size_t i = 0; !in->failed && i < COUNT_OF(OPERATORS);) {
        if (OPERATORS[i].rank > rank && take(in, OPERATORS[i].sign)) {
            value = apply(OPERATORS[i].operation, value, joined(in, OPERATORS[i].rank));
            i = 0;
        } else {
            i++;
        }
    }
    return value;
}

static struct value conditional(struct parser *in) {
    in->failed |= ++in->depth > MAX_DEPTH;
    struct value value = in->failed ? UNKNOWN : joined(in, 0);
    if (!in->failed && take(in, "?")) {
        if (take(in, ":")) {
            struct value fallback = conditional(in);
            value = value.undefined ? fallback : value;
        } else {
            struct value yes = conditional(in);
            expect(in, ":");
            value = choose(value, yes, conditional(in));
        }
    }
    in->depth--;
    return value;
}
// NOLINTEND(misc-no-recursion)

double request_value_mib(const char *expression, double cores) {
    struct parser in = {expression, cores, .depth = 0};
    double mib = conditional(&in).number;
    return !in.failed && !in.at[strspn(in.at, " \t")] && mib <= 1e12 ? ceil(mib) : NAN;
}
