"""A few seconds of the fuzzer, and an input for each fault that its long runs have found."""

import bz2
import io
import zipfile

import numpy as np
import pytest
from formats import npz
from hostile.fuzz import fuzz
from hostile.seeds import own_seeds
from models import doubts_about, model_text

import bugs2x
from bugs2x.errors import BadInput

MODEL = model_text("mu ~ dnorm(0, 1)\ny[1] ~ dnorm(mu, 1)")


def repacked(archive, old, new):
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


def test_damaged_inputs_end_with_a_result_or_a_message(tmp_path):
    findings = fuzz(own_seeds(), range(1000), tmp_path)
    assert not findings.faults
    assert findings.statuses.keys() <= {0, 2, 3}
    assert findings.statuses[0] > 100


@pytest.mark.parametrize("seed", own_seeds(), ids=lambda seed: "+".join(name for name, _ in seed.files.values()))
def test_the_seeds_are_sound(seed, tmp_path):
    """The fuzzer would get no further than the first error of one that is not."""
    for name, content in seed.files.values():
        (tmp_path / name).write_bytes(content)
    assert bugs2x.translate(to="stan", **{role: tmp_path / name for role, (name, _) in seed.files.items()}).code


FAULTS = {
    "a NUL in a header of npz": (MODEL, repacked(npz(y=np.ones(2)), b"'descr'", b"\0descr'"), "cannot read y"),
    "text in npz that is no text": (MODEL, repacked(npz(y=np.array(["a"])), b"a\0\0\0", b"a\0\0\7"), "cannot read y"),
    "NA in a reduction that bounds a loop": (
        "model { for (k in 1:max(g)) { a[k] <- 1 } }",
        "g <- c(1, NA)",
        "g[2] has no value",
    ),
    "a declaration with no size": ("var x[];\nmodel { x[1] <- 1 }", "N <- 1", "1:7: error: a size is missing"),
}


@pytest.mark.parametrize(("model", "data", "words"), FAULTS.values(), ids=FAULTS)
def test_what_once_gave_a_traceback(model, data, words, tmp_path):
    (tmp_path / "data").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(BadInput) as caught:
        bugs2x.translate(model, to="stan", data=tmp_path / "data")
    assert words in str(caught.value)


def test_a_loop_up_to_a_sum_has_its_axis_in_pymc():
    statements = "for (i in 1:sum(n)) { y[i] ~ dnorm(a[g[i]], 1) }\nfor (k in 1:2) { a[k] ~ dnorm(0, 1) }"
    assert not doubts_about("pymc", statements, {"n": [1, 2], "y": [1, 2, 3], "g": [1, 2, 1]}, style="literal")


SOUND = {
    "NaN as Python writes it in JSON": b'{"y": [1], "x": NaN}',
    "bzip2 at any level": bz2.compress(b"y <- 1", compresslevel=1),
    "both infinities for one element": b"list(y = 1, x = 1)\nInits\nlist(mu = Inf)\nlist(mu = -Inf)",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("data", SOUND.values(), ids=SOUND)
def test_what_was_once_taken_for_a_fault(data, tmp_path):
    (tmp_path / "data").write_bytes(data)
    assert bugs2x.translate(MODEL, to="stan", data=tmp_path / "data").data["y"].tolist() == [1]
