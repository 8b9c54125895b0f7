// Connects OpenCode to mdmem. `mdmem setup` writes this file, and `mdmem uninstall` removes it.
import { execFile } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["mdmem", "hook", "opencode"];

export const Mdmem = async ({ directory }) => {
  const sessions = new Map();
  // One at a time, so that events keep their order and `dispose` can wait for the last.
  let queue = Promise.resolve();

  const sessionOf = (id) => {
    if (!sessions.has(id)) sessions.set(id, { prompts: new Set() });
    return sessions.get(id);
  };

  const run = (event) =>
    new Promise((resolve) => {
      const child = execFile(PROGRAM, ARGUMENTS, { timeout: 10000 }, (_, output) => {
        try {
          resolve(JSON.parse(output).context ?? "");
        } catch {
          resolve("");
        }
      });
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(event));
    }).catch(() => "");

  const send = (id, event, fields) => {
    const { parent } = sessionOf(id);
    const about = { event, session: parent ?? id, subagent: parent && id, cwd: directory };
    return (queue = queue.then(() => run({ ...about, ...fields })));
  };

  const briefing = (id) => (sessionOf(id).briefing ??= send(id, "start"));

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await briefing(sessionID));
      if (text) system.push(text);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      sessionOf(sessionID).prompts.add(message.id);
      await briefing(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      // `opencode run` puts its argument in quotes.
      const prompt = typed.map((part) => part.text.replace(/^"([^"]*)"$/, "$1")).join("\n");
      const text = await send(sessionID, "prompt", { text: prompt });
      const id = `prt_${message.id.slice(4)}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const output = { output: result?.output, exit: result?.metadata?.exit };
      const text = await send(sessionID, "tool", { tool, id: callID, input: args, output });
      if (text && typeof result?.output === "string") result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info?.parentID) sessionOf(info.id).parent = info.parentID;
      if (type === "session.compacted") delete sessionOf(sessionID).briefing;
      if (type === "message.part.updated" && part?.type === "text") {
        const session = sessionOf(part.sessionID);
        if (!session.prompts.has(part.messageID)) session.answer = part.text;
      }
      if (type === "session.idle") {
        send(sessionID, "turn_end", { text: sessionOf(sessionID).answer ?? "" });
        delete sessionOf(sessionID).answer;
      }
    },

    dispose: async () => {
      for (const [id, session] of sessions) if (!session.parent) send(id, "end");
      await queue;
    },
  };
};
