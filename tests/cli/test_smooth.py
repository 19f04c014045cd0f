import polars as pl
import pytest


@pytest.mark.parametrize("to", ["mean", "label"])
def test_smoothing_is_undone_byte_for_byte(run, folder, to):
    run(f"smooth parcels.csv -o out.csv --bins 4 --binning optimal --to {to}")
    assert pl.read_csv("out.csv")["weight_kg"].drop_nulls().n_unique() == 4
    run("undo out.csv -o back.csv")
    assert (folder / "back.csv").read_bytes() == (folder / "parcels.csv").read_bytes()


def test_edges_are_typed_between_commas(run, folder):
    (folder / "in.csv").write_text("x,name\n-3,a\n4,b\n12,c\n")
    run("smooth in.csv -o out.csv --bins -10,0,10,inf --to label")
    assert pl.read_csv("out.csv")["x"].to_list() == ["[-10, 0)", "[0, 10)", "[10, inf]"]


def test_saved_bins_give_the_same_table(run, folder):
    run("smooth parcels.csv -o one.csv --by depot --binning count --save-bins bins.json")
    run("smooth parcels.csv -o two.csv --bins bins.json")
    assert (folder / "one.csv").read_bytes() == (folder / "two.csv").read_bytes()


@pytest.mark.parametrize(
    "options", ["--bins 2.5", "--bins 3,1", "--bins parcels.csv", "--save-bins parcels.csv"]
)
def test_bad_options_write_nothing(run, folder, options):
    before = (folder / "parcels.csv").read_bytes()
    run(f"smooth parcels.csv -o out.csv {options}", status=2)
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
