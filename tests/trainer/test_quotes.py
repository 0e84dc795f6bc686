"""No line of a CSV file is lost without a word."""

import re

import pytest
from hypothesis import given, settings

from easerve.errors import DataError
from tests.matrices import randoms
from trainer.read.interactions import read_interactions
from trainer.read.items import read_items
from trainer.recipe import Reading

ROWS = [f"u{n},i{n},A mug no. {n}" for n in range(30)]


def tally_of(path, text, as_items=False, **options):
    path.write_bytes(text.encode())
    reading = Reading(skip_bad_rows=True, **options)
    return (
        read_items(str(path), reading)[1][0]
        if as_items
        else read_interactions(path, reading).tallies[0]
    )


@settings(max_examples=400)
@given(random=randoms)
def test_after_any_damage_every_line_is_kept_or_skipped_or_the_file_is_refused(
    tmp_path_factory, random
):
    rows = [
        f'u{n},i{n},"A mug, no. {n}"' if random.random() < 0.2 else row
        for n, row in enumerate(ROWS)
    ]
    body = "\n".join(rows) + "\n"
    for _ in range(random.integers(1, 5)):
        places = [
            m.end() for m in re.finditer([",", "\n", '"', "."][random.integers(4)], body)
        ] or [1]
        place, new = (
            random.choice(places),
            ['"', '"', '""', "\n", "\r\n", "\r", ""][random.integers(7)],
        )
        body = body[: place - (not new)] + new + body[place:]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    try:
        tally = tally_of(path, "user_id,item_id,title\n" + body, as_items=random.random() < 0.5)
    except DataError as error:
        assert "quote" in str(error)
        return
    # A break put inside a cell that is rightly quoted makes no row, and the summary says so.
    continued = sum(int(note.split()[0]) for note in tally.notes if "go on with" in note)
    skipped = sum(reason.rows for reason in tally.skipped.values())
    assert tally.kept + skipped + continued == len(body.encode().splitlines())
    assert tally.kept + skipped >= 26


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (ROWS[20], "line 12: a quote is never closed"),
        ('u20,i20,A 5" nail', "line 12: a quote is not closed until line 22"),
        ('u20,i20,A nail of 5"', "line 12: a quote is not closed until line 22"),
        ('u20,i20,"A nail, small"', "line 12: a quote is not closed until line 22"),
    ],
)
def test_a_stray_quote_is_named_with_its_line(tmp_path, later, message):
    rows = [*ROWS[:10], 'u10,i10,"Best Dad mug', *ROWS[11:20], later, *ROWS[21:]]
    with pytest.raises(DataError, match=message):
        tally_of(tmp_path / "a.csv", "\n".join(["user_id,item_id,note", *rows]))


def test_real_line_breaks_and_other_quotes_are_text(tmp_path):
    cells = ['"Soft, warm, red.\nWashable, too.\n\nMade here"', '"Says ""hi"", twice"', 'A 5" nail']
    text = "item_id,title\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    assert tally_of(tmp_path / "a.csv", text, as_items=True).kept == 3
    escaped = 'item_id;title\n"1";"The \\"A; B\\" book"\n'
    (tmp_path / "b.csv").write_text(escaped)
    assert read_items("b.csv", Reading())[0].items["title"].to_pylist() == ['The "A; B" book']
    lines_of_data = 'item_id,title\n1,"a,1\nb,2\nc,3"\n'
    assert tally_of(tmp_path / "c.csv", lines_of_data, as_items=True, trust_quotes=True).kept == 1
