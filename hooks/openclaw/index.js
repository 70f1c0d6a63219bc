// Forwards OpenClaw's events to `openclaw-memory serve`. Every decision is made there.
import { readFileSync } from "node:fs";
import { Bridge, Down } from "./bridge.js";

// Written by `install`: the command to run, the host's folder, our tools and our slash commands.
const SURFACE = JSON.parse(readFileSync(new URL("./surface.json", import.meta.url), "utf8"));
const HOOK = { timeoutMs: 2000 };
const SLOW = { timeoutMs: 600000, slow: true };
const CORPUS = { timeoutMs: 15000, slow: true };
const MOST_KEPT = 2000; // entries in each map below
const REVISES_SINCE = "2026.9.6";
const LEARN = /^\/learn(@\S+)?$/i; // /learn, /learn@our_bot
const BUTTON = /^\/memory ((?:approve|restore) \d+)$/; // /memory approve 3

// The host loads this module more than once; only globalThis is shared between the copies.
globalThis[Symbol.for("openclaw-memory")] ??= {};
const shared = globalThis[Symbol.for("openclaw-memory")];
shared.runs ??= new Map(); // by session: who speaks in its current run, and which files the model was shown
shared.answers ??= new Map(); // by speaker: Python's last answer to a prompt
shared.reported ??= new Map(); // the tool results that the middleware has already sent
shared.whenDown ??= new Map(); // by agent: what to say, in its language, while Python is down

// Sets a key, and drops the oldest when the map is full.
function keep(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_KEPT) map.delete(map.keys().next().value);
  return value;
}

const pick = (from, ...keys) => Object.fromEntries(keys.map((key) => [key, from?.[key]]));
const textOf = (result) => (result?.content ?? []).map((part) => part.text ?? "").join("\n");
const lastReply = (messages) => {
  const last = messages?.findLast((message) => ["user", "assistant"].includes(message.role));
  if (last?.role !== "assistant" || !Array.isArray(last.content)) return undefined;
  return textOf(last).trim() || undefined;
};

// Only a run's first hooks say who is speaking; its later ones are sent with what those said.
const who = (ctx) =>
  pick(
    ctx,
    "agentId",
    "sessionKey",
    "sessionId",
    "runId",
    "trigger",
    "channel",
    "senderId",
    "chatId",
    "inputProvenance",
  );
const begin = (ctx) => keep(shared.runs, ctx.sessionKey, { ctx: who(ctx) });
const during = (ctx) => {
  const run = shared.runs.get(ctx.sessionKey)?.ctx;
  // A sender must not lose the run's channel: without one, they would pass for the operator.
  const { senderId, channel = run?.channel } = ctx.requester ?? {};
  if (senderId) return { ...run, ...pick(ctx, "agentId", "sessionKey"), channel, senderId };
  return run ?? who(ctx);
};
const speaker = (ctx) =>
  JSON.stringify([ctx.agentId, ctx.sessionKey, ctx.channel, ctx.senderId, ctx.chatId, ctx.inputProvenance]);
// What holds while Python is down: its last answer to this speaker in this chat,
// or its rule for people whom it has not judged.
const lastAnswer = (ctx) => {
  const outside = ctx.senderId && ctx.channel && !SURFACE.operatorChannels?.includes(ctx.channel);
  return shared.answers.get(speaker(ctx)) ?? (outside ? SURFACE.unjudged : undefined);
};

const whenDown = (ctx) => shared.whenDown.get(ctx.agentId) ?? SURFACE.whenDown;

// Lets Python use the host's own model.
const completer = (llm, agentId) => async (request) => {
  const result = await llm.complete({
    agentId,
    model: request.model ?? undefined,
    systemPrompt: request.system,
    messages: [{ role: "user", content: request.prompt }],
    responseFormat: { type: "json_schema", json_schema: { name: "reply", schema: request.schema } },
    purpose: "openclaw-memory.learn",
    signal: AbortSignal.timeout(request.timeout * 1000),
  });
  return { text: result.text, tokens: result.usage?.totalTokens ?? 0 };
};

export default {
  id: "openclaw-memory",
  name: "openclaw-memory",
  register(api) {
    const python = connect(api);
    forwardPrompts(api, python);
    forwardToolCalls(api, python);
    forwardReplies(api, python);
    forwardEndings(api, python);
    addCommands(api, python);
    addTools(api, python);
    offerModel(api);
    api.registerService({
      id: "openclaw-memory",
      start: () => void python.bridge().start(),
      stop() {
        shared.bridge?.stop();
        shared.bridge = undefined;
      },
    });
  },
};

