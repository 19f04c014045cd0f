import numpy as np
import polars as pl
import pytest

from farout.tables.text import splices
from farout.tables.text.splices import Replacements, Splices


@pytest.mark.parametrize("slice_bytes", [0, 1000], ids=["sliced", "masked"])
def test_splices_agree_with_slicing_and_their_inverse_undoes_them(monkeypatch, slice_bytes):
    monkeypatch.setattr(splices, "SLICE_BYTES", slice_bytes)
    random = np.random.default_rng(0)
    for _ in range(200):
        data = random.bytes(random.integers(30))
        edges = np.sort(random.integers(len(data) + 1, size=2 * random.integers(6)))
        texts = ["é" * random.integers(3) for _ in edges[::2]]
        expected = data
        for start, end, text in reversed(list(zip(edges[::2], edges[1::2], texts, strict=True))):
            expected = expected[:start] + text.encode() + expected[end:]
        group = Replacements(edges[::2], edges[1::2], pl.Series(texts, dtype=pl.String))
        new, back = Splices.of([group]).apply(data)
        assert new == expected
        assert back.apply(new)[0] == data
