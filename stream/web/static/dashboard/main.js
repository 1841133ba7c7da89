// The dashboard: which page is shown, who may do what, and the sound that this tab is sending.

import { Server, givenToken, meetingPath } from "../server.js";
import { h } from "../view/dom.js";
import { Capture, openSound, release } from "./capture.js";
import { MeetingPage, uploadId } from "./meeting-page.js";
import { ask, dismiss, field, warn } from "./notices.js";
import { Sidebar, pageOf } from "./sidebar.js";
import { startPage } from "./start-page.js";

const REFRESH_MS = 3000;
const PAGE_SIZE = 100;

class App {
  server = new Server(givenToken ?? sessionStorage.getItem("token"));
  /** False for a viewer, whose key reads one meeting. */
  operator = false;
  onAir = null;
  capture = null;
  #main = document.querySelector("main");
  #page = null;
  #pages = 1; // of the list of meetings
  #visit = 0;
  #sidebar = new Sidebar({ onGo: (path) => this.go(path), onOlder: () => (this.#pages++, this.refresh()) });

  async start() {
    // The token leaves the address, where a shared screen or a copied link would give it away.
    history.replaceState(null, "", location.pathname);
    await this.#signIn();
    this.#main.before(this.#sidebar.element);
    this.#sidebar.element.hidden = !this.operator;
    addEventListener("popstate", () => this.#show());
    addEventListener("keydown", (event) => this.#page?.shortcut?.(event));
    addEventListener("beforeunload", (event) => this.capture && event.preventDefault());
    if (this.operator) this.#acceptDrops();
    setInterval(() => document.hidden || (this.#page?.awaited ? this.#show() : this.refresh()), REFRESH_MS);
    await this.#show();
  }

  async go(path) {
    if (path !== location.pathname) history.pushState(null, "", path);
    await this.#show();
    this.#main.focus();
  }

  /** Offer to send sound to a meeting that is under way, as after this tab was reloaded. */
  join(info) {
    this.#open(startPage(this, info));
    this.#main.focus();
  }

  async refresh() {
    if (this.operator) {
      try {
        const [listed, air, { notice }] = await Promise.all([
          this.#meetings(),
          this.server.call("GET", "/v1/on-air"),
          this.server.call("GET", "/healthz").catch(({ message }) => ({ notice: message })),
        ]);
        this.onAir = air.meeting;
        this.#sidebar.draw({ ...listed, onAir: this.onAir, notice });
      } catch (error) {
        this.#sidebar.notice = error.message;
      }
    }
    this.#page?.draw?.();
  }

  async allowMicrophone() {
    release(await openSound({ withTab: false }));
  }

  /** The sound is asked for first, so that a refusal leaves no empty meeting behind. */
  async record(wanted, { joined, title, speakers, name }) {
    dismiss();
    const sound = await openSound(wanted);
    const today = new Date().toLocaleDateString(undefined, { weekday: "long" });
    try {
      const fresh = { title: title || `${today} meeting`, options: { speakers } };
      const { id } = joined ?? (await this.server.call("POST", "/v1/meetings", fresh));
      this.capture = new Capture(id, sound, () => {
        this.capture = null;
        this.#page?.draw?.();
      });
      await this.capture.start(this.server, name, warn);
      await this.go(pageOf(id));
    } catch (error) {
      release(sound);
      await this.capture?.stop();
      throw error;
    }
  }

  /** Each file becomes a meeting. */
  async upload(files) {
    dismiss();
    for (const file of files) {
      const id = uploadId();
      const busy = document.body.appendChild(h("p.busy", { role: "status" }, `Sending ${file.name}…`));
      const path = meetingPath(id, `/upload?${new URLSearchParams({ filename: file.name })}`);
      const sent = this.server.call("POST", path, file).finally(() => busy.remove());
      await sent.then(
        () => this.go(pageOf(id)),
        ({ message }) => warn(message),
      );
    }
  }

  async #meetings() {
    const meetings = [];
    for (let page = 1; page <= this.#pages; page++) {
      const before = meetings.length ? `&before=${meetings.at(-1).created}` : "";
      meetings.push(...(await this.server.call("GET", `/v1/meetings?limit=${PAGE_SIZE}${before}`)).meetings);
    }
    return { meetings, more: meetings.length === this.#pages * PAGE_SIZE };
  }

  async #signIn() {
    for (;;) {
      const refusal = await this.server.call("GET", "/v1/meetings?limit=1").then(
        () => null,
        (error) => error,
      );
      this.operator = !refusal;
      if (this.operator || (refusal.status === 403 && location.pathname !== "/")) break;
      if (![401, 403].includes(refusal.status)) throw refusal;
      const token = h("input", {
        type: "password",
        required: true,
        pattern: "\\s*[!-~]+\\s*",
        autocomplete: "current-password",
      });
      const hint = this.server.token ? "That token was not accepted." : "The one that this server was started with.";
      await ask({ title: "Sign in to Tenor", body: field("Token", token, hint), confirm: "Sign in", cancel: null });
      this.server.token = token.value.trim();
    }
    if (this.server.token) sessionStorage.setItem("token", this.server.token);
  }

  #acceptDrops() {
    const dragging = (on) => (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", on);
      if (event.type === "drop") this.upload([...event.dataTransfer.files]);
    };
    addEventListener("dragover", dragging(true));
    addEventListener("dragleave", dragging(false));
    addEventListener("drop", dragging(false));
  }

  async #show() {
    const visit = ++this.#visit;
    const id = decodeURIComponent(location.pathname.split("/")[2] ?? "");
    const found = id && (await this.server.call("GET", meetingPath(id)).catch((error) => error));
    if (visit !== this.#visit) return;
    document.title = "Tenor";
    if (!id) this.#open(this.operator ? startPage(this) : absence("This link’s meeting has been deleted."));
    else if (!(found instanceof Error)) this.#open(new MeetingPage(this, found));
    else {
      const missing = `There is no meeting “${id}”. If it starts, it will appear here.`;
      this.#open({ ...absence(found.status === 404 ? missing : found.message), awaited: true });
    }
    await this.refresh();
  }

  #open(page) {
    this.#page?.close?.();
    this.#page = page;
    this.#main.replaceChildren(page.element);
  }
}

const absence = (message) => ({ element: h("p.empty", {}, message) });

// Whatever a click or a drop sets off, its failure reaches the user as the server or the browser worded it.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  warn(event.reason.message);
});
new App().start();
