import gzip
import sys
from pathlib import Path

import pandas as pd
import pytest

from netsim import InputError
from netsim.readers.tables import Table
from netsim.readers.unnamed import table_of_numbers


def read_columns(path, columns):
    return Table.having(path, columns).read(columns)


@pytest.mark.parametrize(
    "text",
    [
        "samples,error\n100,0.25\n1000,0.125\n",
        "\ufeffsamples,error\r\n100,0.25\r\n1000,0.125",
        "samples;error\n100;0,25\n1000;0,125\n",
        'samples,error\n"100","0,25"\n"1000","0,125"\n',
        "My curve\n\n Error \tnote\tSAMPLES\n0.25\ta, b\t1e2\n\t\t\n\n1.25E-1\t\t1000\n\n",
        "samples;error\n100;0,25\n1\u00a0000;0,125\n",
        "A curve by hand\nsamples  error\n 100 0.25\n1000 0.125\n",
        "sep=;\nsamples;error;\n100;0.25;\n1000;0.125;\n;;\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_numbers(write, text):
    for path in (write("t.csv", text), write("t.csv.gz", gzip.compress(text.encode()))):
        assert read_columns(path, ["samples", "error"]).to_numpy().tolist() == [[100, 0.25], [1000, 0.125]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("samples,error\n", "no rows"),
        ("100,0.25\n", "needs a header line with samples,error"),
        ("samples,error,error\n1,2,3\n", "two columns"),
        ("samples,error\n100,0.25\n\n200,\n", "line 4: error has no value"),
        ("samples,error\n100,25%\n", "line 2: error is '25%', which is a percentage"),
        (
            "run,samples,error\na,100,0.25\nb,200,0.2\nTotal,300,0.45\n,,\n",
            "line 4: 'Total' looks like a row of totals",
        ),
        ("samples,error\n100,inf\n", "not a number"),
        ("samples,error\n100,TRUE\n", "not a number"),
        ("samples,error\n100,0,25\n", "more values than headers"),
        ("samples,error\n1,0.5\n1,000,0,25\n", "don't match its header|more values"),
        ('samples,error\n"1,000",0.25\n', "thousands"),
        ('samples,error\n"1,000",1\n', "thousands"),
        ("samples;error\n1.250,5;0,25\n", "thousands"),
        ("samples;error\n1.500;0,25\n", "thousands"),
        ("samples;error\n1.000;0,25\n", "thousands"),
        ("samples,error\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_columns(write("t.csv", text), ["samples", "error"])


SIZES = pd.DataFrame({"Low": [1, 2], "High level": [3.125, 4]})


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", SIZES.to_csv),
        ("t.tsv", lambda path, index: SIZES.to_csv(path, sep="\t", index=index)),
        ("t.txt", lambda path, index: SIZES.to_csv(path, sep=" ", index=index)),
        ("t.parquet", SIZES.to_parquet),
        ("t.xlsx", SIZES.to_excel),
    ],
)
def test_every_format_gives_all_its_columns_or_those_asked_for(name, save):
    save(name, index=False)
    table, headers, _ = table_of_numbers(Path(name))
    assert table.read(headers).to_dict("list") == {"1": [1, 2], "2": [3.125, 4]}


def test_a_first_row_of_numbers_is_never_lost_as_a_header(write):
    table, headers, _ = table_of_numbers(write("t.csv", "1,2\n  \n3,4\n"))
    assert table.read(headers).to_numpy().tolist() == [[1, 2], [3, 4]]


def test_a_workbook_is_read_from_the_one_sheet_that_fits():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"about": ["sizes"]}).to_excel(book, sheet_name="notes")
        SIZES[["Low"]].to_excel(book, sheet_name="old")
        SIZES.to_excel(book, sheet_name="new")
    assert read_columns(Path("t.xlsx"), ["high_level"]).index.tolist() == [2, 3]
    with pytest.raises(InputError, match="several sheets: old, new"):
        read_columns(Path("t.xlsx"), ["low"])


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_binary_table_is_refused(write, name):
    with pytest.raises(InputError, match="can't be read as"):
        read_columns(write(name, "low\n1\n"), ["low"])


def test_a_missing_library_is_named_by_its_extra(monkeypatch):
    SIZES.to_excel("t.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"netsim-wireless\[files\]"):
        read_columns(Path("t.xlsx"), ["low"])
