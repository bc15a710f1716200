// Sending forms. A form with data-subject is sent without leaving the page, so that a refusal loses
// nothing; what was typed in it is also kept in this tab until it is saved, for a reload or a login.
"use strict";

const TYPED = "textarea[name], input[name]:not([type])";
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const sending = () => document.body.classList.contains("sending");

// The server's reply, or null after saying in #hint why there is none.
async function ask(address, options) {
  try {
    const reply = await fetch(address, options);
    if (reply.ok) return reply;
    const text = await reply.text();
    const reason = parse(text).getElementById("refusal")?.textContent;
    const plain = reply.headers.get("Content-Type")?.startsWith("text/plain");
    byId("hint").textContent = reason ?? (plain ? text : `The server failed (${reply.status}). Try again.`);
  } catch {
    byId("hint").textContent = "The server cannot be reached. What you typed is kept. Try again.";
  }
  return null;
}

const storageKey = (form) => `omopmap ${document.body.dataset.user} ${form.action} ${form.dataset.subject}`;
const stored = (form) => JSON.parse(sessionStorage.getItem(storageKey(form)) ?? "{}");

function remember(form) {
  const typed = stored(form);
  for (const box of all(TYPED, form)) {
    if (box.value === box.defaultValue) delete typed[box.name];
    else typed[box.name] = { label: box.ariaLabel, text: box.value };
  }
  sessionStorage.setItem(storageKey(form), JSON.stringify(typed));
}

// Text whose box is gone, or out of sight, is listed in the notice, so that it can be copied.
function restore(form) {
  const notice = byId("restored");
  for (const [name, { label, text }] of Object.entries(stored(form))) {
    const box = all(TYPED, form).find((each) => each.name === name);
    if (box?.value === text) continue;
    box?.closest(".own")?.removeAttribute("hidden");
    if (box?.checkVisibility()) box.value = text;
    else notice.querySelector("ul").appendChild(document.createElement("li")).textContent = `${label}: ${text}`;
    notice.hidden = false;
  }
  notice.querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(storageKey(form));
    location.reload();
  });
}

async function send(form, button) {
  const address = button?.hasAttribute("formaction") ? button.formAction : form.action;
  const body = new URLSearchParams(new FormData(form, button));
  const reply = await ask(address, { method: "POST", body, headers: { "Omopmap-Stay": "1" } });
  const next = reply?.headers.get("Omopmap-Next");
  if (next) {
    if (!button?.hasAttribute("data-keeps-typed")) sessionStorage.removeItem(storageKey(form));
    return location.assign(next);
  }
  if (reply) byId("hint").textContent = "That was not saved. Reload the page; what you typed is kept.";
  document.body.classList.remove("sending");
}

// One page sends one decision: a second key pressed while the next page loads is dropped.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  const [again, stays] = [sending(), "subject" in form.dataset];
  document.body.classList.add("sending");
  if (again || stays) event.preventDefault();
  if (stays && !again) send(form, event.submitter);
});
addEventListener("pageshow", () => document.body.classList.remove("sending"));

for (const form of all("form[data-subject]").filter(() => byId("restored"))) {
  restore(form);
  form.addEventListener("input", () => queueMicrotask(() => remember(form)));
}
