/* Mail to jobs' owners, through sendmail, and at most once a week for each. */
#pragma once

#include "cli/cli.h"

/* All of this is from HTCondor's config, and nothing from a job. */
struct mail_site {
    char uid_domain[FULL_NAME_SIZE];
    char domain[FULL_NAME_SIZE], from[FULL_NAME_SIZE]; /* Each may be empty. */
};

/* Returns false, after logging why, if the config cannot be read. */
bool mail_read_site(struct mail_site *out);

/* The address of an account of this machine, or "" for any other name. */
struct formatted mail_address(const struct mail_site *site, const char *owner);

/* Only one process at a time has it open. */
struct mailer {
    const char *sendmail;
    int lock;
    json_t *record; /* When each owner was last written to. */
};

/* Waits for its turn. Returns false, after logging why, if no mail may be sent. It is to be closed
 * in either case. */
bool mailer_open(struct mailer *mailer, const char *sendmail);
void mailer_close(struct mailer *mailer);

enum mail_result { MAIL_SENT, MAIL_NOT_DUE, MAIL_FAILED };

/* The message has its headers. A failure is logged. */
enum mail_result mailer_send(struct mailer *mailer, const char *owner, const char *address,
                             const char *message);
