"""A meeting as one HTML file that needs no server and no network."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Mapping
from string import Template
from typing import Any

from ..events import Event, Utterance
from ..transcript import Transcript
from . import STATIC

VIEW = STATIC / "view"

PAGE = Template("""\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="$policy">
<title>$title</title>
<link rel="icon" href="$icon">
<style>$style</style>
<script type="importmap">$modules</script>
<script type="module">$start</script>
</head>
<body>
<main id="report"><noscript>This report draws itself with JavaScript. Open it in a browser.</noscript></main>
<script type="application/json" id="meeting">$meeting</script>
</body>
</html>
""")

START = 'import "view/report.js";'


def render(
    events: Iterable[Event],
    *,
    title: str,
    names: Mapping[str, str] = {},
    recording: str | None = None,
) -> str:
    """The report's HTML.

    `names` maps speakers to display names. `recording` is the recording's URL relative to the report,
    percent-encoded; with it, a click on a remark plays it.
    """
    transcript = Transcript(events)
    ending = [transcript.summary] if transcript.summary else []
    meeting = {
        "title": title,
        "names": dict(names),
        "recording": recording,
        "events": [
            *map(_drawn, transcript.utterances),
            *(event.model_dump() for event in [*transcript.topics, *transcript.gaps, *ending]),
        ],
    }
    modules = _import_map()
    return PAGE.substitute(
        policy=f"default-src 'none'; script-src data: {_digest(modules)} {_digest(START)}; "
        "style-src 'unsafe-inline'; img-src data:; media-src 'self' file:",
        title=html.escape(title),
        icon=_data_url("image/svg+xml", (STATIC / "icon.svg").read_text("utf-8")),
        style="".join((VIEW / name).read_text("utf-8") for name in ("theme.css", "view.css")),
        modules=modules,
        start=START,
        # With no "<" in it, nothing that was said can close the script element.
        meeting=json.dumps(meeting, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    )


def _drawn(utterance: Utterance) -> dict[str, Any]:
    """The fields that the page draws. Word times, scores and most measures are nine tenths of an event."""
    label = {"label", "p", "voice"}
    sound = {"start", "end", "f0_mean_hz", "rms_mean"}
    fields: dict[str, Any] = {
        **dict.fromkeys(("type", "index", "speaker", "start", "end", "timed", "text"), True),
        **dict.fromkeys(("role", "act", "certainness"), label),
        "labels": {"__all__": label},
        "prosody": {"f0_mean_hz": True, "words_per_s": True, "breath_groups": {"__all__": sound}},
    }
    return utterance.model_dump(include=fields)


def _import_map() -> str:
    """The dashboard's own drawing modules. A `data:` module has no folder, so its imports become names."""
    sources = {f"view/{path.name}": path.read_text("utf-8") for path in sorted(VIEW.glob("*.js"))}
    imports = {
        name: _data_url("text/javascript", source.replace('from "./', 'from "view/'))
        for name, source in sources.items()
    }
    return json.dumps({"imports": imports})


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
