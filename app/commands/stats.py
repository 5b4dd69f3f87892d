"""`lookwho stats`: the figures of each recording and of the study, as tables, CSV files and a picture."""

import argparse
from collections.abc import Iterator, Mapping

from lookwho.core.formats.paths import user_path
from lookwho.core.formats.text import replacing
from lookwho.outputs.exports import Cell, csv_text
from lookwho.outputs.statistics import Conversation, Talk, conversation_of, figures_of, study_of
from lookwho.outputs.tables import table
from lookwho.outputs.terminal import printable
from lookwho.scoring.runs import runs_in
from lookwho.words.stored import transcript_of

STATS, FOLLOWS, FIGURE = "stats.csv", "follows.csv", "stats.png"
STUDY = ""  # in place of a recording's name
EVERYONE = "everyone "  # the space keeps it apart from someone of that name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=user_path, metavar="RESULTS", help="one recording's results, or a folder of them")
    add("--out", type=user_path, metavar="DIR", help=f"also write {STATS}, {FOLLOWS} and {FIGURE} there")


def run(args: argparse.Namespace) -> None:
    runs = runs_in(args.results)
    parts = {name: conversation_of(each.turns(), transcript_of(each)) for name, each in runs.items()}
    if len(parts) > 1:
        parts[STUDY] = study_of(parts)
    titles = {name: name or f"All {len(runs)} recordings" for name in parts}
    print("\n\n".join(_tables(titles[name], conversation) for name, conversation in parts.items()))
    if not args.out:
        return
    from lookwho.outputs.plots import conversation_figure

    columns = ["recording", "person", *Talk().figures(0)]
    files = {
        STATS: csv_text(columns, _figure_rows(parts)),
        FOLLOWS: csv_text(["recording", "person", "follows", "count"], _follow_rows(parts)),
    }
    for name, text in files.items():
        with replacing(args.out / name) as partial:
            partial.write_bytes(text.encode(errors="replace"))
    whole = list(parts)[-1]
    conversation_figure(args.out / FIGURE, parts[whole], titles[whole])
    print(f"\nWrote {STATS}, {FOLLOWS} and {FIGURE} in {printable(str(args.out))}")


def _tables(title: str, conversation: Conversation) -> str:
    if not conversation:
        return f"{printable(title)}: nobody spoke"
    people, everyone = figures_of(conversation)
    lines = [table(printable(title), people | {EVERYONE: everyone})]
    for person, talk in conversation.items():
        if others := ", ".join(f"{other} ({count})" for other, count in talk.follows.most_common()):
            lines.append(printable(f"  {person} follows {others}"))
    return "\n".join(lines)


def _figure_rows(parts: Mapping[str, Conversation]) -> Iterator[list[Cell]]:
    for name, conversation in parts.items():
        people, everyone = figures_of(conversation)
        for person, figures in [*people.items(), ("", everyone)]:
            yield [name, person, *figures.values()]


def _follow_rows(parts: Mapping[str, Conversation]) -> Iterator[list[Cell]]:
    for name, conversation in parts.items():
        for person, talk in conversation.items():
            for other, count in talk.follows.most_common():
                yield [name, person, other, count]
