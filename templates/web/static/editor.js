// The editor's draft, completions and preview. Without this it is a plain form.
const $ = (selector) => document.querySelector(selector);
const made = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const DRAFTS = `${document.documentElement.dataset.vault} draft `;
const drafts = (start) => Object.keys(localStorage).filter((key) => key.startsWith(DRAFTS + start)).sort();
const form = $("form.editor");

function listDrafts(place) {
  const links = drafts("").map((key) => {
    const [page, id] = key.slice(DRAFTS.length).split("#");
    const name = page.startsWith("/new") ? `A new note: ${JSON.parse(localStorage.getItem(key))[0]}` : decodeURIComponent(page.slice("/edit/".length));
    return made("p", {}, made("a", { href: `${page}#${id}` }, name));
  });
  if (links.length) place.append(made("div", { className: "state waiting" }, made("strong", {}, "Drafts that are not saved"), ...links));
}

// A draft has the text that it was edited from, so that a save can still be merged with later changes.
// Each tab keeps its own, and takes over the one that it opens with.
function keepDraft() {
  const title = new URLSearchParams(location.search).get("title");
  const page = `${location.pathname}${title ? `?${new URLSearchParams({ title })}` : ""}#`;
  const key = `${DRAFTS}${page}${Date.now()}`;
  const opened = drafts(page + location.hash.slice(1)).at(-1) ?? drafts(page).at(-1);
  const fields = [...form.querySelectorAll("[name=text], [name=base], [name=title], [name=type], [name=tags]")];
  const values = () => JSON.stringify(fields.map((field) => field.value));
  const clean = values();
  const draft = opened && localStorage.getItem(opened);
  let isKept = true, isDone = false;
  const dropOpened = () => localStorage.getItem(opened) === draft && localStorage.removeItem(opened);
  const forget = () => {
    isKept = isDone = true;
    localStorage.removeItem(key);
    dropOpened();
  };
  if (draft && draft !== clean) {
    JSON.parse(draft).forEach((value, at) => (fields[at].value = value));
    const discard = made("button", { type: "button", onclick: () => (forget(), location.reload()) }, "Discard it");
    form.prepend(made("p", { className: "notice waiting", role: "status" }, "This is your draft, which is not saved yet. ", discard));
  }
  const keep = () => {
    try {
      values() === clean ? localStorage.removeItem(key) : localStorage.setItem(key, values());
      dropOpened();
      isKept = true;
    } catch {
      isKept = false; // The browser's storage is full.
    }
  };
  form.addEventListener("input", () => ((isDone = false), keep()));
  // Another tab may have taken this one's draft over.
  addEventListener("pagehide", () => isDone || keep());
  addEventListener("beforeunload", (event) => isKept || event.preventDefault());
  return forget;
}

const post = (target, submitter) => fetch(target, { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });

function saveWithoutLeaving(forgetDraft) {
  const fail = (text) => $("#problem").replaceChildren(made("p", { className: "notice bad", role: "alert" }, text));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const reply = await post(form.getAttribute("action"), event.submitter);
      const text = await reply.text();
      const page = new DOMParser().parseFromString(text, "text/html");
      if (reply.redirected && new URL(reply.url).pathname.startsWith("/note/")) {
        forgetDraft();
        return location.assign(reply.url);
      }
      const problem = page.querySelector("#problem .notice, #said .bad");
      problem ? $("#problem").replaceChildren(problem) : fail(`Not saved: ${text.slice(0, 200)} Your draft is kept in this browser.`);
    } catch {
      fail("Not saved: the server is not answering. Your draft is kept in this browser; save again when it is back.");
    }
    $("#problem").scrollIntoView({ block: "nearest" });
  });
}

function preview(box) {
  const button = $("#previewing"), shown = $("#preview");
  button.onclick = async () => {
    const reply = shown.hidden && (await post("/preview").catch(() => null));
    if (reply?.ok) shown.innerHTML = await reply.text();
    box.hidden = button.ariaPressed = Boolean(reply?.ok);
    shown.hidden = !box.hidden;
  };
}

function complete(box) {
  const list = $("#choices");
  let typed, chosen = 0, asked = 0;
  const choose = (at) => {
    chosen = (at + list.children.length) % list.children.length;
    [...list.children].forEach((item, number) => (item.ariaSelected = number === chosen));
  };
  const close = () => {
    asked++;
    list.hidden = true;
  };
  const take = (name) => {
    const isClosed = typed.isLink && box.value.startsWith("]]", box.selectionStart);
    box.focus();
    box.setSelectionRange(box.selectionStart - typed.text.length, box.selectionStart + (isClosed ? 2 : 0));
    // Unlike setting the value, this can be undone with Ctrl+Z.
    document.execCommand("insertText", false, name + (typed.isLink ? "]]" : " "));
    close();
  };
  box.addEventListener("input", async () => {
    const before = box.value.slice(Math.max(box.selectionStart - 200, 0), box.selectionStart);
    const link = before.match(/\[\[([^\[\]|#\n]*)$/), tag = before.match(/(?:^|\s)#([\p{L}\p{N}_\/-]+)$/u);
    if (!link && !tag) return close();
    typed = { isLink: Boolean(link), text: (link ?? tag)[1] };
    const number = ++asked;
    const names = await fetch(`/complete?${new URLSearchParams({ [link ? "link" : "tag"]: typed.text })}`).then((reply) => reply.json()).catch(() => []);
    if (number !== asked) return;
    list.replaceChildren(...names.map((name) => made("li", { role: "option", onmousedown: (event) => (event.preventDefault(), take(name)) }, name)));
    // A tag that is typed in full must not take the Enter that follows it.
    list.hidden = !names.length || (!link && names.includes(typed.text));
    choose(0);
  });
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.ctrlKey || event.metaKey || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) choose(chosen + step);
    else if (event.key === "Enter" || event.key === "Tab") take(list.children[chosen].textContent);
    else if (event.key === "Escape") close();
    else return event.key.startsWith("Arrow") && close();
    event.preventDefault();
  });
  box.addEventListener("blur", close);
  box.addEventListener("click", close);
}

if ($("#drafts")) listDrafts($("#drafts"));
if (form) {
  saveWithoutLeaving(keepDraft());
  preview(form.elements.text);
  complete(form.elements.text);
}
