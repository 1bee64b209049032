"""The format of every column of a table, from how it is stored and the tally of its text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from riata.reading.source import Reading, Source
from riata.reading.types import dates
from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.inferring.decimal_marks import DecimalMarks
from riata.reading.types.inferring.findings import Findings
from riata.reading.types.inferring.inference import Inference
from riata.reading.types.inferring.tally import Tallier, Tally
from riata.wording import shown


def decide_formats(
    sources: Sequence[Source],
    names: Sequence[str],
    total: Tally,
    tallier: Tallier,
    trained: Mapping[str, ColumnFormat],
    reading: Reading,
) -> tuple[dict[str, ColumnFormat], list[str]]:
    """Each column's format, and the notes. An error names all that stands in the way."""
    first, findings = sources[0], Findings()
    labels, na = tallier.labels, "\n".join(tallier.na)
    texts = {name: total.seen(name) for name in names if name in total.spellings}
    parsed = [name for name in names if name not in texts and name not in labels]
    marks = DecimalMarks.of(reading, sources, texts, parsed)
    comma_is_noted = bool(first.separator) and first.decimal == ","
    inference = Inference(reading, marks, findings, comma_is_noted, tallier.patterns)

    @cache
    def plain(kind: str) -> ColumnFormat:
        if kind == "number" and first.separator:
            return ColumnFormat(kind, first.decimal or ".", separator=first.separator, na=na)
        return ColumnFormat(kind, na=na)

    formats = {}
    for name in names:
        kinds, learned = total.stored[name] - {"empty"}, trained.get(name)
        if "nested" in kinds:
            form = plain("text")
            findings.problems.append(
                f"{first.name}: column {shown(name)} holds lists or other objects, not numbers, "
                "dates or text. Leave it out with --drop."
            )
        elif name in labels or ("text" in kinds and not learned):
            form = learned or plain("text")
        elif name in texts or "written" in kinds:
            form = inference.format(name, total.seen(name), learned)
        else:
            form = learned or plain(kinds.pop() if kinds else "number")
            if form.kind == "date" and not learned:
                form = replace(form, zone=total.zones.get(name, dates.LOCAL))
        if name in total.with_serials and form.kind == "number":
            hint = "Read as numbers, which could be a spreadsheet's dates (put date in the name)"
            findings.note(hint, name)
        # Where empty cells mark what is missing, or the levels are declared, NA is one of them.
        beside_blanks = name in total.with_na and name in total.with_blanks
        if form.kind == "text" and not learned and (beside_blanks or "text" in kinds):
            form = replace(form, na_is_label="NA" not in reading.na)
            if beside_blanks and form.na_is_label:
                findings.note("Read 'NA' as a label, since other cells are empty (--na)", name)
        formats[name] = form if form.na == na else replace(form, na=na)
    findings.problems += filter(None, [marks.disagreement(first.name)])
    if first.laid_out and first.header is None and reading.header is None:
        findings.question_first_row(first.chunks[0])
    return formats, findings.notes()
