"""How many rare terms are heard with and without `--vocabulary`, and what it does to the other words.

A recording's terms are the words of its reference that Whisper's tokenizer has to spell in several pieces.
"""

from collections import Counter

from tokenizers import Tokenizer

from tenor.audio.whisper import locate
from tenor.stream import Analyzer, MeetingOptions

from . import command_line
from .recordings import normalise, sets, spoken, word_errors

TERMS = 20


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--set", default="interviews")
    parser.add_argument("--clips", type=int, help="by default, all")
    arguments = parser.parse_args()
    clips = sets(arguments.data)[arguments.set][: arguments.clips]
    analyzer = Analyzer()
    tokenizer = Tokenizer.from_file(str(locate("base.en") / "tokenizer.json"))
    heard, found, total = {False: [], True: []}, Counter(), 0
    for clip in clips:
        said = Counter(normalise(clip.text).split())
        pieces = {word: len(tokenizer.encode(f" {word}", add_special_tokens=False)) for word in said}
        rare = [word for word in said if word.isalpha() and pieces[word] > 1]
        terms = sorted(rare, key=pieces.get, reverse=True)[:TERMS]
        total += sum(said[term] for term in terms)
        for given, texts in heard.items():
            options = MeetingOptions(vocabulary=terms if given else [], diarize=False)
            texts.append(spoken(analyzer.meeting(options=options), clip.path))
            counts = Counter(normalise(texts[-1]).split())
            found[given] += sum(min(said[term], counts[term]) for term in terms)
            found[given, "false"] += sum(max(0, counts[term] - said[term]) for term in terms)
    print("| vocabulary | terms heard | heard but not said | word errors, % |\n|---|---|---|---|")
    for given, texts in heard.items():
        print(
            f"| {'given' if given else 'none'} | {found[given]} of {total} | {found[given, 'false']}",
            f"| {word_errors(clips, texts)} |",
        )


if __name__ == "__main__":
    main()
