"""Against an S3 server that the tests start, or else a folder that stands in for the store."""

import uuid
from pathlib import Path

import polars as pl
import pytest
import servers
from polars.testing import assert_frame_equal
from pyarrow import fs

import farout
from farout.tables.files import stores

FIELDS = ["row", "key", "column", "value", "assessment", "cause", "suggestion", "reason"]


class Bucket:
    def __init__(self, scheme, system):
        self.system, self.name = system, f"lake-{uuid.uuid4().hex[:8]}"
        self.url = f"{scheme}://{self.name}"
        system.create_dir(self.name)

    def put(self, key, content):
        if isinstance(self.system, fs.SubTreeFileSystem):
            self.system.create_dir(f"{self.name}/{key}".rpartition("/")[0])
        with self.system.open_output_stream(f"{self.name}/{key}") as stream:
            stream.write(content)
        return f"{self.url}/{key}"

    def contents(self, under=""):
        start = f"{self.name}/{under}"
        found = self.system.get_file_info(fs.FileSelector(start, recursive=True))
        return {
            each.path.removeprefix(start): self.system.open_input_stream(each.path).read()
            for each in found
            if each.is_file
        }


@pytest.fixture(scope="module")
def s3_server():
    with servers.s3() as environment:
        yield environment


def lead_to(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def s3(s3_server, monkeypatch, folder):
    lead_to(s3_server, monkeypatch)
    return Bucket(
        "s3",
        fs.S3FileSystem(
            endpoint_override=s3_server["AWS_ENDPOINT_URL"],
            region=s3_server["AWS_REGION"],
            access_key="test",
            secret_key="test",
            allow_bucket_creation=True,
        ),
    )


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.server)])
def bucket(request, folder, tmp_path_factory, monkeypatch):
    if request.param == "s3":
        return request.getfixturevalue("s3")
    root, copy = tmp_path_factory.mktemp("store"), fs.copy_files
    system = fs.SubTreeFileSystem(str(root), fs.LocalFileSystem())

    def copied(source, target, **systems):
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        copy(source, target, **systems)

    monkeypatch.setattr(stores, "file_system", lambda scheme, bucket: system)
    monkeypatch.setattr(fs, "copy_files", copied)
    return Bucket("s3", system)


@pytest.fixture
def parts(bucket):
    for at, part in enumerate(pl.read_csv("parcels.csv").iter_slices(300)):
        bucket.put(f"in/batch={at}/part {at}.csv", part.write_csv().encode())
    bucket.put("in/_SUCCESS", b"")
    return f"{bucket.url}/in"


def test_an_object_a_folder_and_a_glob_give_the_findings_of_the_csv(bucket, parts):
    expected = farout.scan("parcels.csv").findings.select(FIELDS)
    whole = bucket.put("parcels.csv", Path("parcels.csv").read_bytes())
    for url in (whole, parts, f"{parts}/", f"{parts}/*/*.csv", f"{parts}/**/part*", f"{parts}/b*"):
        found = farout.scan(url, ignore=[] if url == whole else ["batch"]).findings
        assert_frame_equal(found.select(FIELDS), expected)


def test_a_file_is_cleaned_and_restored_in_the_store(bucket, run):
    original = Path("parcels.csv").read_bytes()
    url, clean = bucket.put("in.csv", original), f"{bucket.url}/out/clean.csv"
    beside = f"--findings {bucket.url}/found.csv --report {bucket.url}/report.html"
    said = run(f"clean {url} --method iqr --treat clip -o {clean} {beside}").output
    assert f"and {clean}.changes.jsonl. To go back: farout undo {clean}" in said
    run(f"clean {url} --method iqr --treat drop -o {clean}")
    assert sorted(bucket.contents("out/")) == ["clean.csv", "clean.csv.changes.jsonl"]
    run(f"undo {clean} -o {bucket.url}/back.csv")
    run(f"undo {clean} -o back.csv")
    stored = bucket.contents()
    assert stored["back.csv"] == Path("back.csv").read_bytes() == stored["in.csv"] == original
    assert stored["found.csv"].startswith(b"row,")
    assert b"<html" in stored["report.html"]
    assert sorted(each.name for each in Path().iterdir()) == ["back.csv", "parcels.csv"]


