// Makes types of the JSON Schemas of suture's output, so that the compiler finds a change of shape.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { type JSONSchema, compile } from "json-schema-to-typescript";

const OUTPUTS = [
  "error",
  "stack-locks",
  "stack-ls",
  "state-diff",
  "state-list",
  "state-log",
  "state-pending-list",
  "state-verify",
  "write",
];

async function main(): Promise<void> {
  await mkdir("src/generated", { recursive: true });
  for (const name of OUTPUTS) {
    const schema = JSON.parse(await readFile(`../../schemas/${name}.schema.json`, "utf8")) as JSONSchema;
    const types = await compile({ ...schema, title: "Output" }, name, { additionalProperties: false, format: false });
    await writeFile(`src/generated/${name}.d.ts`, types);
  }
}

void main();
