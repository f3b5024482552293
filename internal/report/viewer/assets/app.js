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

// After Back, a browser restores the choice that led away from the page.
addEventListener("pageshow", ({ persisted }) => {
  const returned = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (returned) setTimeout(() => document.querySelectorAll("form[role=search]").forEach((form) => form.reset()));
});

// Keeps addresses short.
addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}, true);

function aroundForm(main) {
  const nodes = [...main.children];
  const at = nodes.findIndex((node) => node.matches("form[role=search]"));
  return [nodes.slice(0, at), nodes.slice(at + 1)];
}

function replaceMain(fresh) {
  const main = find("main");
  const focusable = () => [...document.querySelectorAll("main :is(a[href], input, select, button, summary, pre)")];
  const focused = focusable().indexOf(document.activeElement);
  const kept = [...main.querySelectorAll("input[id]:checked, details[id][open]")];
  const scrolled = [...main.querySelectorAll("pre")].map(({ scrollTop, scrollLeft }) => ({ scrollTop, scrollLeft }));
  // What is being typed or chosen stays as it is, and keeps the focus.
  const form = document.activeElement.closest("form[role=search]");
  if (form?.parentElement === main) {
    const [before, after] = aroundForm(fresh);
    for (const node of aroundForm(main).flat()) node.remove();
    form.before(...before);
    form.after(...after);
    main.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
    return;
  }
  main.replaceWith(fresh);
  fresh.querySelectorAll("pre").forEach((pre, i) => Object.assign(pre, scrolled[i]));
  for (const { id, checked, open } of kept) Object.assign(document.getElementById(id) ?? {}, { checked, open });
  focusable()[focused]?.focus({ preventScroll: true });
}

async function keepFresh() {
  let shown = find("main").outerHTML;
  while (find("main[data-live]")) {
    await new Promise((wake) => setTimeout(wake, 2000));
    const busy = () => document.hidden || String(getSelection()) || document.activeElement.matches(".heading [type=search]");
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
