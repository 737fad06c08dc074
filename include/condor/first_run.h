/* Whether a job's run may be cut short, as a ClassAd expression. START and the question to the
 * startd both use it, so that the lender sees each job as the node did when it took it. */
#pragma once

/* A rule that reads one of these could tell a second run from a first, or reacts to a hold. The
 * search covers the ad's text outside its strings, and so finds what a rule reads by way of other
 * attributes too. A request that follows the job's use would differ in the next run, but
 * only the negotiator sees that, since the schedd gives the startd a number. */
#define TELLS_RUNS_APART                                                                           \
    "\\x22(?:[^\\x22\\x5c]|\\x5c.)*+\\x22(*SKIP)(*F)|"                                             \
    "\\b(?:Num(?:JobStarts|ShadowStarts|JobMatches|Holds|Vacates|Restarts)|JobRunCount|"           \
    "Job(?:Last)?StartDate|(?:Last)?(?:Hold|Vacate)Reason|RemoteWallClockTime|CumulativeSlotTime|" \
    "LastRemoteHost)\\w*+(?! = )|"                                                                 \
    "\\bJobStatus\\b(?! = | (?:=[?]?=|is) [24])|"                                                  \
    "\\bRequestMemory = [^;]*(?:MemoryUsage|MemoryProvisioned|ResidentSetSize|ImageSize)"

/* `ad` is "MY" or "TARGET". The negotiator and the tools are sent only the attributes that an
 * expression names, and those that they refer to, so the rules are listed. Snakemake's usual
 * profile gives up at a hold. Its five retries are the only sign of it that does not differ from
 * job to job, and so would not give each an autocluster. */
// clang-format off
#define MAY_BE_CUT_SHORT(ad) \
    "(" ad ".NumJobStarts =?= 0 && " ad ".JobUniverse =?= 5 && " \
    "(" ad ".SlotmemOpportunistic ?: true) =?= true && " \
    ad ".WantDocker =!= true && " ad ".InteractiveJob =!= true && " ad ".JobMaxRetries =!= 5 && " \
    "(" ad ".DeferralTime ?: " ad ".SuccessCheckpointExitCode ?: " ad ".RetryRequestMemory ?: " \
    ad ".TransformOnEvict ?: " ad ".SlotmemMustWait) =?= undefined && " \
    "isList({" ad ".Requirements, " ad ".RequestMemory, " ad ".PeriodicHold, " ad ".PeriodicRelease, " \
    ad ".PeriodicRemove, " ad ".OnExitHold, " ad ".OnExitRemove}) && " \
    "!regexp(\"" TELLS_RUNS_APART "\", string(" ad "), \"is\")) =?= true"
// clang-format on

/* Whether the access point of the job with that GlobalJobId lets jobs start twice. */
#define ACCESS_POINT_AGREES(global_job_id)                                                         \
    "stringListIMember(split(" global_job_id ", \"#\")[0], MY.SlotmemAccessPoints) =?= true"
