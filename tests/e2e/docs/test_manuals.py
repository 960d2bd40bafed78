"""The man pages and the shell completions, which the build makes from --help."""

import os
import re
import shlex
import subprocess

import pytest

from harness import BUILD, wait_for

MANUALS = BUILD / "manuals"


def output(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=60,
                          **options)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def generated(folder, name):
    [path] = MANUALS.glob(f"*/{folder}/{name}")
    return path


@pytest.mark.parametrize("command", [
    "warpgauge", "warpgauge serve", "warpgauge inject", "warpgauge counters list", "dcgmi dmon",
    "dcgm-exporter", "nv-hostengine", "warpgauge-install-cupti"])
def test_a_man_page_has_every_word_of_the_help(command):
    program, *words = command.split()
    page = output("man", "--warnings", "--nh", "--nj", "-l",
                  generated("man1", command.replace(" ", "-") + ".1.gz"),
                  env={"PATH": os.environ["PATH"], "MANWIDTH": "200"})
    help_text = re.sub(r"(?m)^[A-Z][a-z]+:", "", output(BUILD / program, *words, "--help"))
    assert set(re.findall(r"[-\w]+", help_text)) <= set(re.findall(r"[-\w]+", page))


def by_bash(line, folder):
    words = line.split(" ")
    return output("bash", "-c", f"""
        source {shlex.quote(str(generated("bash", words[0])))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        $(complete -p "$1" | grep -oP -- '-F \\K\\S+') "$1" "${{@: -1}}" "${{@: -2:1}}"
        printf '%s\\n' "${{COMPREPLY[@]}}" """, "bash", *words, cwd=folder).split()


def by_fish(line, folder):
    said = output("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                  generated("fish", line.split()[0] + ".fish"), line, cwd=folder,
                  env={"PATH": os.environ["PATH"], "HOME": folder.parent})
    return [row.split("\t")[0] for row in said.splitlines()]


def by_zsh(line, folder):
    """It completes only at a terminal, so the line is typed, completed and written to a file."""
    name, typed = line.split()[0], folder.parent / "typed"
    (folder.parent / ".zshrc").write_text(f"""
        fpath=({shlex.quote(str(generated("zsh", "_" + name).parent))} $fpath)
        autoload -U compinit _{name}; compinit -u -D; compdef _{name} {name}
        zle-line-init() {{ LBUFFER={shlex.quote(line)}; zle -U $'\\t\\C-t' }}; zle -N zle-line-init
        finish() {{ print -r -- $BUFFER >{typed}.new; mv {typed}.new {typed} }}; zle -N finish
        bindkey '^T' finish""")
    master, slave = os.openpty()
    shell = subprocess.Popen(["zsh", "-di"], stdin=slave, stdout=slave, stderr=slave, cwd=folder,
                             start_new_session=True, env={"PATH": os.environ["PATH"],
                                                          "TERM": "vt100", "HOME": folder.parent})
    try:
        wait_for(typed.exists, 60)
    finally:
        shell.kill()
        shell.wait()
        os.close(master)
        os.close(slave)
    return [typed.read_text().split()[-1].rstrip("=")]


@pytest.mark.parametrize("complete", [by_bash, by_zsh, by_fish])
@pytest.mark.parametrize("line, word", [
    ("warpgauge doc", "doctor"),
    ("warpgauge counters desc", "describe"),
    ("warpgauge serve -n --profiling-s", "--profiling-source"),
    ("warpgauge serve --profiling-source g", "gpm"),
    ("warpgauge report tr", "train.wgc"),
    ("dcgmi dmon --dela", "--delay")])
def test_a_shell_completes(tmp_path, complete, line, word):
    folder = tmp_path / "files"
    folder.mkdir()
    for name in ("train.wgc", "documents", "gradients"):
        (folder / name).touch()
    assert complete(line, folder) == [word]
