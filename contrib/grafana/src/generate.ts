// Writes the dashboards as JSON into the directory that is its argument.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { node } from "./node";
import { owners } from "./owners";
import { pool } from "./pool";
import { slot } from "./slot";

/** Defaults of the SDK that Grafana's schema lacks, and one that hides switches in a menu. */
function withoutUnwanted(key: string, value: unknown) {
  const unwanted = ["auto", "auto_min", "auto_count", "footer"].includes(key);
  return unwanted || value === "inControlsMenu" ? undefined : value;
}

const directory = process.argv[2];
if (!directory) {
  console.error("usage: generate.js DIRECTORY");
  process.exit(2);
}

mkdirSync(directory, { recursive: true });
for (const builder of [pool, node, slot, owners]) {
  const dashboard = builder.build();
  dashboard.panels?.forEach((panel, index) => (panel.id = index + 1));
  const json = JSON.stringify(dashboard, withoutUnwanted, 2);
  writeFileSync(join(directory, `${dashboard.uid}.json`), `${json}\n`);
}
