// Keys, the theme switch and live updates. Every page works without them.
"use strict";

const root = document.documentElement;
const find = (selector) => document.querySelector(selector);

// This runs before the page is drawn, so that it never flashes in the wrong theme.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
}

const follow = (selector) => () => find(selector)?.click();
const keys = {
  j: follow("a[rel=next]"),
  ArrowRight: follow("a[rel=next]"),
  k: follow("a[rel=prev]"),
  ArrowLeft: follow("a[rel=prev]"),
  u: follow("#list"),
  t: switchTheme,
  "/": () => find("#search")?.select(),
};

addEventListener("keydown", (event) => {
  const scrolling = event.key.startsWith("Arrow") && event.target.matches("pre");
  const typing = event.target.matches("input, select");
  if (typing || scrolling || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});

addEventListener("click", (event) => {
  if (event.target.closest("#theme")) switchTheme();
});

// A choice made with the pointer applies at once. With the keyboard, each arrow
// key would load a page, so there the button applies it.
let pointing = false;
addEventListener("pointerdown", () => (pointing = true));
addEventListener("keydown", () => (pointing = false));
addEventListener("change", (event) => {
  if (pointing && event.target.matches(".filters select")) event.target.form.requestSubmit();
});

// Keeps addresses short.
addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}, true);

function replaceMain(fresh) {
  const main = find("main");
  const focusable = () => [...document.querySelectorAll("main :is(a[href], input, select, button, summary, pre)")];
  const focused = focusable().indexOf(document.activeElement);
  const kept = [...main.querySelectorAll("input[id]:checked, details[id][open]")];
  main.replaceWith(fresh);
  for (const { id, checked, open } of kept) Object.assign(document.getElementById(id) ?? {}, { checked, open });
  focusable()[focused]?.focus({ preventScroll: true });
}

async function keepFresh() {
  let shown = find("main").outerHTML;
  while (find("main[data-live]")) {
    await new Promise((wake) => setTimeout(wake, 2000));
    const busy = () => document.hidden || String(getSelection()) || document.activeElement.matches("[type=search], select, pre");
    if (busy()) continue;
    const response = await fetch(location.href).catch(() => null);
    const html = response?.ok ? await response.text().catch(() => "") : "";
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
    if (fresh && fresh.outerHTML !== shown && !busy()) {
      shown = fresh.outerHTML;
      replaceMain(fresh);
    }
  }
}

addEventListener("DOMContentLoaded", keepFresh);
