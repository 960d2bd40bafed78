"""DCGM's binary interface, as tests/e2e/data records it."""

from harness import ROOT


def records(kind):
    """The words of each record of that kind, after the first."""
    text = (ROOT / "tests/e2e/data/dcgm-4.6.0-abi.txt").read_text().replace("\n    ", " ")
    return [line.split()[1:] for line in text.splitlines() if line.startswith(kind + " ")]


def words(kind):
    return [word for record in records(kind) for word in record]


def pairs(kind):
    return dict(word.split("=") for word in words(kind))
