"""Slips of one digit."""

import re

import numpy as np
import pytest

from farout.methods.auto.diagnosis.keystrokes import edits


def edits_of_text(text):
    """Of a whole number, by cutting and joining its digits."""
    cuts = [(text[:at], text[at:]) for at in range(len(text) + 1)]
    made = {head + tail[1:] for head, tail in cuts}
    made |= {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
    for digit in "0123456789":
        made |= {head + digit + tail[skip:] for head, tail in cuts for skip in (0, 1)}
    return {int(each) for each in made - {text} if re.fullmatch(r"0|[1-9]\d*", each)}


@pytest.mark.parametrize("value", [7, 10, 55, 740, 1066, 2207, 103380])
def test_the_edits_of_a_whole_number_are_those_of_its_text(value):
    originals, chances = edits(np.array([value, -value, 1234567.0]), 1.0)
    assert set(originals[0, chances[0] > 0]) == edits_of_text(str(value))
    assert set(-originals[1, chances[1] > 0]) == edits_of_text(str(value))


@pytest.mark.parametrize(
    ("value", "step", "meant"),
    [(7.1, 0.1, 71.1), (6.0, 0.1, 61.0), (30.8, 0.1, 36.8), (339.9393667, 0, 39.9393667)],
)
def test_an_edit_keeps_the_decimals(value, step, meant):
    originals, chances = edits(np.array([value]), step)
    assert meant in originals[chances > 0]
