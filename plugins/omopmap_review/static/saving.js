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
    if (reply.status === 401) return offerLogin(reply.headers.get("Omopmap-Login"));
    const text = await reply.text();
    const reason = parse(text).getElementById("refusal")?.textContent;
    const plain = reply.headers.get("Content-Type")?.startsWith("text/plain");
    byId("hint").textContent = reason ?? (plain ? text : `The server failed (${reply.status}). Try again.`);
  } catch {
    byId("hint").textContent = "The server cannot be reached. What you typed is kept. Try again.";
  }
  return null;
}

// The link leads to the login and back to this page, where its answer is then filled in again.
// A page that cannot do so, as with chosen files, stays open. Airflow's frame allows no new tab.
function offerLogin(address) {
  const link = Object.assign(document.createElement("a"), { href: address, textContent: "Log in again" });
  link.addEventListener("click", () => keptForms().forEach((form) => remember(form, true)));
  let then = keptForms().length ? ". You come back here, and what you typed is kept." : ".";
  if (!keptForms().length && window === top) [link.target, then] = ["_blank", " in a new tab, then go on in this one."];
  byId("hint").replaceChildren("You are not logged in. ", link, then);
  return null;
}

const keptForms = () => (byId("restored") ? all("form[data-subject]") : []);
const storageKey = (form) => `omopmap ${document.body.dataset.user} ${form.action} ${form.dataset.subject}`;
const touchedForms = new Set();
const ticks = (form) => all("[type=checkbox][name]", form);
const tickName = (box) => `${box.name} ${box.value}`;
// What others had said when the page was made.
const saidOn = (form) => form.querySelector(".said")?.textContent ?? "";

// Once anything is typed, the whole answer is kept: text on other ticks would be another answer.
// With `evenTicks`, changed ticks and choices alone are enough.
function remember(form, evenTicks = false) {
  const edited = all(TYPED, form).filter((box) => box.value !== box.defaultValue);
  const listed = form.querySelector("#restored li");
  if (!edited.length && !(evenTicks && touchedForms.has(form))) return listed ?? sessionStorage.removeItem(storageKey(form));
  const kept = {
    said: saidOn(form),
    texts: edited.map((box) => ({ name: box.name, label: box.ariaLabel, text: box.value, was: box.defaultValue })),
    ticked: ticks(form).filter((box) => box.checked).map(tickName),
    chosen: all("select[name]", form).map((box) => [box.name, box.value]),
  };
  sessionStorage.setItem(storageKey(form), JSON.stringify(kept));
}

// It is filled in again if the page is as it was. If not, the text is listed, to be copied.
function restore(form) {
  const kept = JSON.parse(sessionStorage.getItem(storageKey(form)));
  if (!kept) return;
  const [notice, present] = [byId("restored"), ticks(form).map(tickName)];
  const same =
    kept.said === saidOn(form) &&
    kept.ticked.every((name) => present.includes(name)) &&
    kept.texts.every(({ name, was }) => form.elements[name]?.defaultValue === was);
  if (!same && !kept.texts.length) return sessionStorage.removeItem(storageKey(form));
  if (same) {
    touchedForms.add(form);
    for (const box of ticks(form)) box.checked = kept.ticked.includes(tickName(box));
    for (const [name, value] of kept.chosen) if (form.elements[name]) form.elements[name].value = value;
  }
  for (const { name, label, text } of kept.texts) {
    if (same) {
      form.elements[name].value = text;
      form.elements[name].closest(".own")?.removeAttribute("hidden");
    } else notice.querySelector("ul").appendChild(document.createElement("li")).textContent = `${label}: ${text}`;
  }
  notice.querySelector(same ? "[data-filled]" : "[data-listed]").hidden = notice.hidden = false;
  notice.querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(storageKey(form));
    location.reload();
  });
}

async function send(form, button) {
  const address = button?.hasAttribute("formaction") ? button.formAction : form.action;
  const body = new URLSearchParams(new FormData(form, button));
  if (byId("restored")) remember(form);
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

for (const form of keptForms()) {
  restore(form);
  form.addEventListener("change", () => touchedForms.add(form));
  for (const type of ["input", "change"]) {
    form.addEventListener(type, () => setTimeout(() => sending() || remember(form)));
  }
}
