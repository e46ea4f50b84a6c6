"""Printing a benchmark's table as the docs hold it."""


def table(headings, rows):
    print("", "| " + " | ".join(headings) + " |", "|---" * len(headings) + "|", sep="\n")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