function connect(api) {
  const warn = (text) => api.logger.warn(`openclaw-memory: ${text.replace(/^openclaw-memory: /, "")}`);
  const bridge = () => (shared.bridge ??= new Bridge(SURFACE.command, warn));
  const config = () => api.runtime?.config?.current?.() ?? api.config;

  const call = (name, ctx, event, options = HOOK) => {
    const owners = config()?.commands?.ownerAllowFrom;
    const links = config()?.session?.identityLinks;
    return bridge().call(`openclaw.${name}`, { home: SURFACE.home, owners, links, ctx, event }, options);
  };
  // Never rejects: a throw in before_tool_call would block the tool.
  const forward = (name, ctx, event, options) =>
    call(name, ctx, event, options).then(
      (result) => result ?? undefined,
      (error) => void warn(`${name} failed: ${error.message}`),
    );
  // For a command or a tool, where a failure is the text of the answer.
  const reply = (name, ctx, event, complete) =>
    call(name, ctx, event, { ...SLOW, complete }).catch((error) =>
      error instanceof Down ? whenDown(ctx).warning : error.message,
    );

  return { bridge, config, forward, reply };
}

function forwardPrompts(api, { config, forward }) {
  api.on("before_model_resolve", (_event, ctx) => void begin(ctx));

  api.registerHook(
    "agent:bootstrap",
    async ({ context }) => {
      const ctx = during(context);
      const withheld = (await forward("bootstrap", ctx)) ?? lastAnswer(ctx)?.withheld ?? [];
      // The lessons come through the prompt hook, which knows the audience, so their mirror is taken out here.
      const mirror = new RegExp(SURFACE.mirror, "s");
      const withoutLessons = (file) =>
        file.name === "MEMORY.md" && file.content ? { ...file, content: file.content.replace(mirror, "") } : file;
      context.bootstrapFiles = context.bootstrapFiles
        .filter((file) => !withheld.includes(file.name))
        .map(withoutLessons);
      const present = context.bootstrapFiles.filter((file) => !file.missing);
      const run = shared.runs.get(context.sessionKey);
      if (run) run.shown = Object.fromEntries(present.map((file) => [file.name, file.content?.length ?? 0]));
    },
    { name: "openclaw-memory-bootstrap" },
  );

  api.on("before_prompt_build", async (event, context) => {
    const earlier = shared.runs.get(context.sessionKey);
    const shown = earlier?.ctx.runId === context.runId ? earlier?.shown : undefined;
    const run = begin(context);
    run.shown = shown;
    const { ctx } = run;
    const agents = config()?.agents;
    const own = agents?.entries?.[ctx.agentId] ?? agents?.list?.find((entry) => entry.id === ctx.agentId);
    const limits = [agents?.defaults, own].map((entry) => pick(entry, "bootstrapMaxChars", "bootstrapTotalMaxChars"));
    const prompt = event.currentUserMessage ?? event.prompt;
    const fresh = await forward("before_prompt_build", ctx, { prompt, shown, limits });
    if (fresh) {
      keep(shared.answers, speaker(ctx), fresh);
      keep(shared.whenDown, ctx.agentId, fresh.whenDown);
    }
    const answer = fresh ?? { ...shared.answers.get(speaker(ctx)), turn: whenDown(ctx).warning };
    return { appendSystemContext: answer.system || undefined, prependContext: answer.turn || undefined };
  });
}

function forwardToolCalls(api, { forward }) {
  api.on("before_tool_call", async (event, context) => {
    if (event.toolName === "tool_call") return; // a wrapper: the hook fires again for the real tool
    const ctx = during(context);
    const answer = await forward("before_tool_call", ctx, pick(event, "toolName", "params"));
    if (answer) return answer;
    // With no answer, tools stay open, except what this speaker was last told is closed to them.
    const closed = lastAnswer(ctx)?.closed;
    if (closed && new RegExp(closed, "i").test(`${event.toolName} ${JSON.stringify(event.params)}`)) {
      return { block: true, blockReason: whenDown(ctx).refusal };
    }
  });

  const afterTool = (ctx, toolName, params, result, error) => {
    if (toolName === "tool_call" || result?.details?.status === "blocked") return;
    const failed = Boolean(error || result?.details?.exitCode || ["error", "failed"].includes(result?.details?.status));
    return forward("after_tool_call", during(ctx), {
      toolName,
      params,
      result: textOf(result) || String(error || ""),
      failed,
    });
  };
  // Only middleware can add to a result. It runs first, but does not see a tool that a wrapper called.
  api.registerAgentToolResultMiddleware?.(
    async ({ toolCallId, toolName, args, result, isError }, ctx) => {
      keep(shared.reported, `${ctx.sessionKey} ${toolCallId} ${toolName}`, true);
      const answer = await afterTool(ctx, toolName, args, result, isError);
      if (!answer?.note) return;
      const note = { type: "text", text: `\n\n${answer.note}` };
      return { result: { ...result, content: [...result.content, note] } };
    },
    { runtimes: ["openclaw"] },
  );
  api.on("after_tool_call", async ({ toolCallId, toolName, params, result, error }, ctx) => {
    if (!shared.reported.delete(`${ctx.sessionKey} ${toolCallId} ${toolName}`))
      await afterTool(ctx, toolName, params, result, error);
  });
}

