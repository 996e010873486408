"""A timed run for CPython: tokens, fractions, classes and text formats."""
import configparser
import csv
import dataclasses
import fractions
import heapq
import html.parser
import io
import pprint
import tokenize

with open(configparser.__file__, encoding="utf-8") as file:
    source = file.read()
Row = dataclasses.make_dataclass("Row", ["text", "line"], order=True)
total = 0
for _ in range(3):
    rows = [Row(token.string, token.start[0]) for token in tokenize.generate_tokens(io.StringIO(source).readline)]
    total += len(pprint.pformat([dataclasses.asdict(row) for row in heapq.nsmallest(800, rows)]))
    table = io.StringIO()
    csv.writer(table).writerows((row.text, row.line) for row in sorted(rows))
    total += sum(int(line) for _, line in csv.reader(io.StringIO(table.getvalue())))
    html.parser.HTMLParser().feed("".join(f'<a href="{row.line}">{html.escape(row.text)}</a>' for row in rows[:3000]))
    total += sum(fractions.Fraction(row.line, len(row.text) + 1) for row in rows).denominator % 1000
print(total)
