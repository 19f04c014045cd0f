"""Random tables in random dialects, against the values and lines that were written."""

import gzip
import pickle
import random

import numpy as np
import pytest

from farout.errors import InputError

WORDS = ["ant", "é €", "a,b;c", 'say "hi"', "two\nlines", "\nx\n\ny", '""x', "a|b\tc", None]


def random_file(rng):
    """The text, each row's values and each row's line."""
    separator, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    words = rng.choice([WORDS, WORDS[:2], [*WORDS[:4], '5" pipe']])
    marks = str.maketrans(",.", ".,") if rng.random() < 0.4 else {}
    money = rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f} kg"])
    always, missing = rng.random() < 0.2, rng.choice(["", "NA", "-"])
    faults = rng.choice([0, 0, 0.05])

    def line(cells):
        def quoted(cell):
            special = always or (any(c in cell for c in separator + '"\n') and cell != '5" pipe')
            return '"' + cell.replace('"', '""') + '"' if special else cell

        return separator.join(map(quoted, cells)) + end

    text = rng.choice(["", f"Report{end}{end}"]) + line(["id", "note", "amount"])
    rows, lines = [], []
    for number in range(1, rng.choice([8, 60])):
        if number > 3 and rng.random() < faults:
            text += rng.choice([end, line(["", "", ""])])
        word, amount = rng.choice(words), round(rng.uniform(-99, 9999), 2)
        cells = [str(number), word or missing, money.format(amount).translate(marks)]
        row = (number, word and word.strip(), amount)
        if number > 3 and (fault := rng.random()) < 0.1 + 2 * faults:
            cells[2], row = missing, (*row[:2], None)
            if fault < faults:
                cells, row = rng.choice([cells[:2], [*cells, "extra"]]), (None, None, None)
            elif fault < 2 * faults:
                cells[2] = "oops"
        rows.append(row)
        lines.append(len(text.splitlines()) + 1)
        text += line(cells)
    return text + rng.choice(["", line(["Total", "", "1"])]), rows, lines


@pytest.mark.parametrize("seed", range(40))
def test_held_and_streamed_reads_give_what_was_written(read, monkeypatch, seed):
    rng = random.Random(seed)
    text, rows, lines = random_file(rng)
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    data = gzip.compress(data) if rng.random() < 0.2 else data
    held = read(data)
    assert held.source.held
    assert held.frame.rows() == rows
    assert held.lines == lines

    monkeypatch.setenv("FAROUT_MEMORY", f"{rng.choice([40, 5000]) / 2**20:.9f}")
    streamed = read(data)
    assert streamed.frame.equals(held.frame)
    assert (streamed.lines, streamed.notes) == (held.lines, held.notes)

    [file] = streamed.source.files
    assert file.above + b"".join(part.raw() for part in file.parts) + file.below == text.encode()
    for part in file.parts:
        raw, ids = part.raw(), part.read(["id"]).to_series()
        spans = zip(*part.records(raw).field(np.arange(part.rows), 0), ids, strict=True)
        assert all(n is None or int(raw[a:b].strip(b'"')) == n for a, b, n in spans)


@pytest.fixture
def streamed(read, monkeypatch):
    monkeypatch.setenv("FAROUT_MEMORY", "0.05")
    return read("a,b,c\n" + "".join(f"{n},word,{n}.5\n" for n in range(5000))).source


def test_a_streamed_part_pickles_small_and_reads_the_columns_asked_for(streamed, monkeypatch):
    assert not streamed.held
    assert len(streamed.parts) > 20
    copy = pickle.dumps(streamed.parts[0])
    assert len(copy) < 3000
    monkeypatch.chdir("/")
    assert pickle.loads(copy).read(["c", "a"]).row(1) == (1.5, 1)


def test_a_file_that_changes_between_passes_is_refused(streamed):
    streamed.parts[0].path.write_text("a,b,c\n")
    with pytest.raises(InputError, match="has changed"):
        streamed.parts[0].read()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: b"x" * 20_000_000, "more than 4 MB"),
        (lambda: gzip.compress(b"x" * 20_000_000, 1), "more than 4 MB"),
        (lambda: b"a,b\n" + b"x,1\n" * 50_000 + b"x" * 5_000_000 + b",1\n", "more than 4 MB"),
        (lambda: b"x," * 100_001 + b"\n", "limit is 100,000"),
    ],
)
def test_input_past_a_limit_is_refused(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data())
