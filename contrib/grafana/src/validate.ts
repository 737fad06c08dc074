// Checks dashboards against schema.ts, by compiling each as a literal of that type.
// Usage: validate.js FILE...
import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const files = process.argv.slice(2);
if (files.length === 0) {
  console.error("usage: validate.js FILE...");
  process.exit(2);
}

// The JSON starts on the first line, so that an error's line number is the file's own.
const head = 'import type { Dashboard } from "./schema"; export const checked: Dashboard = ';
const inputs = new Map(files.map((file, n) => [join(__dirname, `../src/input${n}.ts`), file]));
const options: ts.CompilerOptions = {
  strict: true,
  skipLibCheck: true,
  module: ts.ModuleKind.Node16,
  lib: ["lib.es2022.d.ts"],
  types: [],
};
const host = ts.createCompilerHost(options);
host.readFile = (path) => {
  const file = inputs.get(path);
  return file ? head + readFileSync(file, "utf8") : ts.sys.readFile(path);
};

const faults = ts.getPreEmitDiagnostics(ts.createProgram([...inputs.keys()], options, host));
for (const { file, start, messageText } of faults) {
  const line = (file?.getLineAndCharacterOfPosition(start ?? 0).line ?? 0) + 1;
  const name = inputs.get(file?.fileName ?? "") ?? file?.fileName;
  console.error(`${name}:${line}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
}
process.exit(faults.length ? 1 : 0);
