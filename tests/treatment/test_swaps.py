"""Half a swap is never treated alone, by any route."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import farout
from farout.findings.found import Event, Found
from farout.methods.protocol import Fitted, Method, Verdict
from farout.review.desk import Desk
from farout.review.exporting import export
from farout.review.listing import Filter
from farout.sklearn import OutlierCleaner

SWAPPED, MENDED = (52.6, 149.7), (149.7, 52.6)
TABLE = pl.DataFrame(
    [SWAPPED, *((150.0 + at % 9, 50.5 + at % 7) for at in range(30))], ["a", "b"], orient="row"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedSwaps(Fitted):
    far: tuple[bool, bool]

    def judge(self, batch):
        rows = np.flatnonzero(batch.column(0) < batch.column(1))
        return Verdict([self._half(batch, rows, at) for at in (0, 1)])

    def _half(self, batch, rows, at):
        return Found(
            row=rows,
            kind="value",
            score=2.0 - at,
            far=self.far[at],
            reason="Swapped.",
            cause="swap",
            assessment="wrong",
            column="ab"[at],
            event=Event("swap", within="row"),
            value=batch.column(at)[rows],
            suggestion=batch.column(1 - at)[rows],
        )

    def score(self, batch):
        return np.zeros(len(batch))

    def check(self, layout):
        pass


@dataclass(frozen=True)
class Swaps(Method):
    """Column a is swapped with b wherever it is the smaller."""

    name = "swaps"
    far: tuple[bool, bool] = (True, True)

    def fit(self, data):
        return FittedSwaps(far=self.far)


def on_a(action, value=None):
    decisions = farout.Decisions()
    decisions.add([farout.Decision({"b": 149.7}, "a", action, value)])
    return decisions


def rule(**said):
    return {"columns": {"a": said}}


def test_a_whole_swap_is_treated():
    result = farout.scan(TABLE, Swaps())
    assert result.clean("correct").data.row(0) == MENDED
    assert result.clean("blank").data.row(0) == (None, None)


@pytest.mark.parametrize("treat", ["correct", "blank", "median"])
@pytest.mark.parametrize(
    ("scanning", "cleaning"),
    [
        ({"decisions": on_a("keep")}, {}),
        ({}, {"decisions": on_a("keep")}),
        ({"rules": rule(treat="keep")}, {}),
        ({"rules": rule(treat="mean")}, {}),
        ({"rules": rule(fine=[52, 53])}, {}),
        ({"rules": rule(method="iqr", k=100)}, {}),
        ({"method": Swaps((False, True))}, {"grade": "far"}),
    ],
)
def test_a_half_that_is_spared_holds_back_the_other(scanning, cleaning, treat):
    cleaned = farout.scan(TABLE, **{"method": Swaps()} | scanning).clean(treat, **cleaning)
    assert cleaned.data.row(0) == SWAPPED
    assert "b" in cleaned.left["column"]


@pytest.mark.parametrize(
    ("action", "value", "row"),
    [("set", 151, (151, 149.7)), ("blank", None, (None, 149.7)), ("set", 149.7, MENDED)],
)
def test_an_experts_value_stands_and_only_the_swaps_own_is_completed(action, value, row):
    cleaned = farout.scan(TABLE, Swaps()).clean("correct", decisions=on_a(action, value))
    assert cleaned.data.row(0) == row


@pytest.mark.parametrize(
    ("dtype", "b", "row"),
    [
        (pl.Int64, 149.7, (52, 149.7)),
        (pl.UInt8, 300, (52, 300)),
        (pl.Int64, 149, (149, 52)),
        (pl.Float32, 149.700001, (52, 149.700001)),
        (pl.Float32, 149.7, (float(np.float32(149.7)), 52)),
    ],
)
def test_a_swap_is_corrected_only_if_each_column_holds_the_others_value(dtype, b, row):
    table = pl.concat([pl.DataFrame({"a": [52.0], "b": [float(b)]}), TABLE[1:]]).cast({"a": dtype})
    assert farout.scan(table, Swaps()).clean("correct").data.row(0) == row


def test_models_and_the_cleaner_hold_back_half_a_swap():
    for rules, row in ((None, MENDED), (rule(treat="keep"), SWAPPED)):
        model = farout.fit(TABLE[1:], Swaps(), rules=rules)
        assert model.scan(TABLE).clean("correct").data.row(0) == row
        cleaner = OutlierCleaner(Swaps(), treat="correct", rules=rules).fit(TABLE[1:])
        assert cleaner.transform(TABLE).row(0) == row


@pytest.mark.parametrize("action", ["keep", "reopen"])
def test_taking_back_half_an_accepted_swap_takes_back_both(folder, action):
    desk = Desk(farout.scan(TABLE, Swaps()), farout.Decisions("kept"))
    desk.decide(Filter(), 0, "accept")
    desk.decide(Filter(), 0, action)
    assert pl.read_csv(export(desk.result, folder / "kept", folder).path).row(0) == SWAPPED
    desk.undo(Filter())
    assert pl.read_csv(export(desk.result, folder / "kept", folder).path).row(0) == MENDED


def test_the_review_page_offers_no_correction_for_a_lone_half():
    desk = Desk(farout.scan(TABLE, Swaps(), rules=rule(fine=[52, 53])), farout.Decisions())
    assert [line["fix"] for line in desk.view(Filter())["lines"]] == [""]
    with pytest.raises(farout.OptionError, match="no suggestion"):
        desk.decide(Filter(), 0, "accept")


def test_the_swap_that_auto_finds_is_guarded(folder):
    for rules, row in ((None, (33.5, 14.7)), ({"length_cm": {"treat": "keep"}}, (14.7, 33.5))):
        cleaned = farout.scan("parcels.csv", rules=rules and {"columns": rules})
        cleaned = cleaned.clean("correct", only="swap")
        assert cleaned.data.select("length_cm", "height_cm").row(288) == row
