"use strict";
// What the searches of both pages share. Users' text reaches a page only through textContent.
const search = document.querySelector("search");
const [input, select, output] = search.querySelectorAll("input, select, output");

// A test of whether a text in lower case has every word that was typed.
function typedWords() {
  const words = input.value.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

// Say how much is shown: beside the search and, since print leaves that out, under the title.
function count(shown, whole, things) {
  output.value = `${shown.toLocaleString("en")} of ${whole.toLocaleString("en")} ${things}`;
  const terms = [input.value.trim(), select.value && select.selectedOptions[0].text].filter(Boolean);
  const note = `Filtered by “${terms.join("” and “")}”: only ${output.value} are shown.`;
  document.getElementById("filtered").textContent = terms.length ? note : "";
}
