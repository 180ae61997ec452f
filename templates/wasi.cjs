// Runs the harness, built for WASI, on files of its own folder: node wasi.cjs HARNESS TRIALS RESULTS.
const { readFileSync } = require("node:fs");
const { WASI } = require("node:wasi");

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, preopens: { [__dirname]: __dirname }, returnOnExit: true });
const code = new WebAssembly.Module(readFileSync(args[0]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, { wasi_snapshot_preview1: wasi.wasiImport }));
