"use strict";
const parts = [...document.querySelectorAll("[data-of]")];
const notes = [...document.querySelectorAll("[data-note]")];
const owners = (part) => (part ? part.dataset.of.split(" ") : []);
const partAt = (event) => event.target.closest("[data-of]");
let held = null;

// Scrolls a pane, and never the page, so that what is under the pointer stays there.
function reveal(pane, from) {
  const lit = [...pane.querySelectorAll(".lit")];
  if (!lit.length || pane.contains(from)) return;
  const top = lit[0].offsetTop - 30, bottom = lit.at(-1).offsetTop + lit.at(-1).offsetHeight + 10;
  if (top < pane.scrollTop || bottom > pane.scrollTop + pane.clientHeight) {
    pane.scrollTop = Math.max(bottom - pane.clientHeight, Math.min(top, pane.scrollTop));
  }
}

function light(from) {
  const chosen = owners(from);
  for (const part of parts) part.classList.toggle("lit", owners(part).some((n) => chosen.includes(n)));
  for (const note of notes) note.hidden = from ? !chosen.includes(note.dataset.note) : note.dataset.note !== "";
  for (const id of ["bugs", "program"]) reveal(document.getElementById(id), from);
}

document.addEventListener("pointerover", (event) => !held && partAt(event) && light(partAt(event)));
document.addEventListener("focusin", (event) => partAt(event) && light(partAt(event)));
document.addEventListener("click", (event) => {
  if (event.target.closest("#why")) return;
  held = partAt(event) === held ? null : partAt(event);
  light(partAt(event));
});
document.addEventListener("keydown", (event) => event.key === "Escape" && light((held = null)));
