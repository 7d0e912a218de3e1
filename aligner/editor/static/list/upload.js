// Sends a form to be aligned, and follows it: first the upload, and then the server's stages.

import { ask, causeOf, NO_ANSWER } from "./page.js";

const ASK_EVERY_MS = 400;

/**
 * Promises the new result's page, or undefined if `signal` stopped it. It fails with an Error for the user.
 * @param {FormData} body
 * @param {(stage: string, share?: number) => void} report Is given no stage while the server has named none.
 * @param {AbortSignal} signal
 * @returns {Promise<{page: string, warnings: string[]} | undefined>}
 */
export function upload(body, report, signal) {
  const job = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const request = new XMLHttpRequest(); // fetch tells nothing of an upload's progress
  const isOver = () => request.readyState === request.DONE || signal.aborted;
  let hasArrived = false;

  /** Asks from the start, since Firefox may tell of an upload's end only with the answer. */
  async function follow() {
    while (!isOver()) {
      const { stage, done, total } = await ask(`progress?job=${job}`).catch(() => ({}));
      hasArrived ||= stage !== undefined;
      if (hasArrived && !isOver()) report(stage ?? "", total && done < total ? done / total : undefined);
      await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
    }
  }

  return new Promise((resolve, reject) => {
    request.upload.onprogress = ({ loaded, total }) => hasArrived || report("Uploading", loaded / total || undefined);
    request.onabort = () => resolve(undefined);
    request.onerror = () => reject(new Error(NO_ANSWER));
    request.onload = () => {
      if (request.status !== 201) return reject(new Error(causeOf(request.status, request.response)));
      const warnings = request.getResponseHeader("X-Align-Warning")?.split(", ") ?? [];
      return resolve({ page: request.response.page, warnings: warnings.map(decodeURIComponent) });
    };
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", `results?job=${job}`);
    request.responseType = "json";
    request.send(body);
    follow();
  });
}
