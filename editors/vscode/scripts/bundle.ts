// Fills dist/ with all that the .vsix holds besides the manifest.
import { copyFileSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const { metafile } = buildSync({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  metafile: true,
});
for (const name of ["checkpoint", "export"]) {
  copyFileSync(`../../schemas/${name}.schema.json`, `dist/${name}.schema.json`);
}
copyFileSync("../../LICENSE", "LICENSE");

// The licences of the bundled packages ask to be passed on.
const packages = new Set(Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/[^/]+/.exec(path) ?? []));
const notices = [...packages].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
  if (licence === undefined) throw new Error(`${folder} has no licence`);
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/NOTICES.txt", notices.join("\n\n"));
