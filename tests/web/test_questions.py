from playwright.sync_api import expect
from web.material import meeting

from tenor.stream.web.report import render


def test_a_reply_that_was_given_the_askers_voice_is_not_called_missing(page, tmp_path):
    rows = [("Ben", "Hello."), ("Ana", "When can we ship?", "clarification"), ("Ana", "On the twelfth.")]
    (tmp_path / "report.html").write_text(render(meeting(rows), title="Weekly"), "utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("tab", name="Questions 1").click()
    expect(page.get_by_role("tabpanel").locator("p")).to_have_text(
        ["Ana When can we ship?", "The next remarks are also listed as Ana's"]
    )
