// Structures travel only in the bodies of requests, since addresses end up in logs and histories.

import { byId, h } from "./dom.js";

function askForKey() {
  const dialog = byId("unlock");
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue && byId("key").value), { once: true }));
}

export async function request(path, body) {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const isFile = body instanceof Blob;
  if (body) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const options = body ? { method: "POST", body: isFile ? body : JSON.stringify(body) } : {};
  const response = await fetch(path, { headers, ...options }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const entered = response.status === 401 && (await askForKey());
  if (entered) {
    sessionStorage.setItem("key", entered);
    return request(path, body);
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The service is busy (${response.status}). Try again in a moment.`);
}

export const call = async (path, body) => (await request(path, body)).json();

export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
