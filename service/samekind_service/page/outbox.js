// Answers wait here, across reloads, until the service has them. Sending one twice is harmless.

import { call, session } from "./api.js";
import { toast } from "./dom.js";

const PREFIX = "outbox:";
let serial = 0;
let sending = null;

// One entry for each request, so that two tabs never overwrite each other's.
const waiting = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).sort();

export function enqueue(method, path, parts) {
  const key = `${PREFIX}${Date.now()}-${String(serial++).padStart(8, "0")}-${Math.random()}`;
  localStorage.setItem(key, JSON.stringify([method, path, { ...parts, token: session.token }]));
  return flush();
}

/** Resolves when everything has been sent, in order. */
export function flush() {
  sending ??= drain().finally(() => (sending = null));
  return sending;
}

async function drain() {
  for (let key; (key = waiting()[0]); ) {
    try {
      await call(...JSON.parse(localStorage.getItem(key)));
    } catch (error) {
      if (error.passing) {
        await new Promise((resolve) => setTimeout(resolve, 1000));
        continue;
      }
      toast(`An answer was refused: ${error.message}`);
    }
    localStorage.removeItem(key);
  }
}
