// What the list's parts share: finding and making elements, and saying what went wrong.

export const NO_ANSWER = "The server does not answer; is align serve still running?";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new TypeError(`#${id} is no ${kind.name}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * The JSON at an address. It throws an Error whose message is for the user.
 * @param {string} url
 */
export async function ask(url) {
  const response = await fetch(url).catch(() => {
    throw new Error(NO_ANSWER);
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body) return body;
  throw new Error(causeOf(response.status, body));
}

/**
 * @param {number} status
 * @param {{error?: {message: string}} | null | undefined} body
 */
export function causeOf(status, body) {
  if (status === 401)
    return "The token is missing or wrong. Open the address that align serve printed when it started.";
  return body?.error?.message ?? `The server answered ${status}.`;
}
