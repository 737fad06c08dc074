#include "base/units.h"

#include "base/text.h"
#include "base/vec.h"

#include <math.h>
#include <string.h>

static const struct {
    enum unit unit;
    double factor;
    const char *spellings[6];
} SUFFIXES[] = {
    {UNIT_BYTES, 1, {"b"}},
    {UNIT_BYTES, KIB, {"k", "kb", "kib"}},
    {UNIT_BYTES, MIB, {"m", "mb", "mib"}},
    {UNIT_BYTES, GIB, {"g", "gb", "gib"}},
    {UNIT_BYTES, 1024 * GIB, {"t", "tb", "tib"}},
    {UNIT_SECONDS, 1, {"s", "sec", "secs", "second", "seconds"}},
    {UNIT_SECONDS, 60, {"m", "min", "mins", "minute", "minutes"}},
    {UNIT_SECONDS, 3600, {"h", "hr", "hrs", "hour", "hours"}},
    {UNIT_SECONDS, 86400, {"d", "day", "days"}},
};

#define BLANKS " \t\r\n"

static const char *skip_blanks(const char *text) {
    return text + strspn(text, BLANKS);
}

/* Not strtod(), which follows the locale and takes "nan", "inf" and hexadecimal. */
static bool read_decimal(const char **cursor, double *out) {
    const char *at = skip_blanks(*cursor);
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
    *cursor = skip_blanks(at);
    *out = sign * digits / scale;
    return any && fabs(*out) < 1e18;
}

/* Reads a unit's name, and returns its size in base units, or NaN. */
static double read_suffix(const char **cursor, enum unit unit) {
    const char *suffix = *cursor;
    size_t length = strcspn(suffix, BLANKS "0123456789");
    *cursor += length;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        for (const char *const *name = SUFFIXES[i].spellings; *name; name++)
            if (SUFFIXES[i].unit == unit && strncasecmp(suffix, *name, length) == 0 &&
                !(*name)[length])
                return SUFFIXES[i].factor;
    return NAN;
}

bool amount_parse(const char *text, enum unit unit, struct amount *out) {
    double number;
    if (!read_decimal(&text, &number))
        return false;
    if (*text == '%') {
        *out = (struct amount){number / 100, .is_share = unit == UNIT_BYTES};
        return !*skip_blanks(text + 1) && (unit == UNIT_BYTES || unit == UNIT_RATIO);
    }
    double factor = *text ? read_suffix(&text, unit) : 1;
    *out = (struct amount){.number = number * factor};
    /* A time may go on in smaller units, as "1h30m" does. "1h30" is refused as unclear. */
    while (*skip_blanks(text)) {
        double larger = factor;
        if (unit != UNIT_SECONDS || !read_decimal(&text, &number) || number < 0 ||
            signbit(out->number))
            return false;
        factor = read_suffix(&text, unit);
        out->number += factor < larger ? number * factor : NAN;
    }
    return fabs(out->number) < 1e18;
}

const char *amount_expected(enum unit unit) {
    static const char *const EXPECTED[] = {
        [UNIT_NUMBER] = "a number",
        [UNIT_BYTES] = "a size such as \"200M\", \"1.5 GiB\" or \"10%\"",
        [UNIT_SECONDS] = "a time such as 30, \"10m\" or \"1h30m\"",
        [UNIT_RATIO] = "a ratio such as 0.9 or \"90%\"",
    };
    return EXPECTED[unit];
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
    else if (unit == UNIT_SECONDS && size >= 10 * 86400)
        TEXT_FORMAT(out.text, "%.4g days", number / 86400);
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
