# shellcheck shell=sh
# What the action scripts share. Exit status 77 says "refused, and nothing was done".

# shellcheck disable=SC2034 # for the scripts that read this file
slotmem=@BINDIR@/slotmem

refuse() {
    printf '%s\n' "$*"
    exit 77
}

need_job() {
    if [ -z "${SLOTMEM_SLOT:-}" ] || [ -z "${SLOTMEM_GLOBAL_JOB_ID:-}" ]; then
        refuse "this acts on one job, and needs SLOTMEM_SLOT and SLOTMEM_GLOBAL_JOB_ID"
    fi
}

refuse_forecast() {
    [ -z "${SLOTMEM_FORECAST:-}" ] || refuse "a forecast never stops a job"
}

# By its address, the startd answers even when the collector does not.
find_startd() {
    startd=$(head -n 1 "$(condor_config_val STARTD_ADDRESS_FILE)")
    case $startd in
    '<'*'>') ;;
    *) echo "the startd has left no address: is it running?" >&2 && exit 1 ;;
    esac
}

# Sets $drainer to nobody, slotmem or other, with $drain_id and $drain_reason.
find_drain() {
    slots=$(condor_status -direct "$startd" -af 'Draining ?: false' \
        'DrainingRequestId ?: 0' 'DrainReason ?: ""')
    [ -n "$slots" ] || { echo "the startd names no slot" >&2 && exit 1; }
    read -r draining drain_id drain_reason <<END
$slots
END
    case $draining:$drain_reason in
    false:*) drainer=nobody ;;
    'true:slotmem: '*) drainer=slotmem ;;
    *) drainer=other ;;
    esac
}
