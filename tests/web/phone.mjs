// A phone's git client, built on isomorphic-git as Obsidian Git is on mobile.
// Usage: node phone.mjs PACKAGES FOLDER URL USER TOKEN STEP...
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const [packages, dir, url, username, password, ...steps] = process.argv.slice(2);
const require = createRequire(path.join(packages, "package.json"));
const git = require("isomorphic-git");
const http = require("isomorphic-git/http/node");

const local = { fs, dir, author: { name: "Phone", email: "phone@example.com" } };
const remote = { ...local, http, url, onAuth: () => ({ username, password }) };

const actions = {
  clone: () => git.clone(remote),
  pull: () => git.pull(remote),
  push: () => git.push(remote),
  async commit() {
    // Everything is added, as its status misses an edit of the same size in the same second.
    for (const [filepath, , onDisk] of await git.statusMatrix(local)) {
      await (onDisk ? git.add : git.remove)({ ...local, filepath });
    }
    await git.commit({ ...local, message: "vault backup" });
  },
};

try {
  for (const step of steps) await actions[step]();
} catch (error) {
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
}
