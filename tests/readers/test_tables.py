import gzip

import pytest

from netsim import InputError
from netsim.readers.tables import read_numbers


@pytest.mark.parametrize(
    "text",
    [
        "samples,error\n100,0.25\n1000,0.125\n",
        "\ufeffsamples,error\r\n100,0.25\r\n1000,0.125",
        "samples;error\n100;0,25\n1000;0,125\n",
        'samples,error\n"100","0,25"\n"1000","0,125"\n',
        "My curve\n\n Error \tnote\tSAMPLES\n0.25\ta, b\t1e2\n\t\t\n\n1.25E-1\t\t1000\n\n",
        "samples;error\n100;0,25\n1\u00a0000;0,125\n",
        "sep=;\nsamples;error;\n100;0.25;\n1000;0.125;\n;;\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_numbers(write, text):
    for path in (write("t.csv", text), write("t.csv.gz", gzip.compress(text.encode()))):
        assert read_numbers(path, ["samples", "error"]).to_numpy().tolist() == [[100, 0.25], [1000, 0.125]]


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
        ("samples;error\n1.500;0,25\n", "thousands"),
        ("samples;error\n1.000;0,25\n", "thousands"),
        ("samples,error\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(write("t.csv", text), ["samples", "error"])
