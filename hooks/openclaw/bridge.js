// One long-lived `openclaw-memory serve` process, restarted when it dies or hangs.
import { AsyncResource } from "node:async_hooks";
import { spawn } from "node:child_process";

const STARTUP_MS = 5000; // added to a timeout until the process has answered once
const RETRY_MS = 10000; // after two failures in a row, calls fail at once for this long

const SHUTDOWN_MS = 1500; // then a process that has not ended is killed

export class Down extends Error {}

export class Bridge {
  #child;
  #lastId = 0;
  #failures = 0;
  #retryAt = 0;

  constructor(command, warn) {
    this.command = command;
    this.warn = warn;
  }

  // Rejects with Down when the process is dead or hung, and with Error when it reports a failure.
  call(method, params, { timeoutMs, complete, slow = false }) {
    if (Date.now() < this.#retryAt) return Promise.reject(new Down("the memory process keeps failing"));
    const child = this.start();
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const expire = () => {
        if (!child.waiting.delete(id)) return;
        const reason = `no answer to ${method} in time`;
        if (!slow) this.#lost(child, reason);
        reject(new Down(reason));
      };
      // setImmediate lets an answer that arrived while the gateway itself was busy be read first.
      const waitMs = child.answered ? timeoutMs : timeoutMs + STARTUP_MS;
      const timer = setTimeout(() => setImmediate(expire), waitMs);
      // The host allows a completion only within the request that it is handling.
      child.waiting.set(id, { resolve, reject, timer, complete: complete && AsyncResource.bind(complete) });
      this.#send(child, { id, method, params: { ...params, offers_model: Boolean(complete) } });
    });
  }

  start() {
    if (this.#child) return this.#child;
    const [program, ...args] = this.command;
    // The process ends when its stdin closes, so even a killed gateway leaves nothing behind.
    const child = spawn(program, [...args, "serve"]);
    this.#child = child;
    child.waiting = new Map();
    child.on("error", (error) => this.#lost(child, error.message));
    child.on("exit", (code, signal) => this.#lost(child, `it ended with ${signal ?? code}`));
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text) => this.warn(text.trimEnd()));
    let rest = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) this.#receive(child, line).catch((error) => this.warn(String(error)));
    });
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref?.();
    return child;
  }

  stop() {
    const child = this.#child;
    this.#child = undefined;
    child?.stdin.end();
    if (child) setTimeout(() => child.kill("SIGKILL"), SHUTDOWN_MS).unref();
  }

  async #receive(child, line) {
    const message = JSON.parse(line);
    if (message.method === "model") {
      try {
        const result = await child.waiting.get(message.params.for).complete(message.params);
        this.#send(child, { id: message.id, result });
      } catch (error) {
        this.#send(child, { id: message.id, error: { code: -32000, message: String(error?.message ?? error) } });
      }
      return;
    }
    child.answered = true;
    this.#failures = 0;
    // An error with no id is about a line that could not be read, and lines are read in order.
    const id = message.id ?? [...child.waiting.keys()].at(-1);
    const call = child.waiting.get(id);
    if (!call) return;
    child.waiting.delete(id);
    clearTimeout(call.timer);
    if (message.error) call.reject(new Error(message.error.message));
    else call.resolve(message.result);
  }

  #send(child, message) {
    child.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  }

  #lost(child, reason) {
    if (this.#child === child) {
      this.#child = undefined;
      child.kill("SIGKILL");
      this.warn(`the memory process was lost (${reason}) and will be restarted`);
      this.#failures += 1;
      if (this.#failures > 1) this.#retryAt = Date.now() + RETRY_MS;
    }
    for (const call of child.waiting.values()) {
      clearTimeout(call.timer);
      call.reject(new Down(reason));
    }
    child.waiting.clear();
  }
}
