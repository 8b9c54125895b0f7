// Connects OpenCode to mdmem. `mdmem setup` writes this file, and `mdmem uninstall` removes it.
import { spawn } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["mdmem", "hook", "opencode"];

// In a process group of its own, as OpenCode signals its group when it leaves.
const OPTIONS = { timeout: 10000, detached: process.platform !== "win32", windowsHide: true };

const run = (event) =>
  new Promise((resolve, reject) => {
    const child = spawn(PROGRAM, ARGUMENTS, { ...OPTIONS, stdio: ["pipe", "pipe", "ignore"] });
    let output = "";
    child.stdout.on("data", (data) => (output += data));
    child.on("error", reject).on("close", () => resolve(output));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then((output) => JSON.parse(output).context ?? "")
    .catch(() => "");

// The sessions in one folder, and what is sent of them, whichever version of OpenCode runs.
const memoryOf = (directory) => {
  const sessions = new Map();
  // One at a time, so that events keep their order and `end` can wait for the last.
  let queue = Promise.resolve();

  const of = (id) => {
    if (!sessions.has(id)) sessions.set(id, { prompts: new Map() });
    return sessions.get(id);
  };

  const send = (id, event, fields) => {
    const { parent } = of(id);
    const about = { event, session: parent ?? id, subagent: parent && id, cwd: directory };
    return (queue = queue.then(() => run({ ...about, ...fields })));
  };

  const briefing = (id) => (of(id).briefing ??= send(id, "start"));

  return {
    sessions,
    of,
    briefing,
    tool: (id, fields) => send(id, "tool", fields),
    prompt: async (id, texts) => {
      await briefing(id);
      // `opencode run` puts its argument in quotes.
      const text = texts.map((each) => each.replace(/^"([^"]*)"$/, "$1")).join("\n");
      return send(id, "prompt", { text });
    },
    endTurn: (id) => {
      send(id, "turn_end", { text: of(id).answer ?? "" });
      delete of(id).answer;
    },
    end: async () => {
      for (const [id, session] of sessions) if (!session.parent) send(id, "end");
      await queue;
    },
  };
};

// OpenCode 1.
const server = async ({ directory }) => {
  const memory = memoryOf(directory);
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await memory.briefing(sessionID));
      if (text) system.push(text);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      memory.of(sessionID).prompts.set(message.id, "");
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await memory.prompt(sessionID, typed.map((part) => part.text));
      const id = `prt_${message.id.slice(4)}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const output = { output: result?.output, exit: result?.metadata?.exit };
      const text = await memory.tool(sessionID, { tool, id: callID, input: args, output });
      if (text && typeof result?.output === "string") result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      if (type === "session.created" && info?.parentID) memory.of(info.id).parent = info.parentID;
      if (type === "session.compacted") delete memory.of(sessionID).briefing;
      if (type === "message.part.updated" && part?.type === "text") {
        const session = memory.of(part.sessionID);
        if (!session.prompts.has(part.messageID)) session.answer = part.text;
      }
      if (type === "session.idle") memory.endTurn(sessionID);
    },

    dispose: memory.end,
  };
};

// OpenCode 2.
const setup = async (ctx) => {
  if (!ctx.session?.hook) return;
  const memory = memoryOf(ctx.location.directory);

  const sessionOf = async (sessionID) => {
    const session = memory.of(sessionID);
    session.info ??= ctx.session.get({ sessionID }).catch(() => ({}));
    session.parent = (await session.info).parentID;
    return session;
  };

  await ctx.session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
    const session = await sessionOf(sessionID);
    session.prompts.set(messageID, await memory.prompt(sessionID, [prompt.text]));
  });

  // What is added here is not stored with the session, so each request gets it again.
  await ctx.session.hook("context", async ({ sessionID, system, messages }) => {
    const session = await sessionOf(sessionID);
    const briefing = await memory.briefing(sessionID);
    if (briefing) system.push({ type: "text", text: briefing });
    messages.forEach((message, at) => {
      const text = session.prompts.get(message.id);
      if (text) messages[at] = { ...message, content: [...message.content, { type: "text", text }] };
    });
  });

  await ctx.session.hook("compaction", ({ sessionID }) => {
    delete memory.of(sessionID).briefing;
  });

  await ctx.tool.hook("execute.after", async (event) => {
    const { tool, sessionID, id, input, result, error } = event;
    await sessionOf(sessionID);
    const output = { content: result?.content, exit: result?.metadata?.exit, error: error?.message };
    const text = await memory.tool(sessionID, { tool, id, input, output });
    if (text && Array.isArray(result?.content)) {
      event.result = { ...result, content: [...result.content, { type: "text", text }] };
    }
  });

  const stopping = new AbortController();
  const listen = async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: stopping.signal })) {
      // One service runs the sessions of every folder.
      if (!memory.sessions.has(data?.sessionID)) continue;
      if (type === "session.text.ended") memory.of(data.sessionID).answer = data.text;
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) memory.endTurn(data.sessionID);
    }
  };
  listen().catch(() => {});

  return async () => {
    stopping.abort();
    await memory.end();
  };
};

export default { id: "mdmem", server, setup };
