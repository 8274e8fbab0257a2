import pytest

from netsim import InputError

HEADER = "trial,device,antenna,re,im\n"
GOOD = "0,0,0,1e-5,0\n0,1,0,0,1e-5\n"


@pytest.mark.parametrize(
    ("rows", "trials", "message"),
    [
        (GOOD, 2, "holds 1 trials, and the scenario has 2"),
        (GOOD + "0,2,0,1,1\n", 1, "holds 3 devices"),
        (GOOD + "0,1,0,1,1\n", 1, "line 4: .*listed twice"),
        (GOOD + "1,1,0,1,1\n", 2, "lacks 1 of the rows"),
        ("1,1,1,1,1\n1,2,1,1,1\n", 1, "counted from 0"),
        ("0,0,0,0,0\n0,1,0,1,1\n", 1, "all zero"),
    ],
)
def test_a_channel_file_that_does_not_fit_is_refused(run, write, rows, trials, message):
    write("h.csv", HEADER + rows)
    with pytest.raises(InputError, match=message):
        run({"uplink": {"channels": "h.csv", "antennas": 1}}, ["lcpa"], trials=trials)
