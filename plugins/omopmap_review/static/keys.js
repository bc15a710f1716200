// Every page's keyboard. A control names its key in data-key, and J and K walk the [data-row]s.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const TYPING = "textarea, select, input:not([type=checkbox], [type=radio])";

const rows = () => all("[data-row]").filter((row) => row.checkVisibility());
const currentRow = () => document.querySelector("[data-row].current");

function focusRow(row) {
  (row?.querySelector("input:enabled:not([type=hidden]), [data-main]"))?.focus();
}

function move(step) {
  const listed = rows();
  const at = listed.indexOf(currentRow());
  focusRow(listed[Math.max(0, Math.min(listed.length - 1, at + step))]);
}

function activate(control) {
  if (control.matches(TYPING)) control.focus();
  else if (control.type === "radio" && control.checked) control.checked = false;
  else control.click();
}

// Pages add to these. A name is a key in lower case, "Enter", or "shift+" and a digit.
const commands = {
  j: () => move(1),
  k: () => move(-1),
  o: () => currentRow()?.querySelector("[data-main]")?.click(),
};

function nameOf(event) {
  const digit = /^Digit([1-9])$/.exec(event.code);
  // Some layouts need Shift for a digit, and others have "/" or "*" above one.
  if (digit && event.shiftKey && !/[\d/*?]/.test(event.key)) return `shift+${digit[1]}`;
  const inRow = event.target.closest("[data-row]") && !event.target.matches("[type=radio]");
  if (inRow && event.key === "ArrowDown") return "j";
  if (inRow && event.key === "ArrowUp") return "k";
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}

// A control in a row may have a data-row-key instead, which works while that row is highlighted.
const controlFor = (name) =>
  all(".current [data-row-key]").find((control) => control.dataset.rowKey === name) ??
  all("[data-key]").find((control) => control.dataset.key === name);
let goingUntil = 0;

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.defaultPrevented || event.isComposing || byId("help").open) return;
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  let action;
  if (key === "Enter") {
    if (event.repeat) return event.preventDefault(); // A held key must not answer the next card.
    const own = target.matches(`${TYPING}, a, button, summary`) && !(chord && target.matches(TYPING));
    const control = byId(target.dataset.enter) ?? (own ? null : controlFor("Enter"));
    // Left to the browser, Enter on a tick box would press the form's first button.
    action = control ? () => control.click() : target.matches("[type=checkbox]") && commands.o;
  } else if (target.matches(TYPING)) {
    if (key === "Escape") target.blur();
  } else if (!chord && byId("shortcuts").checked && key !== "Shift") {
    const name = (event.timeStamp < goingUntil ? "g " : "") + nameOf(event);
    goingUntil = name === "g" ? event.timeStamp + 1500 : 0;
    if (event.repeat && name !== "j" && name !== "k") return;
    const control = controlFor(name);
    action = control ? () => activate(control) : commands[name];
  }
  if (action) {
    event.preventDefault();
    action();
  }
});

for (const type of ["focusin", "click"]) {
  document.addEventListener(type, ({ target }) => {
    const row = target.closest("[data-row]");
    if (!row) return;
    currentRow()?.classList.remove("current");
    row.classList.add("current");
  });
}

document.addEventListener("click", ({ target }) => {
  byId(target.closest("[data-opens]")?.dataset.opens)?.showModal();
  if (target.closest("[data-back]")) history.back();
});

byId("shortcuts").checked = localStorage.getItem("omopmap-shortcuts") !== "false";
byId("shortcuts").addEventListener("change", ({ target }) => {
  localStorage.setItem("omopmap-shortcuts", target.checked);
});

if (byId("bulk-actions")) {
  const boxes = all("#bulk [name=column]");
  const count = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    const blank = boxes.filter((box) => box.checked && !box.nextElementSibling).length;
    byId("ticked").textContent = `${ticked} ticked${blank ? `, ${blank} with nothing to accept` : ""}`;
    byId("bulk-actions").disabled = !ticked;
    const reopens = boxes.filter((box) => box.checked).map((box) => box.dataset.reopens);
    byId("reopen").disabled = !reopens.includes("yes") || reopens.includes("no");
    byId("all").checked = ticked === boxes.length;
  };
  byId("bulk").addEventListener("change", ({ target }) => {
    if (target.id === "all") for (const box of boxes) box.checked = target.checked;
    count();
  });
  addEventListener("pageshow", count);
}

if (window !== top) byId("account").remove(); // Airflow's page around the frame has its own.
window.focus(); // Inside Airflow's frame, keys would otherwise go to the page around it.
