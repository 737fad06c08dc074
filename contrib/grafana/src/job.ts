// A job's id is a pair of values and not a label, which keeps the number of series bounded. So
// finding a job means reading every slot's id, and a hidden variable does that only once.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as f from "./formats";
import { frame } from "./frame";
import {
  POOL, among, by, hidden, nodesWhere, ownerOfSlot, prometheus, running, value,
} from "./promql";
import { jobGraphs } from "./slot";
import { table } from "./tables";

/** With the 0.0, an empty box is the job 0.0, which never exists, and 1234 is 1234.0. */
const TYPED = 'label_replace(vector(1), "id", "$job 0.0", "", "")';

const every = new dashboard.IntervalVariableBuilder("every")
  .label("Look every")
  .description("A shorter job may be missed. Auto is a thirtieth of the time range.")
  .values("1m,2m,10m,1h")
  .auto(true)
  .stepCount(30)
  .minInterval("1m")
  .current({ text: "auto", value: "$__auto_interval_every" });

/** Each look is one step ahead, so that the last one sees a job that has only just begun. */
const SEARCH = `count_over_time((slot:slotmem_job:id{${POOL}} offset -$every ` +
  "== $cluster * 1e6 + $proc)[$__range:$every])";

const THERE = among("job_nodes");
const IS_JOB = `${value("slot_job-cluster", THERE)} == $cluster ` +
  `and on (instance, slotmem) ${value("slot_job-proc", THERE)} == $proc`;
const ofJob = (expr: string) => `(${expr}) and on (instance, slotmem) (${IS_JOB})`;
const itsValue = (name: string) => ofJob(running(name, THERE));

const lastOf = (expr: string) => `last_over_time((${expr})[$__range:$__interval])`;
const itsOwner = lastOf(ofJob(ownerOfSlot(THERE)));
const column = (name: string, format: f.Format, value: string) =>
  ({ name, format, expr: by(["node", "slot"], lastOf(itsValue(value))) });

export const job = frame(prometheus, "pool", "Job", "Where a job ran, and how its memory went.")
  .refresh("")
  .withVariable(
    new dashboard.TextBoxVariableBuilder("job").label("Job").description("Its id, as 1234.0."),
  )
  .withVariable(every)
  .withVariable(hidden("cluster", TYPED, '/id="\\D*(\\d+)/'))
  .withVariable(hidden("proc", TYPED, '/id="\\D*\\d+\\D+(\\d+)/'))
  .withVariable(nodesWhere("job_nodes", SEARCH))
  .withPanel(
    table(prometheus, "Where it ran",
      "Each slot that it had in this time range, with its last values there. " +
        "Jobs of two access points can have the same id.", {
        keys: ["node", "slot", "owner"],
        sortBy: "Peak",
        empty: "Type a job's id above, as 1234.0. Its run must be in the time range, " +
          "and Prometheus needs the rules in slotmem-records.yml.",
        columns: [
          { name: "Owners", expr: by(["node", "slot", "owner"], itsOwner) },
          {
            name: "State",
            format: { ...f.COUNT, words: { 1: "running" }, absent: ["gone"] },
            expr: by(["node", "slot"], `${value("slot_owner", THERE)} == 1 ` +
              `and on (instance, slotmem) (${IS_JOB})`),
          },
          column("Ran for", f.SECONDS, "slot_seconds-running"),
          column("Requested", f.BYTES, "slot_bytes-requested"),
          column("Allocated", f.BYTES, "slot_bytes-allocated"),
          column("Peak", f.BYTES, "slot_bytes-peak"),
        ],
      }).height(5).maxDataPoints(120),
  );
jobGraphs(itsValue).forEach((panel) => job.withPanel(panel.maxDataPoints(120)));
