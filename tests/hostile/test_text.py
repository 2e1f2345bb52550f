"""Comments, labels and the names of files stay text wherever they are written."""

import ast
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import pytest
from models import assert_mean, model_text
from rich.console import Console

import bugs2x
from bugs2x.engines import stan_build, toolchain
from bugs2x.errors import BadInput, Unsupported

TEXTS = [
    "coding: 1 = male, 2 = female",
    "-*- coding: utf-7 -*- +AAo-raise SystemExit",
    'it\'s "quoted", \'\'\' and """',
    "*/ /* // }",
    "ends in \\",
    "#include <nothing.stan>",
    "</script><script>alert(1)</script><img src=x onerror=alert(1)><!--",
    "{{ 7 * 7 }} {% raw %} {# {0} {name} %s %(a)s \\1 \\g<0>",
    "[/b] [bold]x[/] :smile:",
    "a\x0bb\x0cc\x1cd\x1f1e\x85f\x1b[2Jg\u202eh",
    "=1+1",
    "@SUM(A1)",
    "$(touch made) `touch made` $HOME ;",
    "größe \u03bc \U0001f600",
    "scipy.special pt.exp( array_of( normal_rng(",
    'long " ' + "#include \\ */ " * 20,
]
IN_A_NAME = "my é $HOME $(x) 'a' \"b\" #c %d [b] <i> * {{e}}"
DATA = {"y": [1.0, 2.0, 3.0], "g": [1, 2, 2]}
TARGETS = ("stan", "pymc", "jags", "openbugs")


def commented(text):
    """With the text in each place for a comment. `I(,)` keeps either dialect from being passed on as it is."""
    remark = f"# {text}" if text else ""
    return f"""{remark}
        model {{
          {remark}
          for (i in 1:3) {{ {remark}
            y[i] ~ dnorm(a[g[i]], 1) {remark}
          }}
          for (k in 1:2) {{
            {remark}
            a[k] ~ dnorm(0, 1) {remark}
          }}
          z ~ dnorm(a[1], 1) T(0, ) {remark}
          r <- step(z - 1) {remark}
        }}"""


def code_of(program):
    """Without comments and layout. Python reads the bytes of a file, whose first lines may name an encoding."""
    if program.target == "pymc":
        return ast.dump(ast.parse(program.code.encode()))
    return "".join(re.sub("//.*" if program.target == "stan" else "#.*", "", program.code).split())


def stanc(file):
    """The C++ of a program, without the places in its source."""
    subprocess.run([toolchain.stanc(), "--name=m", "--o=m.hpp", file.name], cwd=file.parent, check=True)
    return re.sub(r'" \(in .*', "", (file.parent / "m.hpp").read_text())


