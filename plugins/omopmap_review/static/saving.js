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
const versionOf = (form) => form.elements.ticket.value.split(".")[0];

// Once anything is typed, the whole answer is kept: text on other ticks would be another answer.
// With `evenTicks`, changed ticks and choices alone are enough.
function remember(form, evenTicks = false) {
  const edited = all(TYPED, form).filter((box) => box.value !== box.defaultValue);
  const listed = form.querySelector("#restored li");
  if (!edited.length && !(evenTicks && touchedForms.has(form))) return listed ?? sessionStorage.removeItem(storageKey(form));
  const kept = {
    said: saidOn(form),
    version: versionOf(form),
    choices: all("[data-list]:has([name]:checked)", form).map((choice) => choice.outerHTML),
    texts: edited.map((box) => ({ name: box.name, label: box.ariaLabel, text: box.value, was: box.defaultValue })),
    ticked: ticks(form).filter((box) => box.checked).map(tickName),
    chosen: all("select[name]", form).map((box) => [box.name, box.value]),
  };
  sessionStorage.setItem(storageKey(form), JSON.stringify(kept));
}

// The ticked choices that a fresh page lacks, such as one that a search found. Each names its list.
function missingChoices(form, kept) {
  if (kept.version !== versionOf(form)) return []; // Another CDM numbers its fields otherwise.
  const missing = new Set(kept.ticked).difference(new Set(ticks(form).map(tickName)));
  const choices = kept.choices.map((html) => parse(html).querySelector("li"));
  return choices.filter((choice) => byId(choice.dataset.list) && ticks(choice).some((box) => missing.has(tickName(box))));
}

// It takes the place of any choice that posts one of the same boxes.
function putBack(choice) {
  const [list, own] = [byId(choice.dataset.list), ticks(choice).map(tickName)];
  for (const other of [...list.children]) if (ticks(other).some((box) => own.includes(tickName(box)))) other.remove();
  for (const row of [choice, ...all(".current", choice)]) row.classList.remove("current");
  list.append(choice);
}

// It is filled in again if the page is as it was. If not, the page says so and lists the text.
function restore(form) {
  const kept = JSON.parse(sessionStorage.getItem(storageKey(form)));
  if (!kept) return;
  const [notice, choices] = [byId("restored"), missingChoices(form, kept)];
  const present = [form, ...choices].flatMap(ticks).map(tickName);
  const boxes = new Map([form, ...choices].flatMap((part) => all(TYPED, part)).map((box) => [box.name, box]));
  const same =
    kept.said === saidOn(form) &&
    kept.ticked.every((name) => present.includes(name)) &&
    kept.texts.every(({ name, was }) => boxes.get(name)?.defaultValue === was);
  if (!same && !kept.texts.length) sessionStorage.removeItem(storageKey(form));
  if (same) {
    choices.forEach(putBack);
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
  for (const type of ["input", "change"]) {
    form.addEventListener(type, () => {
      touchedForms.add(form);
      setTimeout(() => sending() || remember(form));
    });
  }
}
