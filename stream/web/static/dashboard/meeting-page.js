// One meeting in the dashboard: the shared view, fed from the server, and what can be done with the meeting.

import { meetingPath } from "../server.js";
import { h, sync } from "../view/dom.js";
import { MeetingView } from "../view/view.js";
import { ask, field } from "./notices.js";

const EXPORTS = [
  ["html", "Report", "one HTML file"],
  ["vtt", "WebVTT", "captions with voices"],
  ["srt", "SRT", "captions"],
  ["csv", "CSV", "for a spreadsheet"],
  ["TextGrid", "TextGrid", "for Praat"],
  ["jsonl", "JSON Lines", "every event"],
];
const METER_DB = 60;
const DRAWN = "utterance,revision,topic,gap,summary,caption"; // not turns, which are large

export const titleOf = ({ title, id }) => title || id;

// The id marks a meeting as made from a file, so that every tab and viewer can tell that it is not live.
export const uploadId = () =>
  `upload-${[...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
export const isLive = ({ id, finished }) => !finished && !/^upload-[0-9a-f]{12}$/.test(id);

export class MeetingPage {
  #app;
  #info;
  #view;
  #heading = h("h1");
  #status = h("span.status", { role: "status" });
  #controls = h("div.actions");
  #join = h("button", { onclick: () => this.#app.join(this.#info) }, "Add sound from this browser…");
  #connected = true;
  #unsubscribe;

  constructor(app, info) {
    this.#app = app;
    this.#info = info;
    this.#view = new MeetingView({
      heading: h("div.heading", {}, this.#heading, this.#status),
      actions: [this.#controls, this.#exportMenu(), app.operator && this.#moreMenu()],
      live: isLive(info),
      onRename: app.operator && ((names) => this.#change({ names })),
    });
    this.#view.names = info.names;
    this.element = this.#view.element;
    let seq = null;
    this.#unsubscribe = app.server.subscribe(this.#path("/events"), {
      // A meeting that was deleted while the connection was down would be asked for for ever.
      query: async () => {
        await app.server.call("GET", this.#path()).catch(({ status }) => status === 404 && app.go("/"));
        return { after: seq, type: DRAWN };
      },
      onMessage: (message, stop) => {
        seq = message.seq ?? seq;
        this.#receive(message, stop);
      },
      onConnected: (connected) => {
        this.#connected = connected;
        this.draw();
      },
    });
    this.draw();
  }

  shortcut(event) {
    this.#view.shortcut(event);
  }

  close() {
    this.#unsubscribe();
  }

  draw() {
    const { id, finished } = this.#info;
    const { operator, onAir, capture } = this.#app;
    const live = isLive(this.#info);
    this.#heading.textContent = titleOf(this.#info);
    document.title = `${titleOf(this.#info)} · Tenor`;
    const status = !this.#connected ? "Reconnecting…" : finished ? "" : live ? "Live" : "Analysing…";
    if (status !== this.#status.textContent) this.#status.textContent = this.#status.dataset.status = status;

    const recording = capture?.meeting === id;
    const controls = [recording && "mute", (live || onAir === id) && "air", !finished && "end"];
    const makers = {
      mute: () => this.#muteButton(capture),
      air: () => this.#airButton(),
      end: () => this.#endButton(),
    };
    sync(this.#controls, operator ? controls.filter(Boolean) : [], (control) => makers[control]());
    this.#join.hidden = !live || Boolean(capture);
    const air = this.#controls.querySelector(".air");
    if (air) air.textContent = onAir === id ? "Take off air" : "Put on air";
  }

  #path(rest) {
    return meetingPath(this.#info.id, rest);
  }

  #receive(message, stop) {
    if (message.type === "names") this.#view.names = message.names;
    else if (message.type === "deleted") this.#app.go("/");
    else this.#view.add(message);
    if (message.type !== "summary") return;
    stop();
    this.#info.finished = true;
    this.#app.refresh();
  }

  async #change(change) {
    const { title, names } = await this.#app.server.call("PATCH", this.#path(), change);
    this.#info.title = title;
    this.#view.names = names;
    await this.#app.refresh();
  }

  #muteButton(capture) {
    const [meter, label] = [h("span.meter"), h("span", {}, capture.muted ? "Unmute" : "Mute")];
    const onclick = () => {
      capture.muted = !capture.muted;
      label.textContent = capture.muted ? "Unmute" : "Mute";
    };
    const timer = setInterval(() => {
      meter.style.setProperty("--level", Math.max(0, 1 + (20 * Math.log10(capture.level)) / METER_DB) || 0);
      if (!meter.isConnected) clearInterval(timer);
    }, 100);
    return h("button.button", { onclick }, meter, label);
  }

  #airButton() {
    const { id } = this.#info;
    return h("button.button.air", {
      title: "Show this meeting's captions at the on-air overlay's address",
      onclick: async () => {
        await this.#app.server.call("PUT", "/v1/on-air", { meeting: this.#app.onAir === id ? null : id });
        await this.#app.refresh();
      },
    });
  }

  #endButton() {
    const onclick = async () => {
      const { capture, server } = this.#app;
      const body = h("p", {}, "What was said so far is kept. No more sound can be added to it.");
      if (!(await ask({ title: "End this meeting?", body, confirm: "End meeting" }))) return;
      if (capture?.meeting === this.#info.id) await capture.stop();
      await server.call("POST", this.#path("/finish"));
    };
    return h("button.button.primary", { onclick }, "End meeting");
  }

  #exportMenu() {
    const item = ([format, name, about]) =>
      h("button", { onclick: () => this.#download(format) }, name, h("small", {}, about));
    return menu("Export", EXPORTS.map(item));
  }

  // Not a link: that would need the token, and browsers note a download's address in the file's metadata.
  async #download(format) {
    const response = await this.#app.server.request("GET", this.#path(`/export?format=${format}`));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${titleOf(this.#info)}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  #moreMenu() {
    return menu("More", [
      this.#join,
      h("button", { onclick: () => this.#showLinks() }, "Overlay and viewer links…"),
      h("button", { onclick: () => this.#rename() }, "Change the title…"),
      h("button.danger", { onclick: () => this.#delete() }, "Delete…"),
    ]);
  }

  async #showLinks() {
    const { server } = this.#app;
    const [links, air] = await Promise.all([
      server.call("GET", this.#path("/links")),
      server.call("GET", "/v1/on-air"),
    ]);
    const address = (path) =>
      h("input", {
        readonly: true,
        value: new URL(path, location.href).href,
        onfocus: ({ target }) => target.select(),
      });
    const body = [
      field(
        "On-air overlay",
        address(air.overlay),
        "Add it to OBS once, as a browser source. It follows whichever meeting is on air.",
      ),
      field("This meeting’s overlay", address(links.overlay)),
      field(
        "Viewer",
        address(links.dashboard),
        "On a server with a token, these links can only read, and only their own meeting.",
      ),
    ];
    await ask({ title: "Links", body, cancel: "Close" });
  }

  async #rename() {
    const title = h("input", { value: titleOf(this.#info), maxlength: 200, required: true });
    if (await ask({ title: "Change the title", body: field("Title", title), confirm: "Save" })) {
      await this.#change({ title: title.value.trim() });
    }
  }

  async #delete() {
    const { capture, server } = this.#app;
    const body = h(
      "p",
      {},
      `“${titleOf(this.#info)}” will be removed for good, with its transcript, labels and voice prints.`,
    );
    if (!(await ask({ title: "Delete this meeting?", body, confirm: "Delete", danger: true }))) return;
    if (capture?.meeting === this.#info.id) await capture.stop();
    await server.call("DELETE", this.#path());
    await this.#app.go("/");
  }
}

function menu(label, items) {
  const id = `menu-${label}`;
  const list = h("div.menu", { id, popover: true, onclick: () => list.hidePopover() }, items);
  const onclick = ({ target }) => {
    const { bottom, right } = target.getBoundingClientRect();
    Object.assign(list.style, { top: `${bottom + 6}px`, left: `max(8px, ${right}px - 16rem)` });
  };
  return h("div", {}, h("button.button.opens", { popovertarget: id, onclick }, label), list);
}
