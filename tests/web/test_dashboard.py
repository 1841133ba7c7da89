"""The dashboard in Chromium, against the real server and models."""

import base64
import re
from unittest.mock import AsyncMock

from playwright.sync_api import expect
from server.running import running
from web.material import MARKUP, write_wav
from websockets.sync.client import connect

from tenor.stream.server.uploads import Uploads

TOKEN = "a-long-enough-token"
SECOND = re.compile("build|tests|Friday")  # any of them, since a busy machine's microphone stutters


def finals(page):
    return page.locator(".remark[data-index] .said")


def speaker_of(page, words):
    return page.locator(".remark[data-index]", has_text=words).first.locator(".who")


def only_meeting(server):
    [info] = server.http.get("/v1/meetings").json()["meetings"]
    return info


def end(page):
    page.get_by_role("button", name="End meeting").click()
    page.get_by_role("dialog").get_by_role("button", name="End meeting").click()
    expect(page.locator(".status")).to_be_empty()


def test_a_meeting_from_the_microphone_goes_on_through_a_restart_of_the_server(page, analyzer, tmp_path):
    with running(analyzer, tmp_path) as server:
        page.goto(server.url)
        page.get_by_label("Title").fill("Weekly")
        page.get_by_label("Input device").select_option(label="Fake Audio Input 1")
        page.get_by_role("button", name="Start listening").click()
        expect(page.locator(".status")).to_have_text("Live")
        expect(finals(page).first).to_be_visible()
    expect(page.locator(".status")).to_have_text("Reconnecting…")
    with running(analyzer, tmp_path, port=server.http.base_url.port) as server:
        expect(finals(page).filter(has_text=SECOND).first).to_be_visible()
        expect(page.locator("path.pitch")).to_have_attribute("d", re.compile("L"))
        page.get_by_role("button", name="Mute").click()
        expect(page.get_by_role("button", name="Unmute")).to_be_visible()
        end(page)
        info = only_meeting(server)
        assert (info["title"], info["finished"]) == ("Weekly", True)
        stored = server.events(info["id"], type="utterance")
        expect(finals(page)).to_have_text([event["text"] for event in stored])


def test_a_shared_tab_and_the_microphone_are_two_tracks(page, server, demo, tmp_path):
    write_wav(tmp_path / "call.wav", demo[-5 * 16_000 :])
    (tmp_path / "call.html").write_text("<title>Call</title><audio src=call.wav></audio>")
    call = page.context.new_page()
    call.goto((tmp_path / "call.html").as_uri())
    page.bring_to_front()
    page.goto(server.url)
    page.get_by_label("A call in another tab").check()
    page.get_by_label("Your name").fill("Ana")
    page.get_by_role("button", name="Start listening").click()
    expect(page.locator(".status")).to_have_text("Live")
    call.evaluate("document.querySelector('audio').play()")
    expect(speaker_of(page, SECOND)).to_have_text("Ana")
    expect(speaker_of(page, re.compile("designer|interview"))).to_contain_text("Speaker")
    call.close()
    expect(page.get_by_role("alert")).to_contain_text("The tab is no longer shared.")


def test_a_refused_microphone_leaves_no_meeting(page, server):
    page.context.clear_permissions()
    page.context.grant_permissions([])
    page.goto(server.url)
    page.get_by_role("button", name="Start listening").click()
    expect(page.get_by_role("alert")).to_contain_text("not allowed to capture sound")
    assert server.http.get("/v1/meetings").json()["meetings"] == []


def test_a_full_server_stops_the_recording_and_it_can_be_taken_up_again(page, analyzer, tmp_path):
    with running(analyzer, tmp_path, max_meetings=1) as server:
        with connect(f"{server.ws}/v1/listen?meeting=other&encoding=linear16&sample_rate=16000", proxy=None):
            page.goto(server.url)
            page.get_by_role("button", name="Start listening").click()
            expect(page.get_by_role("alert")).to_contain_text("Recording has stopped")
        server.http.delete("/v1/meetings/other").raise_for_status()
        page.get_by_role("button", name="More").click()
        page.get_by_role("button", name="Add sound").click()
        page.get_by_role("button", name="Start listening").click()
        expect(finals(page).first).to_be_visible()
        assert only_meeting(server)["next_seq"]


