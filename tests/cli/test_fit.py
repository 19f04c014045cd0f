import polars as pl
import pytest
from models.generated import readings

import farout


def test_labels_are_learned_and_the_cross_validated_figures_printed(run):
    fault = pl.int_range(300) < 8
    label = pl.when(fault).then(pl.lit("worn")).when(pl.int_range(300) < 40).then(pl.lit("ok"))
    readings(300).with_columns(pl.col("wait") + 30 * fault, state=label).write_csv("train.csv")
    outcome = run("fit train.csv --labels state -o model")
    model = farout.load("model")
    assert "state" not in model.columns
    assert f"average precision {model.validation.average_precision:.3f}" in outcome.stdout
    assert 'Taken as abnormal: "worn"' in outcome.stderr


def test_a_method_its_options_and_the_rate_reach_the_model(run):
    outcome = run("fit parcels.csv --method knn --k 7 --normal --false-alarm-rate 0.0001 -o model")
    model = farout.load("model")
    assert (model.method.k, model.setting, model.false_alarm_rate) == (7, "normal", 0.0001)
    assert "Too few rows to certify" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o parcels.csv", "is an input"),
        ("-o nowhere/model", "no folder"),
        ("-o model --labels weight", "weight_kg"),
        ("-o model --normal --false-alarm-rate 2", "between 0 and 1"),
    ],
)
def test_bad_usage_writes_nothing(run, folder, options, message):
    before = (folder / "parcels.csv").read_bytes()
    assert message in run(f"fit parcels.csv {options}", status=2).stderr
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
