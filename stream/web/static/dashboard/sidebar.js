// The list of meetings, and the choice of light or dark.

import { h, sync } from "../view/dom.js";
import { duration } from "../view/wording.js";
import { isLive, titleOf } from "./meeting-page.js";

const THEMES = { Auto: "", Light: "light", Dark: "dark" };
const WHEN = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export const pageOf = (id) => `/meetings/${encodeURIComponent(id)}`;

export class Sidebar {
  #list = h("ul.meetings");
  #older;
  #notice = h("p.notice", { role: "status" });

  constructor({ onGo, onOlder }) {
    this.#older = h("button.link", { hidden: true, onclick: onOlder }, "Show older");
    const onclick = (event) => {
      const link = event.target.closest("a");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      onGo(link.pathname);
    };
    this.element = h(
      "nav",
      { "aria-label": "Meetings", hidden: true, onclick },
      h("p.brand", {}, h("img", { src: "/static/icon.svg", alt: "" }), "Tenor"),
      h("a.button", { href: "/" }, "New meeting"),
      h("div.history", {}, this.#list, this.#older),
      this.#notice,
      themePicker(),
    );
  }

  draw({ meetings, more, onAir, notice }) {
    sync(
      this.#list,
      meetings.map(({ id }) => id),
      (id) => h("li", {}, h("a", { href: pageOf(id) }, h("strong"), h("small"))),
    );
    meetings.forEach((info, at) => {
      const link = this.#list.children[at].firstChild;
      const open = isLive(info) ? "Live" : "Analysing";
      const state = info.id === onAir ? "On air" : info.finished ? duration(info.duration_s) : open;
      link.firstChild.textContent = link.title = titleOf(info);
      link.lastChild.textContent = `${WHEN.format(info.created * 1000)} · ${state}`;
      link.classList.toggle("live", isLive(info));
      link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
    });
    this.#older.hidden = !more;
    this.notice = notice ?? "";
  }

  set notice(text) {
    if (this.#notice.textContent !== text) this.#notice.textContent = text;
  }
}

function themePicker() {
  const apply = (scheme) => (document.documentElement.style.colorScheme = scheme);
  const saved = apply(localStorage.getItem("theme") ?? "");
  const choices = Object.entries(THEMES).map(([name, scheme]) => {
    const onchange = () => localStorage.setItem("theme", apply(scheme));
    return h(
      "label",
      {},
      h("input.visually-hidden", { type: "radio", name: "theme", checked: scheme === saved, onchange }),
      name,
    );
  });
  return h("div.themes", { role: "radiogroup", "aria-label": "Theme" }, choices);
}