def test_a_folder_is_cleaned_and_restored_in_the_store(bucket, parts):
    written = farout.scan(parts, "iqr").clean("clip").write(f"{bucket.url}/out")
    assert bucket.contents("out/").keys() == bucket.contents("in/").keys() - {"_SUCCESS"}
    farout.undo(written.path, f"{bucket.url}/back")
    assert bucket.contents("back/") | {"_SUCCESS": b""} == bucket.contents("in/")
    farout.scan(f"{parts}/*0/*", "iqr").clean("clip").write(written.path)
    assert list(bucket.contents("out/")) == ["part 0.csv"]


def test_no_input_and_no_other_object_is_replaced(bucket, parts, run):
    mine = bucket.put("mine.csv", b"a,b\n1,2\n")
    bucket.put("notes/todo.txt", b"mine")
    before, clean = bucket.contents(), f"clean {parts} --method iqr --treat clip -o"
    for line, why in [
        (f"{clean} {mine}", f'"{mine}" already exists'),
        (f"{clean} {bucket.url}/notes --overwrite", "did not write"),
        (f"{clean} '{parts}/batch=0/part 0.csv' --overwrite", "is an input"),
        (f"{clean} {parts}/all.csv", "among the parts"),
        (f"{clean} {bucket.url}", "holds the input"),
        (f"scan {parts} --findings {mine}", "does not hold findings"),
        (f"fit {parts} --method iqr -o {mine}", "only tables, reports and plots"),
        (f"scan {bucket.url}/none.csv", f'No file "{bucket.url}/none.csv"'),
        ("scan s3://key:s3cret@lake/in.csv", "Credentials come from the environment"),
    ]:
        assert why in run(line, 2).output
    assert bucket.contents() == before
    run(f"{clean} {mine} --overwrite")


def test_an_upload_that_fails_leaves_an_output_that_can_be_undone(bucket, monkeypatch):
    result, out = farout.scan("parcels.csv", "iqr"), f"{bucket.url}/out.csv"
    result.clean("clip").write(out)
    copy = fs.copy_files

    def failing(source, target, **systems):
        if target == f"{bucket.name}/out.csv":
            raise OSError("Connection reset")
        copy(source, target, **systems)

    monkeypatch.setattr(fs, "copy_files", failing)
    with pytest.raises(farout.OutputError, match=f"Cannot write {out}: Connection reset"):
        result.clean("drop").write(out)
    assert farout.undo(out, "back.csv").read_bytes() == Path("parcels.csv").read_bytes()


@pytest.mark.server
def test_a_store_that_is_down_gives_one_error(run, monkeypatch):
    with servers.s3() as environment:
        lead_to(environment, monkeypatch)
    (line,) = run("scan s3://lake/in.csv", 2).output.splitlines()
    assert "Cannot read s3://lake/in.csv" in line


@pytest.mark.parametrize("where", ["local", pytest.param("s3", marks=pytest.mark.server)])
def test_a_delta_table_gives_its_live_rows_in_the_order_they_came(request, folder, run, where):
    from deltalake import DeltaTable

    frame = pl.read_csv("parcels.csv", try_parse_dates=True)
    frame.head(5).with_columns(parcel_id=pl.lit("gone")).write_delta("lake")
    for part in frame.iter_slices(300):
        part.write_delta("lake", mode="append")
    DeltaTable("lake").delete("parcel_id = 'gone'")
    url = "lake"
    if where == "s3":
        bucket = request.getfixturevalue("s3")
        for file in filter(Path.is_file, Path("lake").rglob("*")):
            bucket.put(file.as_posix(), file.read_bytes())
        url = f"{bucket.url}/lake"
    expected = farout.scan("parcels.csv").findings.select(FIELDS)
    assert_frame_equal(farout.scan(url).findings.select(FIELDS), expected)
    assert "Name that folder itself" in run(f"scan {url}/**/*.parquet", 2).output
    clean = f"clean {url} --method iqr --treat clip -o"
    assert "inside the Delta table" in run(f"{clean} {url}/out.parquet", 2).output
    run(f"{clean} out.parquet")
    assert_frame_equal(pl.read_parquet(farout.undo("out.parquet", "back.parquet")), frame)
