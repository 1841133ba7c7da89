"""AMI and ICSI as dialogues, with their act tags folded into Tenor's eight acts."""

import csv
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ..errors import ModelError
from ..labels import Act
from .dialogues import CERTAINNESS_CODES, ROLE_CODES, Dialogue, Line, Split, split_of
from .nxt import ID, POINTER, Layer, ids_in, line_of, mark_topics, root_of

DATA = Path(__file__).parent / "data"

# The first entry that has one of a line's tags gives its act.
_AMI_ACTS: dict[Act, str] = {
    "question": "el.inf el.sug el.ass el.und",
    "filler": "stl fra",
    "answer": "reply",
    "feedback": "bck und",
    "comment": "ass",
    "suggestion": "sug off",
    "social": "be.pos be.neg",
    "explanation": "inf",
}
_ICSI_ACTS: dict[Act, str] = {
    "question": "qy qw qr qrr qo",
    "social": "fa ft fw by j",
    "answer": "reply",
    "suggestion": "cs co cc",
    "comment": "ba fe nd ar arp aap",
    "feedback": "b bk aa bh",
    "explanation": "s qh",
    "filler": "fh fg h % %- %--",
}
# AMI calls a bare "Yeah." an assessment where ICSI calls it acceptance. Both are feedback here.
_ASSENT = re.compile(r"(\W*\b(yeah|yes|yep|okay|right|alright|sure|mm|hmm|uh|huh|oh)\b)+\W*", re.IGNORECASE)


def read_corpora(ami: Path, icsi: Path, splits: Collection[Split]) -> list[Dialogue]:
    """Every meeting of these splits that has dialogue acts, with the project's role labels."""
    dialogues = [
        Dialogue(m, "ami", split_of(m), _ami(ami, m)) for m in _meetings(ami / "dialogueActs", splits)
    ]
    dialogues += [
        Dialogue(m, "icsi", split_of(m), _icsi(icsi, m)) for m in _meetings(icsi / "DialogueActs", splits)
    ]
    add_roles(dialogues)
    return dialogues


def add_roles(dialogues: list[Dialogue]) -> None:
    """Put the labels of `data/roles*.tsv` on the acts that they name."""
    lines = {line.id: line for dialogue in dialogues for line in dialogue.lines}
    for path in sorted(DATA.glob("roles*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for record in csv.DictReader(file, delimiter="\t"):
                if line := lines.get(record["act_id"]):
                    line.role = ROLE_CODES[record["role"]]
                    line.certainness = CERTAINNESS_CODES[record["certainness"]]
                    line.reference = path.name == "roles.tsv"


def _meetings(folder: Path, splits: Collection[Split]) -> list[str]:
    names = {path.name.split(".")[0] for path in folder.glob("*.dialog*.xml")}
    if not names:
        raise ModelError(f"{folder} has no dialogue acts. Give the folder of the unpacked NXT annotations.")
    return sorted(name for name in names if split_of(name) in splits)


def _act(tags: Collection[str], table: dict[Act, str]) -> Act | None:
    return next((act for act, names in table.items() if any(name in tags for name in names.split())), None)


def _ami(root: Path, meeting: str) -> list[Line]:
    names = {e.get(ID): e.attrib["name"] for e in root_of(root / "ontologies/da-types.xml").iter("da-type")}
    words = Layer(root / "words", meeting)
    lines: dict[str, Line] = {}
    for path in sorted(root.glob(f"dialogueActs/{meeting}.*.dialog-act.xml")):
        for act in root_of(path):
            if line := line_of(act, path.name.split(".")[1], words):
                line.tags = tuple(names[ids_in(pointer)[0]] for pointer in act.iter(POINTER))
                lines[line.id] = line
    for kind, source, target in _ami_pairs(root / f"dialogueActs/{meeting}.adjacency-pairs.xml"):
        if source in lines and target in lines:
            asked = _act(lines[source].tags, _AMI_ACTS) == "question"
            lines[target].tags += ("reply",) * asked + {"apt_2": ("neg",), "apt_3": ("unc",)}.get(kind, ())
    for line in lines.values():
        line.act = _act(line.tags, _AMI_ACTS)
        if line.act == "comment" and _ASSENT.fullmatch(line.row.text):
            line.act = "feedback"
    ordered = sorted(lines.values(), key=lambda line: line.row.start)
    mark_topics(ordered, root / f"topics/{meeting}.topic.xml", words)
    return ordered


def _ami_pairs(path: Path) -> Iterator[tuple[str, str, str]]:
    for pair in root_of(path) if path.exists() else ():
        ends = {pointer.attrib["role"]: ids_in(pointer)[0] for pointer in pair.iter(POINTER)}
        yield ends.get("type", ""), ends.get("source", ""), ends.get("target", "")


def _icsi(root: Path, meeting: str) -> list[Line]:
    words = Layer(root / "Words", meeting)
    paired: list[tuple[Line, str]] = []
    for path in sorted(root.glob(f"DialogueActs/{meeting}.*.dialogue-acts.xml")):
        for act in root_of(path):
            if line := line_of(act, path.name.split(".")[1], words):
                # After a colon come the tags of quoted speech. "z" means that the act was not tagged.
                tags = re.split(r"[|^.]", act.get("type", "").split(":")[0])
                line.tags = tuple(tag for tag in tags if tag not in ("", "z"))
                paired.append((line, act.get("adjacency", "")))
    paired.sort(key=lambda pair: pair[0].row.start)
    asked: dict[str, bool] = {}
    for line, pairs in paired:  # "12b.13a" is the second part of pair 12 and the first of pair 13
        if any(asked.get(number) for number in re.findall(r"(\d+)b(?![-\d]*\+)", pairs)):
            line.tags += ("reply",)
        line.act = _act(line.tags, _ICSI_ACTS)
        asked |= dict.fromkeys(re.findall(r"(\d+)a", pairs), line.act == "question")
    lines = [line for line, _ in paired]
    topics = root / f"Contributions/TopicSegmentation/{meeting}.topic.xml"
    mark_topics(lines, topics, Layer(root / "Segments", meeting))
    return lines
