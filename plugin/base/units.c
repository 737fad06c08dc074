#include "base/units.h"

#include "base/text.h"
#include "base/vec.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    enum unit unit;
    double factor;
    const char *spellings[5];
} SUFFIXES[] = {
    {UNIT_BYTES, 1, {"b"}},
    {UNIT_BYTES, KIB, {"k", "kb", "kib"}},
    {UNIT_BYTES, MIB, {"m", "mb", "mib"}},
    {UNIT_BYTES, GIB, {"g", "gb", "gib"}},
    {UNIT_BYTES, 1024 * GIB, {"t", "tb", "tib"}},
    {UNIT_SECONDS, 1, {"s", "sec", "second", "seconds"}},
    {UNIT_SECONDS, 60, {"m", "min", "minute", "minutes"}},
    {UNIT_SECONDS, 3600, {"h", "hour", "hours"}},
    {UNIT_SECONDS, 86400, {"d", "day", "days"}},
};

static const char BLANKS[] = " \t\r\n";

/* Not strtod(), which follows the locale and takes "nan", "inf" and hexadecimal. */
static bool read_decimal(const char **cursor, double *out) {
    const char *at = *cursor;
    double sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    double digits = 0;
    double scale = 1;
    bool any = false;
    for (bool fraction = false; (*at >= '0' && *at <= '9') || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        digits = digits * 10 + (*at - '0');
        scale *= fraction ? 10 : 1;
        any = true;
    }
    *cursor = at;
    *out = sign * digits / scale;
    return any && fabs(*out) < 1e18;
}

static double factor_of(const char *suffix, enum unit unit) {
    if (!*suffix)
        return 1;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        for (const char *const *name = SUFFIXES[i].spellings; *name; name++)
            if (SUFFIXES[i].unit == unit && strcasecmp(suffix, *name) == 0)
                return SUFFIXES[i].factor;
    return NAN;
}

bool amount_parse(const char *text, enum unit unit, struct amount *out) {
    double number;
    text += strspn(text, BLANKS);
    if (!read_decimal(&text, &number))
        return false;
    text += strspn(text, BLANKS);
    size_t length = strcspn(text, BLANKS);
    char suffix[16];
    if (length >= sizeof suffix || text[length + strspn(text + length, BLANKS)])
        return false;
    TEXT_FORMAT(suffix, "%.*s", (int)length, text);
    if (text_equal(suffix, "%")) {
        *out = (struct amount){number / 100, .is_share = unit == UNIT_BYTES};
        return unit == UNIT_BYTES || unit == UNIT_RATIO;
    }
    *out = (struct amount){.number = number * factor_of(suffix, unit)};
    return fabs(out->number) < 1e18;
}

const char *amount_expected(enum unit unit) {
    switch (unit) {
    case UNIT_BYTES:
        return "a size such as \"200M\", \"1.5 GiB\" or \"10%\"";
    case UNIT_SECONDS:
        return "a time such as 30, \"10m\" or \"2h\"";
    case UNIT_RATIO:
        return "a ratio such as 0.9 or \"90%\"";
    default:
        return "a number";
    }
}

double amount_of(struct amount amount, double whole) {
    return amount.is_share ? amount.number * whole : amount.number;
}

struct shown show(double number, enum unit unit) {
    struct shown out;
    double size = fabs(number);
    if (isnan(number))
        TEXT_COPY(out.text, "unknown");
    else if (unit == UNIT_BYTES && size >= 10 * GIB)
        TEXT_FORMAT(out.text, "%.1f GiB", number / GIB);
    else if (unit == UNIT_BYTES && (size >= MIB || size == 0))
        TEXT_FORMAT(out.text, "%.0f MiB", number / MIB);
    else if (unit == UNIT_BYTES)
        TEXT_FORMAT(out.text, "%.0f KiB", number / KIB);
    else if (unit == UNIT_SECONDS && size >= 3 * 3600)
        TEXT_FORMAT(out.text, "%.1f h", number / 3600);
    else if (unit == UNIT_SECONDS)
        TEXT_FORMAT(out.text, "%.0f s", number);
    else if (unit == UNIT_RATIO)
        TEXT_FORMAT(out.text, size < 0.1 && size > 0 ? "%.4f" : "%.2f", number);
    else
        TEXT_FORMAT(out.text, "%.10g", number);
    return out;
}

double at_least_zero(double number) {
    return number < 0 ? 0 : number;
}
