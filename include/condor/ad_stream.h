/* Reads ClassAds as condor_history and condor_q print them: -json, -jsonl or -long. The history
 * file itself will do too. Nothing is kept from one attribute to the next, so any size will do. */
#pragma once

#include "base/system.h"

enum { AD_NAME_SIZE = 64, AD_TEXT_SIZE = 1024 };

/* Lists and nested ads are expressions too. */
enum ad_kind { AD_UNDEFINED, AD_NUMBER, AD_BOOLEAN, AD_STRING, AD_EXPRESSION };

struct ad_value {
    enum ad_kind kind;
    double number;    /* 0 or 1 for a boolean. NaN for the other kinds. */
    const char *text; /* Untrusted, without its quotes, and cut to AD_TEXT_SIZE. */
};

/* Reads a value as -long prints it. A string is copied into `room`, and any other text is not. */
struct ad_value ad_value_parse(const char *text, char room[AD_TEXT_SIZE]);

/* A number from 0 to 10^12, which any count, size or time is. NaN for any other value. */
double ad_value_amount(const struct ad_value *value);

/* Seconds since 1970. Exports also have milliseconds or less, and ISO 8601. Otherwise NaN. */
double ad_value_date(const struct ad_value *value);

struct ad_visitor {
    void (*attribute)(void *context, const char *name, const struct ad_value *value);
    const char *(*end_of_ad)(void *context); /* Returns NULL, or why the reading must stop. */
    void *context;
};

/* Returns false with the cause in `problem` if the text is cut short, or is something else. */
bool ad_stream_read(FILE *file, const struct ad_visitor *visitor, char *problem, size_t size);

/* Reads a history file of the schedd or the startd, from any offset. A daemon may be writing it, or
 * a crash may have damaged it, so only a banner ends an ad, and a line that is no attribute is
 * passed over. Returns the offset behind the last banner, or a negative errno value, which is
 * -ENOMEM if the visitor stops the reading. */
off_t ad_stream_read_history(FILE *file, const struct ad_visitor *visitor);
