import re
import tomllib

import pytest

from farout.rules.amending import Amendment, amended

NAMES = ["net weight", "price"]
FINE = Amendment("price", "fine", (5.0, 7.5))


def in_order(part, whole):
    """Whether nothing but spacing was taken out."""
    letters = iter(whole)
    return all(letter in letters for letter in re.sub(r"\s", "", part))


@pytest.mark.parametrize(
    ("before", "price"),
    [
        ("# Only a comment\n", {"fine": [[5, 7.5]]}),
        ("[columns.Price] # ours\nmin = 0 # never less", {"min": 0, "fine": [[5, 7.5]]}),
        ("[columns.price]\nfine = [1, 2] # sales\n", {"fine": [[1, 2], [5, 7.5]]}),
        ("[columns.price]\nfine = [\n  1, # a\n  2, # b\n]\n", {"fine": [[1, 2], [5, 7.5]]}),
        ("[columns.price]\nfine = [\n  [1, 2], # sales\n]\n", {"fine": [[1, 2], [5, 7.5]]}),
        ("[columns.price]\nfine = [[5, 7.5]]\n", {"fine": [[5, 7.5]]}),
        ("columns.price.min = 0 # dotted\nformat = 1\n", {"min": 0, "fine": [[5, 7.5]]}),
        ('columns."net weight".min = 0 # dotted\nformat = 1\n', {"fine": [[5, 7.5]]}),
        (
            "columns.price.min = 0\nformat = 1\ncolumns.price.fine = [1, 2]",
            {"min": 0, "fine": [[1, 2], [5, 7.5]]},
        ),
        (
            "columns.price.min = 0\nformat = 1\ncolumns.price.max = 9",
            {"min": 0, "max": 9, "fine": [[5, 7.5]]},
        ),
        ("[columns]\nprice = { min = 0 } # inline\n", {"min": 0, "fine": [[5, 7.5]]}),
        ('columns = { "net weight" = { min = 0 } } # inline\n', {"fine": [[5, 7.5]]}),
        (
            '[columns.price]\nmin = 0\n\n# next\n[[checks]]\nholds = "price > 0"\n\n'
            '[columns."net weight"]\nmax = 9\n',
            {"min": 0, "fine": [[5, 7.5]]},
        ),
        (
            '# why\n[columns.price] # refunds\nwhere = "price < 0" # only\nfine = [-9, 0]\n',
            [{"where": "price < 0", "fine": [-9, 0]}, {"fine": [[5, 7.5]]}],
        ),
        (
            '[[columns.price]]\nwhere = "price < 0"\nfine = [-9, 0]\n[[columns.price]]\nmax = 9\n',
            [{"where": "price < 0", "fine": [-9, 0]}, {"max": 9, "fine": [[5, 7.5]]}],
        ),
    ],
)
def test_a_range_is_added_and_all_else_is_kept(before, price):
    after = amended(before.encode(), [FINE], NAMES).decode()
    expected = tomllib.loads(before)
    columns = expected.setdefault("columns", {})
    columns["Price" if "Price" in columns else "price"] = price
    assert tomllib.loads(after) == expected
    assert in_order(before, after)


def test_a_lone_code_becomes_a_list_and_windows_text_stays_so():
    before = "\ufeff[columns.'net weight']\r\nmissing = -1 # old\r\n".encode()
    after = amended(before, [Amendment("net weight", "missing", 0.0)], NAMES)
    assert after == before.replace(b"-1", b"[-1, 0]")


def test_a_new_file_states_its_format():
    assert tomllib.loads(amended(None, [FINE, FINE._replace(entry=(9, 9))], NAMES).decode()) == {
        "format": 1,
        "columns": {"price": {"fine": [[5, 7.5], [9, 9]]}},
    }
