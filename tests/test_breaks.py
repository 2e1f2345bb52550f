import pytest
from breaks import BREAKS, ROOT


@pytest.mark.parametrize("each", BREAKS, ids=lambda each: each.what)
def test_a_break_still_fits_the_source(each):
    assert (ROOT / "bugs2x" / each.file).read_text().count(each.old) == 1
    file, _, test = each.test.partition("::")
    assert f"def {test.partition('[')[0]}" in (ROOT / "tests" / file).read_text()
