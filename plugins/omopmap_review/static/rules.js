// Boxes that hold SQL: the server checks each as it is left. And the buttons that fill them in.
"use strict";

const sqlForm = document.querySelector("form[data-table]");

async function checkRow(row) {
  const { sqlRow, cdmTable, field } = row.dataset;
  const body = new URLSearchParams({ ticket: sqlForm.elements.ticket.value, table: sqlForm.dataset.table, row: sqlRow });
  body.set("cdm_table", cdmTable);
  body.set("field", row.querySelector("[name^='field.']")?.value ?? field);
  body.set("constant", "constant" in row.dataset);
  if (sqlForm.elements.series) body.set("column", sqlForm.dataset.column);
  for (const box of all(".sql", row)) body.set(box.name, box.value);
  const reply = await fetch(`${sqlForm.dataset.base}check`, { method: "POST", body }).catch(() => null);
  const fault = reply?.status === 400 ? parse(await reply.text()).getElementById("refusal").textContent : "";
  const line = row.querySelector(".fault") ?? row.appendChild(document.createElement("p"));
  Object.assign(line, { className: "fault", role: "alert", textContent: fault });
}

function fill(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("change", { bubbles: true }));
}

sqlForm.addEventListener("change", ({ target }) => target.matches(".sql") && checkRow(target.closest("[data-sql-row]")));
sqlForm.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-sql-row]");
  if (target.matches("[data-join]")) fill(row.querySelector("[name^='join.']"), target.dataset.join);
  if (!target.matches("[data-to-all]")) return;
  const text = row.querySelector("[name^='filter.']").value;
  for (const button of all("[data-to-all]")) fill(button.parentElement.querySelector("textarea"), text);
});
