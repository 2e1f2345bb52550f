from pathlib import Path

import numpy as np

from bugs2x.engines.coda import read_coda


def test_openbugs_layout_with_a_missing_value(tmp_path: Path) -> None:
    (tmp_path / "index").write_bytes(b"a\t1\t2\r\nb[2,1]\t3\t4\r\n")
    (tmp_path / "chain").write_bytes(b"1\t1.0E+5\r\n2\tNA\r\n1\t-3.0\r\n2\t4.0\r\n")
    found = read_coda(tmp_path / "index", [tmp_path / "chain"])
    np.testing.assert_array_equal(found["a"], [[1e5, np.nan]])
    np.testing.assert_array_equal(found["b"], [[[[np.nan], [-3]], [[np.nan], [4]]]])
