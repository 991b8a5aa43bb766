// Addresses are relative, so that the console also works under a proxy's path.

import { queryOf } from "./dom.js";

export class ApiError extends Error {
  /** @param {string} message @param {number} status Zero when no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** signIn is set by the shell, and is awaited when a session has ended. */
export const hooks = { signIn: async () => {} };

/**
 * Keeps amounts and long versions as written, where the browser can: as numbers they would lose digits.
 * @param {string} name @param {unknown} value @param {{source?: string}} [context]
 */
function keepDigits(name, value, context) {
  const exact = name === "amount" || (name === "eventVersion" && !Number.isSafeInteger(value));
  return exact && typeof value === "number" ? (context?.source ?? String(value)) : value;
}

/**
 * @template T
 * @param {string} method @param {string} path @param {object} [body] @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function send(method, path, body, signal) {
  let response, text;
  try {
    response = await fetch(path, { method, signal, body: body && JSON.stringify(body), headers: body && { "Content-Type": "application/json" } });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError("eoio did not answer. Check your connection and try again: that is safe.", 0);
  }
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? JSON.parse(text, keepDigits) : undefined;
  if (response.ok && (isJson || response.status === 204)) return answer;
  if (response.status === 401 && path.startsWith("v1/")) {
    await hooks.signIn();
    return send(method, path, body, signal);
  }
  throw new ApiError(answer?.detail ?? `Something in front of eoio answered ${response.status}. Reload the page.`, response.status);
}

/** @template T @param {string} path @param {Parameters<typeof queryOf>[0]} [params] @param {AbortSignal} [signal] @returns {Promise<T>} */
export const get = (path, params = {}, signal) => send("GET", `v1/${path}${queryOf(params)}`, undefined, signal);

/** @template T @param {string} path @param {object} body @returns {Promise<T>} */
export const post = (path, body) => send("POST", `v1/${path}`, body);

/** Calls work now and then until the signal ends, but not while the page is hidden. @param {number} ms @param {AbortSignal} signal @param {() => Promise<void>} work */
export async function keepDoing(ms, signal, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, ms));
    if (signal.aborted) return;
    if (!document.hidden) await work();
  }
}