function forwardReplies(api, { forward }) {
  // In older releases a revision fails the whole turn, so there the reply only gets its correction as it is sent.
  const revises = String(api.runtime?.version).localeCompare(REVISES_SINCE, "en", { numeric: true }) >= 0;
  api.on("before_agent_finalize", async (event, ctx) => {
    const answer = await forward("before_agent_finalize", during(ctx), { text: event.lastAssistantMessage ?? "" });
    return revises ? answer : undefined;
  });
  api.on(
    "message_sending",
    (event, ctx) => ctx.sessionKey && forward("message_sending", during(ctx), { text: event.content ?? "" }),
  );
  api.on("reply_payload_sending", async ({ payload, kind, sessionKey }, ctx) => {
    if (kind !== "final" || !sessionKey) return;
    const added = await forward("reply_payload_sending", during({ ...ctx, sessionKey }), { text: payload.text });
    if (!added) return;
    const blocks = [...(payload.presentation?.blocks ?? []), ...added.blocks];
    return { payload: { ...payload, text: added.text, presentation: { ...payload.presentation, blocks } } };
  });
}

function forwardEndings(api, { forward }) {
  api.on("agent_end", (event, ctx) => forward("agent_end", during(ctx), { reply: lastReply(event.messages) }));
  api.on("after_compaction", (_event, ctx) => forward("session_end", during(ctx), { reason: "compaction" }));
  api.on("session_end", (event, ctx) => forward("session_end", during(ctx), pick(event, "reason", "sessionFile")));
  api.on("cron_changed", (event) => {
    if (event.action !== "finished") return;
    const job = pick(event.job, "name", "declarationKey");
    return forward(
      "cron_finished",
      { agentId: event.agentId ?? event.job?.agentId },
      { ...pick(event, "jobId", "status", "error", "summary"), ...job },
    );
  });
  api.on("cron_reconciled", () => void forward("started", {}, {}, SLOW));
}

function addCommands(api, { reply }) {
  // The host reserves /learn, so it cannot be registered. `/learn <request>` stays the host's.
  // A button's command comes this way too: the host would hand it to the model as a message.
  api.on("reply_dispatch", async (event, context) => {
    const turn = event.ctx.CommandTurn;
    const learns = turn?.commandName === "learn" && LEARN.test(turn.body?.trim());
    const pressed = turn?.source === "native" && BUTTON.exec(turn.body);
    if (!(learns || pressed) || !event.ctx.CommandAuthorized) return;
    const ctx = {
      agentId: event.ctx.AgentId,
      sessionKey: event.sessionKey,
      channel: event.ctx.Provider,
      senderId: event.ctx.SenderId,
      chatType: event.ctx.ChatType,
      trigger: "user",
    };
    const command = pressed ? { name: "memory", args: pressed[1] } : { name: "learn" };
    const text = await reply("claim", ctx, command, completer(api.runtime.llm, ctx.agentId));
    if (!text) return;
    const queuedFinal = context.dispatcher.sendFinalReply({ text });
    context.recordProcessed("completed");
    context.markIdle("message_completed");
    return { handled: true, queuedFinal, counts: context.dispatcher.getQueuedCounts() };
  });

  for (const { name, description, runs } of SURFACE.commands) {
    api.registerCommand({
      name,
      description,
      acceptsArgs: true,
      handler: async (ctx) => ({
        text: await reply(
          "command",
          { ...who(ctx), trigger: "user" },
          { name: runs, args: ctx.args ?? "" },
          completer(ctx.runtimeContext?.llm),
        ),
      }),
    });
  }
}

function addTools(api, { forward, reply }) {
  for (const tool of SURFACE.tools) {
    api.registerTool(
      (context) => ({
        ...tool,
        label: tool.name,
        async execute(_id, params) {
          const requester = { channel: context.messageChannel, senderId: context.requesterSenderId };
          const ctx = during({ ...context, requester, channel: requester.channel });
          const text = await reply("tool", ctx, { name: tool.name, params }, completer(api.runtime.llm, ctx.agentId));
          return { content: [{ type: "text", text }] };
        },
      }),
      { name: tool.name },
    );
  }

  const corpus =
    (name) =>
    ({ agentId, agentSessionKey, ...event }) =>
      forward(name, during({ agentId, sessionKey: agentSessionKey }), event, CORPUS);
  api.registerMemoryCorpusSupplement?.({
    search: async (params) => (await corpus("corpus_search")(params)) ?? [],
    get: async (params) => (await corpus("corpus_get")(params)) ?? null,
  });
}

function offerModel(api) {
  // How `tick` reaches the host's model. The request is in a private file, since argv is visible to all users.
  api.registerGatewayMethod("openclaw-memory.complete", async ({ params, respond }) => {
    try {
      const request = JSON.parse(readFileSync(params.file, "utf8"));
      respond(true, await completer(api.runtime.llm, params.agentId)(request));
    } catch (error) {
      respond(true, {
        error: error instanceof SyntaxError ? "the request file is not JSON" : String(error?.message ?? error),
      });
    }
  });
}
