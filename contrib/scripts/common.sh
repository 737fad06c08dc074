# shellcheck shell=sh
# shellcheck disable=SC2034 # The variables are for the scripts that read this file.
# Helpers for a site's own scripts. The shipped scripts do not read this file.
# Exit statuses 75 (try later) and 77 say that nothing was done.

slotmem=@BINDIR@/slotmem

refuse() { printf '%s\n' "$*"; exit 77; }
put_off() { printf '%s\n' "$*"; exit 75; }

need_job() {
    if [ -z "${SLOTMEM_SLOT:-}" ] || [ -z "${SLOTMEM_GLOBAL_JOB_ID:-}" ]; then
        refuse "this acts on one job, and needs SLOTMEM_SLOT and SLOTMEM_GLOBAL_JOB_ID"
    fi
}

refuse_forecast() {
    [ -z "${SLOTMEM_FORECAST:-}" ] || refuse "a forecast never stops a job"
}

# Sets $startd to the startd's address, which the next two need.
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

retirement_is_overridden() {
    condor_config_val MAXJOBRETIREMENTTIME | grep -q SlotmemDraining &&
        condor_status -direct "$startd" -af:r MaxJobRetirementTime | grep -qx 0
}

# Runs the command, and leaves its output in $said. If it fails, the script ends as it did.
run_or_exit() {
    said=$("$slotmem" "$@") || { set -- $? && printf '%s\n' "$said" && exit "$1"; }
}

cancel_drain() { run_or_exit undrain; }
