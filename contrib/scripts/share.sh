# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # The caller sets $max_share and reads $may_drain.
# The cap on drains, for a site's own script that runs condor_drain. Read common.sh first.

# Returns once this node may drain, with $may_drain for `condor_drain -check`. $max_share is a
# percentage, and $collector may name the collector. The claim is withdrawn when the script ends.
claim_share() {
    run_dir=${SLOTMEM_RUN_DIR:-/run/slotmem}
    [ -d "$run_dir" ] || install -d -m 755 "$run_dir"
    umask 077
    exec 9>>"$run_dir/drain.lock"
    flock -n 9 || put_off "another drain of this node is waiting for its turn"
    trap 'echo SlotmemDrainClaim = 0 | condor_update_machine_ad /dev/stdin >/dev/null || true' EXIT
    trap 'exit 143' TERM INT HUP
    run_or_exit drain --claim-only --max-share "$max_share%" ${collector:+--pool "$collector"}
    may_drain=$said
}