def bugs2x_command(*words, cwd, **environment):
    command = [Path(sys.executable).with_name("bugs2x"), *words]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not [name for name, _ in attributes if name.startswith("on")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("to", TARGETS)
def test_a_comment_changes_no_code(to):
    expected = code_of(bugs2x.translate(commented(""), to=to, data=DATA))
    for text in TEXTS:
        assert code_of(bugs2x.translate(commented(text), to=to, data=DATA)) == expected, text


@pytest.mark.parametrize("to", TARGETS)
def test_the_name_of_a_file_changes_no_code(to, tmp_path):
    expected = code_of(bugs2x.translate(commented(""), to=to, data=DATA))
    for name in [*(text.replace("/", "")[:80] for text in TEXTS), "two\nlines\r.bug", os.fsdecode(b"latin\xe9")]:
        (tmp_path / name).write_text(commented(""))
        assert code_of(bugs2x.translate(tmp_path / name, to=to, data=DATA)) == expected, name


def test_stanc_makes_the_same_of_a_program_whatever_its_comments(tmp_path):
    def compiled(text):
        bugs2x.translate(commented(text), to="stan", data=DATA, output=tmp_path / "m.stan")
        return stanc(tmp_path / "m.stan")

    expected = compiled("")
    for text in TEXTS:
        assert compiled(text) == expected, text


@pytest.mark.parametrize("dialect", ["jags", "openbugs"])
def test_jags_runs_a_model_whatever_its_comments(dialect):
    model = commented(" ".join(TEXTS) + "\\")
    result = bugs2x.run(model, engine="jags", data=DATA, dialect=dialect, chains=2, draws=2000, seed=1)
    assert_mean(result.draws.values["a"], [1 / 2, 5 / 3])


@pytest.mark.parametrize("to", TARGETS)
def test_an_explanation_shows_comments_and_a_name_as_text(to, tmp_path):
    (model := tmp_path / f"{IN_A_NAME}\x1b[2J").write_text(commented(" ".join(TEXTS)), encoding="utf-8")
    explanation = bugs2x.explain(model, to=to, data=DATA)
    page = Page(explanation.to_html())
    assert page.tags.count("script") == 1 and "img" not in page.tags
    assert TEXTS[6] in page.text and IN_A_NAME in page.text
    assert Page(explanation._repr_html_()).tags == ["iframe"]
    assert "script" not in Page(explanation.program._repr_html_()).tags
    console = Console(width=200, color_system=None)
    with console.capture() as shown:
        console.print(explanation)
    for text in (shown.get(), str(explanation)):
        assert IN_A_NAME in text and "\x1b" not in text
    plain = bugs2x.explain(commented("x"), to=to, data=DATA)
    assert [p.by_block() for p in explanation.passages] == [p.by_block() for p in plain.passages]


def test_labels_stay_text_in_tables_and_pages(tmp_path, capsys):
    model = model_text("for (i in 1:N) { y[i] ~ dnorm(a[g[i]], 1) }\nfor (k in 1:K) { a[k] ~ dnorm(0, 1) }")
    labels = [*TEXTS, "+A1", "-A1", "\t=A1", "two\n=lines", "\ud800"]
    (data := tmp_path / "data.json").write_text(json.dumps({"y": [1] * len(labels), "g": labels}))
    options = {"data": data, "chains": 2, "draws": 200, "seed": 1}
    result = bugs2x.run(model, engine="jags", csv=tmp_path / "t.csv", output=tmp_path / "d.nc", **options)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        written = [row["label"] for row in csv.DictReader(file)]
    assert len(written) == len(labels) and {"'=1+1", TEXTS[2], TEXTS[6]} <= set(written)
    assert not [label for label in written if label.startswith(tuple("=+-@\t\r"))]
    assert str(bugs2x.summary(tmp_path / "d.nc")) == str(result)
    assert "\x1b" not in str(result) + capsys.readouterr().err
    assert not {"script", "img"} & set(Page(result._repr_html_()).tags)
    comparison = bugs2x.compare(model, engines="none", others={TEXTS[6]: result, TEXTS[7]: result}, **options)
    comparison.save(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.tags.count("script") == 2 and "img" not in page.tags and TEXTS[6] in page.text


def test_a_message_sends_no_commands_to_the_terminal(tmp_path):
    (data := tmp_path / "\x1b[2J.txt").write_text("list(y = \x1b]0;title\x07)")
    with pytest.raises(BadInput, match="expected a number") as caught:
        bugs2x.check(commented(""), data=data)
    assert str(caught.value).replace("\n", "").isprintable()


@pytest.fixture
def awkward(tmp_path):
    """A folder that holds a model and its data, all with awkward names."""
    (folder := tmp_path / IN_A_NAME).mkdir()
    (folder / f"{IN_A_NAME}.bug").write_text(commented(TEXTS[13]), encoding="utf-8")
    (folder / f"{IN_A_NAME}.csv").write_text("y,g\n1,größe\n2,\u03bc\n3,\u03bc\n", encoding="utf-8")
    return folder


def assert_runs(engine, folder, **environment):
    stem = folder / IN_A_NAME
    words = ["run", f"{stem}.bug", "--data", f"{stem}.csv", "--engine", engine, "-o", f"{stem}.nc", "--seed", "1"]
    words += ["--chains", "2", "--draws", "2000", "--coda", stem, "--csv", f"{stem}.table.csv", "--style", "idiomatic"]
    done = bugs2x_command(*words, cwd=folder, TMPDIR=str(folder), **environment)
    assert done.returncode == 0, done.stderr.decode()
    assert "slower build" not in done.stderr.decode()
    for draws in (f"{stem}.nc", f"{stem}CODAindex.txt"):
        assert_mean(bugs2x.summary(draws).draws.values["a"], [1 / 2, 5 / 3])


@pytest.mark.parametrize("engine", ["jags", "stan"])
def test_a_run_with_awkward_paths(engine, awkward):
    assert_runs(engine, awkward)


@pytest.mark.sweep
@pytest.mark.parametrize("engine", ["stan", "pymc"])
def test_a_run_with_an_awkward_cache_too(engine, awkward):
    assert_runs(engine, awkward, BUGS2X_CACHE=str(awkward / "cache"), CMDSTAN=str(toolchain.cmdstan()))


@pytest.mark.sweep
def test_make_builds_a_program_that_lies_in_an_awkward_folder(awkward):
    (program := awkward / stan_build.PROGRAM).write_text("generated quantities { real x = 1; }")
    stan_build.build_with_make(program)
    assert subprocess.run([awkward / stan_build.EXECUTABLE, "info"], capture_output=True).returncode == 0


def test_make_is_never_given_an_awkward_path(awkward, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(awkward))
    with pytest.raises(Unsupported, match="set TMPDIR"):
        stan_build.build_with_make(awkward / stan_build.PROGRAM)


def test_a_locale_that_has_only_ascii(awkward):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    inputs = [f"{IN_A_NAME}.bug", "--data", f"{IN_A_NAME}.csv"]
    for words, expected in [
        (["translate", *inputs, "--to", "pymc"], TEXTS[13]),
        (["explain", *inputs, "-o", f"{IN_A_NAME}.html"], "größe"),
        (["run", *inputs, "--engine", "jags", "--seed", "1", "--csv", "table.csv", "-o", "draws.nc"], "größe"),
    ]:
        done = bugs2x_command(*words, cwd=awkward, **ascii_only)
        assert done.returncode == 0, done.stderr.decode()
        assert expected in (done.stdout + done.stderr).decode()
    assert "größe" in (awkward / "table.csv").read_text(encoding="utf-8")
