/* The checks of `slotmem doctor`. Each looks, changes nothing, and adds its findings. */
#pragma once

#include "setup/findings.h"

/* doctor_condor.c */
void doctor_startd(void);
void doctor_cgroups(void);
void doctor_policy(void);
void doctor_rights(void);
void doctor_lost_term(void *unused, const char *setting, const char *source);

/* doctor_node.c */
void doctor_privileges(void);
void doctor_plugins(void);
void doctor_storage(void);
void doctor_scripts(void);

/* Each of these has a file to itself. */
void doctor_loans(void);
void doctor_overcommit(void);
void doctor_schedd(void);
void doctor_selinux(void);
void doctor_setup(void);