def test_a_dropped_file_is_analysed_and_a_bad_one_explained(page, server, opening):
    page.goto(server.url)
    page.locator("input[type=file]").set_input_files({"name": "a.mp3", "mimeType": "", "buffer": b"no sound"})
    expect(page.get_by_role("alert")).to_contain_text("a.mp3")
    transcript = b"start,end,speaker,text\n0,2,Ana,Shall we start?\n3,4,Ben,Yes please.\n"
    drag = """([name, content]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
        return data;
    }"""
    for name, content, words in [
        ("a b.csv", transcript, "Yes please."),
        ("c.wav", opening.read_bytes(), "build"),
    ]:
        data = page.evaluate_handle(drag, [name, base64.b64encode(content).decode()])
        page.dispatch_event("main", "drop", {"dataTransfer": data})
        expect(finals(page).filter(has_text=words)).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.get_by_role("navigation").get_by_role("listitem")).to_have_count(2)


def test_a_file_under_analysis_is_not_live_after_a_reload(page, server, opening, monkeypatch):
    monkeypatch.setattr(Uploads, "_analyse", AsyncMock())  # so that it never ends
    page.goto(server.url)
    page.locator("input[type=file]").set_input_files(opening)
    page.wait_for_url("**/meetings/*")
    page.reload()
    expect(page.locator(".heading .status")).to_have_text("Analysing…")
    expect(page.get_by_role("navigation").get_by_role("listitem")).to_contain_text("Analysing")


def test_rename_export_air_and_delete(page, server):
    server.say("m", "We should ship on Friday.", speaker="Speaker 1")
    page.goto(server.url)
    page.get_by_role("navigation").get_by_role("link", name="Live").click()
    name = page.get_by_label("Name of Speaker 1")
    name.fill(MARKUP)
    server.say("m", MARKUP, speaker="Speaker 2")
    expect(finals(page).last).to_have_text(MARKUP)
    page.keyboard.press("Enter")  # new speech has not disturbed the typing
    expect(page.locator(".remark .who")).to_have_text([MARKUP, "Speaker 2"])
    assert page.locator("main img").count() == 0

    page.get_by_label("Name of Speaker 2").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".people .talk b")).to_have_text(["100%"])  # one name is one person

    page.get_by_role("button", name="Put on air").click()
    expect(page.get_by_role("button", name="Take off air")).to_be_focused()
    assert server.http.get("/v1/on-air").json()["meeting"] == "m"

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert download.value.suggested_filename == "m.html"
    assert "We should ship on Friday." in download.value.path().read_text("utf-8")

    for choice, left in [("Cancel", 200), ("Delete", 404)]:
        page.get_by_role("button", name="More").click()
        page.get_by_role("button", name="Delete…").click()
        page.get_by_role("dialog").get_by_role("button", name=choice).click()
        expect(page.locator("h1")).to_have_text("m" if left == 200 else "New meeting")
        assert server.http.get("/v1/meetings/m").status_code == left


def test_the_transcript_follows_the_talk_until_the_reader_scrolls_back(page, server):
    page.goto(f"{server.url}/meetings/m")
    expect(page.locator(".empty")).to_contain_text("If it starts, it will appear here")
    for number in range(30):
        server.say("m", f"This is point {number}.")
    expect(page.locator(".transcript").get_by_text("This is point 29.")).to_be_in_viewport()
    page.locator(".transcript").evaluate("element => element.scrollTo(0, 0)")
    expect(page.get_by_role("button", name="Jump to latest")).to_be_visible()
    server.say("m", "This is the last point.")
    expect(finals(page)).to_have_count(31)
    expect(finals(page).first).to_be_in_viewport()
    page.get_by_role("button", name="Jump to latest").click()
    expect(finals(page).last).to_be_in_viewport()


def test_the_operator_signs_in_and_a_viewer_only_reads(page, analyzer, tmp_path):
    with running(analyzer, tmp_path, token=TOKEN) as server:
        server.say("m", "This is private.")
        page.goto(f"{server.url}/meetings/m")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        page.get_by_label("That token was not accepted").fill(TOKEN)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="More").click()
        page.get_by_role("button", name="viewer links").click()
        viewer = page.context.new_page()
        viewer.goto(page.get_by_label("Viewer").input_value())
        expect(finals(viewer)).to_have_text(["This is private."])
        assert viewer.url == f"{server.url}/meetings/m"
        viewer.reload()
        expect(viewer.locator(".actions").get_by_role("button")).to_have_text(["Export"])
        expect(viewer.get_by_role("navigation")).to_be_hidden()
        viewer.get_by_role("button", name="Export").click()
        with viewer.expect_download() as download:
            viewer.get_by_role("button", name="SRT").click()
        assert "This is private." in download.value.path().read_text("utf-8")
        assert "token" not in download.value.url  # which a browser may store with the file
        server.http.delete("/v1/meetings/m").raise_for_status()
        expect(viewer.locator("main")).to_contain_text("has been deleted")


def test_the_theme_follows_the_system_until_one_is_chosen(page, server):
    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_text("Light", exact=True).click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
