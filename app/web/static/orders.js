// Sends orders to the run, and says what came of them.

import { $ } from "./common.js";

const NOTICE_MS = 8000;
let fading;

export async function order(body) {
  const response = await fetch("orders", { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("the run gave no answer");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { taken: answer.taken });
  return answer;
}

export function notify(text) {
  $("#notice").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => ($("#notice").textContent = ""), NOTICE_MS);
}
