import gzip
from datetime import datetime

import pytest
import xlsxwriter

from cellplan.tables.numbers import numbers
from cellplan.tables.read import read_table
from cellplan.tables.times import times_us
from simclock.errors import InputError
from simclock.settings import HOUR_US
from tests.cellplan.plans import write

PLAIN = "site,lat,load\n007,45.3618621826171,1500.25\nCaffè,-9.5,8\n"
SPELLINGS = {
    "plain": PLAIN,
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "thousands points": PLAIN.replace(",", ";").replace(".", ",").replace("1500", "1.500"),
    "thousands commas": PLAIN.replace("1500.25", '"1,500.25"'),
    "thousands spaces": PLAIN.replace("1500", "1\u00a0500"),
    "title": 'Sites, all of them; "final\n\nExported,today\n' + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n  \n"),
    "header case": PLAIN.replace("site,lat,load", "SITE , Lat,LOAD"),
    "spaces and a trailing separator": PLAIN.replace(",", ", ").replace("\n", ",\n"),
    "exponent and separate accent": PLAIN.replace("-9.5", "−0.95E1").replace("è", "e\u0300"),
}


def content(path):
    table = read_table(path, ["site", "lat", "load"])
    values = [numbers(table, table.column(name)).tolist() for name in ("lat", "load")]
    return table.cells[table.column("site")].to_list(), *values


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        workbook.add_worksheet("Empty")
        workbook.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = workbook.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number + 2, 1, row)
    return path


EXPECTED = (["007", "Caffè"], [45.3618621826171, -9.5], [1500.25, 8])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(tmp_path, spelling):
    assert content(write(tmp_path, SPELLINGS[spelling])) == EXPECTED


def test_a_compressed_table(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(PLAIN.encode()))
    assert content(tmp_path / "a.csv.gz") == EXPECTED


def test_a_workbook_keeps_every_digit_and_its_row_numbers(tmp_path):
    path = write_workbook(tmp_path / "a.XLSX", [["Title"], ["site", "lat", "load"], *zip(*EXPECTED, strict=True)])
    assert content(path) == EXPECTED
    assert read_table(path, ["site"]).rows.tolist() == [5, 6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of data"),
        ("site,lat,load\n", "no rows of data"),
        ("Title\nsite,lat,load\n\na,,1\n", "row 4, column 'lat': an empty cell is not a number"),
        ('site,lat,load\n"a\nb",1,1\nc,NaN,1\n', "row 4, column 'lat': 'NaN' is not a number"),
        ("site,lat,load\na,1e999,1\n", "row 2.*too large"),
        ("site,lat,load\na,45,3,1\n", "row 2 has 4 cells"),
        ('site,lat,load\n"a,1,1\nb,2,2\n', "row 2: check the quotation marks"),
        ("site;lat;load\na;1;1.234\n", "row 2, column 'load': '1.234' may have decimals or thousands"),
        ('site,lat,load\na,1,"1,234"\n', "decimals or thousands"),
        ("site;lat;load\na;1,5;1\nb;2,5;1\nc;3.5;1\n", "row 4.*another decimal mark"),
        ("site,lat,LAT,Load,LOAD\na,1,1,1,1\n", "'Load' and 'LOAD' could both be"),
        ("site,lat\na,1\n", "no column 'load'"),
    ],
)
def test_a_broken_table_names_the_row_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        content(write(tmp_path, text))


@pytest.mark.parametrize(("lat", "load"), [("1,5", 1234), ("1.5", 1.234)])
def test_other_columns_settle_the_decimal_mark(tmp_path, lat, load):
    assert content(write(tmp_path, f"site;lat;load\na;{lat};1.234\n"))[2] == [load]


@pytest.mark.parametrize(
    "text",
    [
        'site,load,sectors\na,1.250,"1,2"\nb,2.500,"1,3"',
        "site;load;sectors\na;1.250;1,2",
        "site;load;version\na;1,250;1.2",
        "site;load;version\na;1.250;1.2",
        "site;load;lat\na;1,250;48.1",
        'site,load,sectors\na,"1,250","1,2"',
        "site\tload\tday\na\t1,250\t31.01",
    ],
)
def test_an_unrelated_column_does_not_settle_the_decimal_mark(tmp_path, text):
    with pytest.raises(InputError, match=r"row 2, column 'load': '1.250' may have decimals or thousands"):
        numbers(read_table(write(tmp_path, text), ["load"]), 1)


