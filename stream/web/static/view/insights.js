// The side panel: who contributed what, then the chapters, the doubtful statements and the questions.

import { h, sync } from "./dom.js";
import * as passages from "./passages.js";
import { ROLES, clock, count, duration, percent } from "./wording.js";

const TABS = {
  Chapters: "Topics appear here as the talk moves on.",
  Doubts: "Remarks that sound unsure appear here, with what led up to them.",
  Questions: "Questions appear here, with their replies.",
};

export class Insights {
  #meeting;
  #onSelect;
  #onRename;
  #people = h("ul.people");
  #tabs = new Map();

  /** `onRename(names)` is null where names cannot be changed. */
  constructor(meeting, { tab, onSelect, onRename }) {
    this.#meeting = meeting;
    this.#onSelect = onSelect;
    this.#onRename = onRename;
    const titles = Object.keys(TABS);
    for (const [at, title] of titles.entries()) {
      const total = h("span.total");
      const list = h("ol.entries", { "data-empty": TABS[title] });
      const panel = h("div.panel", { role: "tabpanel", "aria-label": title }, list);
      const onkeydown = ({ key }) => {
        const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
        if (step && !meeting.unlabelled) this.#open(titles.at((at + step) % titles.length)).focus();
      };
      const button = h("button", { role: "tab", onclick: () => this.#open(title), onkeydown }, title, " ", total);
      this.#tabs.set(title, { button, total, panel, list });
    }
    this.#open(tab);
    const tabs = [...this.#tabs.values()];
    this.element = h(
      "aside.insights",
      { "aria-label": "Analysis" },
      h("section.speakers", {}, h("h2", {}, "Speakers"), this.#people),
      h(
        "div.tabs",
        { role: "tablist" },
        tabs.map(({ button }) => button),
      ),
      tabs.map(({ panel }) => panel),
      h("small.caveat", {}, "Words, voices and labels are estimates."),
    );
  }

  draw(people) {
    const { chapters } = this.#meeting;
    const [doubts, questions] = [passages.doubts(this.#meeting), passages.questions(this.#meeting)];
    this.#drawPeople(people, doubts);
    const outlines = chapters.map((chapter) => this.#outline(chapter, doubts, questions));
    this.#drawTab("Chapters", chapters.length, outlines, (chapter) =>
      this.#entry(
        chapter.index,
        h("span.time", {}, clock(chapter.start)),
        h(
          "div",
          {},
          h("strong", {}, chapter.title),
          chapter.facts.map((line) => h("small", {}, line)),
        ),
      ),
    );
    for (const [title, entries] of [
      ["Doubts", doubts],
      ["Questions", questions],
    ]) {
      this.#drawTab(title, entries.length, byChapter(entries, chapters), (item) => this.#quotation(item));
      this.#tabs.get(title).button.hidden = this.#meeting.unlabelled;
    }
    if (this.#meeting.unlabelled) this.#open("Chapters");
  }

  #open(chosen) {
    for (const [title, { button, panel }] of this.#tabs) {
      Object.assign(button, { ariaSelected: title === chosen, tabIndex: title === chosen ? 0 : -1 });
      panel.hidden = title !== chosen;
    }
    return this.#tabs.get(chosen).button;
  }

  #drawTab(title, number, items, draw) {
    const { total, list } = this.#tabs.get(title);
    total.textContent = number;
    sync(list, items, draw);
  }

  // A row is made once for each name, so that new speech does not disturb someone who is renaming it.
  #drawPeople(people, doubts) {
    const identities = people.map(({ name, speakers }) => ({ name, speakers }));
    sync(this.#people, identities, (person) =>
      h("li", {}, this.#name(person), h("span.talk"), h("div.profile", { role: "img" }), h("small")),
    );
    const all_s = people.reduce((sum, { talk_s }) => sum + talk_s, 0) || 1;
    const most_s = Math.max(...people.map(({ talk_s }) => talk_s)) || 1;
    people.forEach(({ name, talk_s, roles }, at) => {
      const [, talk, profile, words] = this.#people.children[at].children;
      const played = [...ROLES].filter(([role]) => roles[role]);
      const said = ([role, { name }]) => `${name} ${roles[role]}`;
      const unsure = doubts.filter((doubt) => doubt.name === name).length;
      talk.replaceChildren(`${duration(talk_s)} `, h("b", {}, percent(talk_s / all_s)));
      profile.style.width = percent(Math.max(0.03, talk_s / most_s));
      profile.title = played.map(said).join(", ");
      profile.replaceChildren(
        ...played.map(([role]) => h("span", { "data-role": role, style: { flexGrow: roles[role] } })),
      );
      const main = played.filter(([role]) => role !== "acceptance").sort(([a], [b]) => roles[b] - roles[a]);
      words.textContent = [...main.slice(0, 3).map(said), unsure && `Doubt ${unsure}`].filter(Boolean).join(" · ");
    });
  }

  #name({ name, speakers }) {
    if (!this.#onRename) return h("bdi.name", {}, name);
    const input = h("input.name", {
      value: name,
      maxlength: 80,
      "aria-label": `Name of ${name}`,
      onchange: ({ target }) => {
        this.#onRename(Object.fromEntries(speakers.map((speaker) => [speaker, target.value.trim()])));
        target.value ||= name;
      },
      onkeydown: ({ key, target }) => {
        if (key === "Escape") target.value = name;
        if (key === "Escape" || key === "Enter") target.blur();
      },
    });
    return h("label.rename", {}, input, h("small", { "aria-hidden": "true" }, "Rename"));
  }

  #outline(chapter, doubts, questions) {
    const { index, until, start, end, title } = chapter;
    const people = this.#meeting.people(this.#meeting.remarks.slice(index, until));
    const all_s = people.reduce((sum, { talk_s }) => sum + talk_s, 0) || 1;
    const voices = people.sort((a, b) => b.talk_s - a.talk_s).slice(0, 2);
    const counts = [
      [within(chapter, questions).length, "question"],
      [within(chapter, doubts).length, "doubt"],
    ];
    const facts = [
      [duration(end - start), ...counts.filter(([number]) => number).map((counted) => count(...counted))].join(" · "),
      voices.map(({ name, talk_s }) => `${name} (${percent(talk_s / all_s)})`).join(", "),
    ];
    return { index, start, title, facts };
  }

  #quotation({ title, before, after, note, ...passage }) {
    if (title != null) return h("li.heading", {}, title);
    const line = (spec, quote) => quote && h(spec, {}, h("bdi", {}, quote.name), " ", quote.text);
    const reply = note ? h("p.context", {}, h("em", {}, note)) : line("p.context", after);
    const lines = h("div", {}, line("p.context", before), line("p", passage), reply);
    return this.#entry(passage.index, h("span.time", {}, clock(passage.start)), lines);
  }

  #entry(index, ...children) {
    return h("li", {}, h("button.entry", { onclick: () => this.#onSelect(index, true) }, ...children));
  }
}

const within = ({ index, until }, found) => found.filter((passage) => passage.index >= index && passage.index < until);

/** The passages, with a heading before each chapter's. */
const byChapter = (found, chapters) =>
  chapters.flatMap((chapter) => {
    const own = within(chapter, found);
    return own.length && chapters.length > 1 ? [{ index: chapter.index, title: chapter.title }, ...own] : own;
  });
