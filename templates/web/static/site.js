// Every page works without this. It adds live updates, search as you type, keys and the theme.
const $ = (selector) => document.querySelector(selector);
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
$("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
};

const here = new URL(location);
here.searchParams.delete("said");
history.replaceState(null, "", here);

const live = $("#live");
let shown = live.innerHTML, pending, source;
const isTouched = (field) =>
  field.type === "checkbox" ? field.checked : field.options ? [...field.options].some((o, at) => at && o.selected !== o.defaultSelected) : field.value !== field.defaultValue;

async function refresh(asked) {
  pending?.abort();
  pending = new AbortController();
  try {
    const reply = await fetch(location.href, { signal: pending.signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector(reply.ok ? "#live" : "main");
    const touched = asked !== true && [...live.querySelectorAll("input, select, textarea")].some(isTouched);
    if (touched || !fresh || fresh.innerHTML === shown) return;
    const focused = live.contains(document.activeElement) && document.activeElement.getAttribute("href");
    shown = fresh.innerHTML;
    live.replaceChildren(...fresh.childNodes);
    if (focused) [...live.querySelectorAll("a")].find((a) => a.getAttribute("href") === focused)?.focus();
  } catch {
    // A newer request replaced this one, or the server is away. The next event tries again.
  }
}

// A browser keeps few connections to a host, so a page that is not seen gives its own up.
function listen() {
  source?.close();
  if (document.hidden || !shown.trim()) return;
  source = new EventSource("/events");
  source.onmessage = refresh;
}
document.addEventListener("visibilitychange", listen);
listen();

const search = $("#search");
let typing;
search?.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const filled = [...new FormData(search)].filter(([, value]) => value);
    history.replaceState(null, "", `/search?${new URLSearchParams(filled)}`);
    refresh(true);
  }, 80);
});

const editor = $("textarea[name=text]");
const unsaved = (event) => (isTouched(editor) || $(".warn")) && event.preventDefault();
if (editor) {
  addEventListener("beforeunload", unsaved);
  editor.form.addEventListener("submit", () => removeEventListener("beforeunload", unsaved));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") return target.blur();
  const writing = target.matches("textarea, select, input:not([type=checkbox])");
  if (writing && !(key === "ArrowDown" && target.type === "search")) return;
  const titles = [...document.querySelectorAll(".list a.title")];
  const arrows = writing || titles.includes(target) ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = { j: 1, k: -1, ...arrows }[key];
  const box = key === "/" && $("input[type=search]");
  const link = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (step) (titles[titles.indexOf(target) + step] ?? (step < 0 ? $("input[type=search]") : null))?.focus();
  else if (key === "x") target.closest("li")?.querySelector("[type=checkbox]")?.click();
  else if (box) box.focus();
  else if (link) link.click();
  else return;
  event.preventDefault();
});