@pytest.mark.parametrize(
    ("text", "load"),
    [
        ('site,load,note\na,1.250,"1,2"\nb,2.500,"1,2,3"', 1.25),
        ("site;load\na;1,250", 1.25),
        ("site;load;peak\na;1.250;1.300,5", 1250),
        ('site,load,share\na,"1,250",0.125', 1250),
    ],
)
def test_the_separator_and_sure_decimals_settle_the_decimal_mark(tmp_path, text, load):
    assert numbers(read_table(write(tmp_path, text), ["load"]), 1)[0] == load


@pytest.mark.parametrize("gap", ["NIL", "nil", "None", "NULL", "--", "#DIV/0!", "n.a.", "\\N", "—"])
def test_words_for_no_value_are_gaps(tmp_path, gap):
    table = read_table(write(tmp_path, f"site,load\na,4\nb,{gap}\n"), ["load"])
    assert str(numbers(table, 1, gaps=True).tolist()) == "[4.0, nan]"
    with pytest.raises(InputError, match=r"row 3.*is not a number"):
        numbers(table, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["Caffè", "€", "São João 1º", "Århus Ø"])
def test_every_encoding_gives_the_same_table(tmp_path, encoding, name):
    (tmp_path / "a.txt").write_bytes(PLAIN.replace("Caffè", name).encode(encoding))
    assert content(tmp_path / "a.txt") == (["007", name], *EXPECTED[1:])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.geojson", "a.csv.gz", "a.kml", "a.kmz"])
def test_an_unreadable_or_missing_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        read_table(tmp_path / name, [])
    (tmp_path / name).write_bytes(b"site\nCaff\x81\0\xe8\n")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name, [])


def hours(path, day_first=None):
    times = times_us(read_table(path, ["time"]), 0, day_first, "order")
    return ((times - times[0]) / HOUR_US).tolist()


@pytest.mark.parametrize(
    "column",
    [
        "time|2024-01-31 23:00:00|2024-02-01 00:30:00",
        "time|2024-01-31T23:00:00Z|2024-02-01T02:30:00.000+02:00",
        "time|31/01/2024 23:00|01/02/2024 00:30",
        "time|1/31/24 11:00 PM|2/1/24 12:30 AM",
        "time|01.02.2024 23:00|02.02.2024 0:30",
        "time|01/02/2024 10:00|01/02/2024 11:30",
        "time|2024/01/31 23:00|2024/02/01 00:30",
        "time|31 Jan 2024 23:00|1 February 2024 00:30",
        "time|2024-02-01|2024-02-01 01:30",
        "time|45322.958333|45323.020833",
        "time|1706742000|1706747400",
        "time|1706742000000|1706747400000",
        "time|202401312300|202402010030",
        "time|20240131T230000Z|20240201T003000Z",
        "time|Wed 31 Jan 2024 23:00 GMT|Thursday 1 Feb 2024 00:30 GMT",
        "time|6:00|07:30",
        "time|0|90min",
        "Hour|3|4.5",
        "time_s|0|5400",
    ],
)
def test_every_spelling_of_time(tmp_path, column):
    assert hours(write(tmp_path, column.replace("|", ",1\n") + ",1")) == [0, 1.5]


def test_times_in_a_workbook(tmp_path):
    rows = [["time"], [datetime(2024, 1, 31, 23, 2)], [datetime(2024, 2, 1, 0, 32)]]
    assert hours(write_workbook(tmp_path / "a.xlsx", rows)) == [0, 1.5]


def test_the_order_of_day_and_month_is_never_guessed(tmp_path):
    path = write(tmp_path, "time\n01/02/2024\n02/02/2024\n")
    with pytest.raises(InputError, match=r"row 3.*set order"):
        hours(path)
    assert (hours(path, True), hours(path, False)) == ([0, 24], [0, 31 * 24])


@pytest.mark.parametrize(
    ("text", "cause"), [("time\n0\n1\n", "has no unit"), ("time\n6:00\nsoon\n", "row 3.*not a time")]
)
def test_unreadable_times(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        hours(write(tmp_path, text))
