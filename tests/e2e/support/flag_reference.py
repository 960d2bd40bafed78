"""The manual's tables of commands and flags, made from each program's --help."""

import re
import subprocess
from collections import defaultdict

from harness import BUILD, ROOT, run

PROGRAMS = ["warpgauge", "dcgmi", "nv-hostengine", "warpgauge-install-cupti"]
IGNORED_ROW = re.compile(
    r'\{"([-\w]+)",\s*(?:NULL|"(\w+)"),\s*"(\w+)",\s*FLAG_\w+,\s*(?:"([^"]*)"|(\w+)),')


def read_help(command):
    """The records of the parser that also makes the man pages: a kind, and its fields."""
    program, *words = command.split()
    text = subprocess.check_output([BUILD / program, *words, "--help"], text=True)
    records = subprocess.check_output(
        ["awk", "-v", f"command={command}", "-f", ROOT / "deploy/manuals/read_help.awk"],
        input=text, text=True)
    return [(kind, fields) for kind, _, *fields in
            (line.split("\t") for line in records.splitlines())]


def prose(text):
    """Flags and variables become code, so that Markdown leaves them as they are."""
    word = r"`[^`]*`|(?<![\w-])(--?[a-z][-\w]*|\$\w+)|([<*|])"
    return re.sub(word, lambda found: f"`{found[1]}`" if found[1] else
                  f"\\{found[2]}" if found[2] else found[0], text)


def code(text):
    return "`" + text.replace("|", "\\|") + "`" if text else ""


def flag_cell(names, placeholder=""):
    *others, last = names.split()
    return ", ".join(map(code, [*others, f"{last} {placeholder}".strip()]))


def table(titles, rows):
    """A column with nothing in it is left out."""
    kept = [i for i in range(len(titles)) if any(row[i] for row in rows)]
    titles, *rows = ("| " + " | ".join(row[i] for i in kept) + " |\n" for row in [titles, *rows])
    return titles + "|---" * len(kept) + "|\n" + "".join(rows)


def number_range(flag):
    """--help gives no ranges, but the error for a value that is no number does."""
    error = run("serve", f"{flag}=x", "--help").stderr
    found = re.search(r"(?:from|at least) (\S+?)(?: to|, at most) (\S+),", error)
    return f" From {found[1]} to {found[2]}." if found else ""


def serve_flags(own):
    """warpgauge's own flags are told from dcgm-exporter's by their variables."""
    rows = []
    for kind, fields in read_help("warpgauge serve"):
        if kind == "flag":
            names, meaning, placeholder, variable = fields
            if variable and variable.startswith("WARPGAUGE_") == own:
                rows.append([flag_cell(names, placeholder), code(variable),
                             prose(meaning) + number_range(names.split()[-1])])
    return table(["Flag", "Variable", "Meaning"], rows)


def ignored_flags():
    """These are kept out of --help, so they come from their table in the source."""
    [source] = (text for path in (ROOT / "src").rglob("*.c")
                if "struct ignored_flag table[]" in (text := path.read_text()))
    texts = dict(re.findall(r'char (\w+)\[\] = "([^"]*)"', source))
    rows = [[flag_cell(f"-{short} --{name}" if short else f"--{name}"), code(variable),
             prose(effect or texts[shared])]
            for name, short, variable, effect, shared in IGNORED_ROW.findall(source)]
    return table(["Flag", "Variable", "What the warning says"], rows)


def command_section(command):
    """The section of the command, and then those of the commands under it."""
    if command == "warpgauge serve":
        return f"### {command}\n\nIts flags have [a page of their own](flags.md).\n"
    found, lists, heading, below = defaultdict(list), defaultdict(list), None, []
    for kind, fields in read_help(command):
        if kind == "heading":
            heading = fields[0].removesuffix("s")
        elif kind in ("usage", "text", "example"):
            found[kind].append(fields[0])
        elif fields[0] != "-h --help":
            names, meaning, placeholder, variable = fields
            cell = flag_cell(names, placeholder)
            if kind == "command":
                below.append(f"{command} {names}")
                cell = f"[{cell}](#{below[-1].replace(' ', '-')})"
            lists[heading].append([cell, code(variable), prose(meaning)])
    parts = [f"{'###' if ' ' in command else '##'} {command}\n", f"    {found['usage'][0]}\n",
             re.sub(r"\n{3,}", "\n\n", prose("\n".join(found["text"]))).strip() + "\n"]
    parts += [table([title, "Variable", "Meaning"], rows) for title, rows in lists.items()]
    if found["example"]:
        parts.append("Example:\n\n" + "".join(f"    {line}\n" for line in found["example"]))
    return "\n".join(parts + [command_section(one) for one in below])


def commands():
    return "\n".join(map(command_section, PROGRAMS))
