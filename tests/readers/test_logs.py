"""Throughput logs, as loggers really write them."""

import numpy as np
import pandas as pd
import pytest

from netsim import InputError
from netsim.readers.reading import read_rates
from netsim.scenario.files import File


@pytest.fixture
def rates(write):
    def rates(text, **keys):
        return read_rates(File(path=str(write("log.txt", text)), **keys))

    return rates


def lines(form, values):
    return "".join(form.format(*np.atleast_1d(each)) + "\n" for each in values)


def edf(run, trials=1, **users):
    return run({"downlink": {"users": users}}, ["edf"], trials=trials)


TWO_DRIVES = [*range(21), *range(86_400, 86_421)]


@pytest.mark.parametrize("key", ["rates", "trajectories"])
def test_requests_are_drawn_inside_drives_as_if_each_were_a_user(run, write, key):
    rows = [(t, 8 if t % 100 == 20 else 80, 200 + t % 100) for t in TWO_DRIVES]
    write("one.csv", "time_s,rate_mbps,x_m,y_m\n" + lines("{},{},{},50", rows))
    write("two.csv", "user,time_s,rate_mbps,x_m,y_m\n" + lines("{},{},{},{},50", [(r[0] // 100, *r) for r in rows]))
    one, two = (edf(run, count=40, deadline_s=4, **{key: name}) for name in ("one.csv", "two.csv"))
    assert len(one.users) == 40
    assert one.users["transmission_time_s"].tolist() == two.users["transmission_time_s"].tolist()
    assert key == "trajectories" or one.users["transmission_time_s"].tolist() == pytest.approx([0.1] * 40)
    assert "1 user, 2 drives, 40 s in all" in " ".join(one.about.notes)


def test_a_user_who_asks_on_appearing_leaves_with_its_first_drive(run, write):
    write("r.csv", "time_s,rate_mbps\n" + lines("{},8", [0, 20, 21, 22, 23, 40, 41, 42]))
    results = edf(run, rates="r.csv")
    assert results.users[["arrival_s", "deadline_s"]].to_numpy().tolist() == [[20, 23]]
    assert "leaves 1 of the drives unused" in " ".join(results.about.notes)
    assert edf(run, rates={"path": "r.csv", "max_gap_s": 60}).users["deadline_s"].tolist() == [30]


def test_a_gap_is_over_ten_seconds_or_five_of_the_users_own_steps(rates):
    fast, slow = lines("a,{},8", [*range(20), 29, 40, 41]), lines("b,{},8", [0, 60, 120, 180, 480, 781, 841])
    trace = rates("user,time_s,rate_mbps\n" + fast + slow)
    assert (trace.appears_s.tolist(), trace.leaves_s.tolist()) == ([0, 0, 40, 781], [29, 480, 41, 841])


DATES = {"time_format": "%Y-%m-%d %H:%M:%S %Z"}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("time_ms,rate_mbps\n1900000000000,8\n1900000002000,1\n1900000004000,1\n", {}),
        ("Time (ms),Rate (MBps)\n0,1\n2000,0.125\n4000,1\n", {}),
        ("time_s,Rate [kB/s]\n0,1000\n2,125\n4,1\n", {}),
        ("TIME_S,RATE_MBPS\n0,8.000\n2,1.000\n4,1.000\n", {}),
        ("time_s;Rate (Mbit/s)\n0.0;8.000\n2.0;1.000\n4.0;1.000\n", {}),
        ("0 8\n 2   1\n4\t1 \n", {"columns": {"time_s": 1, "rate_mbps": 2}}),
        ("# a run of 4 s\n0 8\n2 1\n3 -\n4 1\n", {"columns": {"time_s": 1, "rate_mbps": 2}}),
        ("# time_s rate_mbps\n0 8\n2 1\n4 1\n", {}),
        ("id,time_s,rate_mbps\n1,0,8\n2,2,1\n3,4,1\n", {}),
        ("500,77\n2500,1500000\n2500,500000\n4500,250000\n", {"columns": {"time_ms": 1, "bytes": 2}}),
        ("time,rate_mbps\n23:59:57,8\n23:59:59,1\n00:00:01,1\n", {"time_format": "%H:%M:%S"}),
        ("time,rate_mbps\n00:00:01,1\n23:59:59,1\n23:59:57,8\n", {"time_format": "%H:%M:%S"}),
        ("time,rate_mbps\n" + lines("2031-06-01 09:00:0{} IST,{}", [(0, 8), (2, 1), (4, 1)]), DATES),
        ("time,rate_mbps\n2031-11-02 01:59:57 CDT,8\n2031-11-02 01:59:59 CDT,1\n2031-11-02 01:00:01 CST,1\n", DATES),
        (
            "time,rate_mbps\n" + lines("2031-06-01 09:00:0{} UTC,{}", [(0, 8), (2, 1), (4, 1)]),
            {"time_format": "ISO8601"},
        ),
    ],
    ids=range(15),
)
def test_one_log_in_many_spellings(rates, text, keys):
    trace = rates(text, **keys)
    assert (trace.time_s.tolist(), trace.values[:2, 0].tolist()) == ([0, 2, 4], [8e6, 1e6])


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("timestamp,rate_mbps\n1900000000000,1\n1900000001000,1\n", {}, "Unix milliseconds.*time_ms: 'timestamp'"),
        ("time_ms,rate_mbps\n1900000000000000,1\n", {}, "microseconds"),
        ("time,rate_mbps\n" + lines("{}000,1", range(1, 9)), {}, "may be milliseconds or seconds"),
        ("t_ms,rate_mbps\n0,1\n", {"columns": {"time_s": "t_ms"}}, "another unit.*time_ms: 't_ms'"),
        ("time_s,dlMBps\n0,1\n", {"columns": {"rate_mbps": "dlMBps"}}, "another unit.*rate_mbyte_per_s"),
        ("time_s,bytes\n0,1\n", {"columns": {"rate_bps": "bytes"}}, "another unit.*bytes: 'bytes'"),
        ("time_s,Rate_Bps\n0,1\n", {}, "bits or bytes"),
        ("time_s,size\n0,1\n", {}, "rate_mbps or rate_kbps or .* or bytes"),
        ("time_s,bytes\n" + lines("{0},{0}000", range(1, 30)), {}, "running total"),
        ("time_s;rate_mbps\n0;8.000\n9;16.000\n", {}, "line 2: the point in '8.000'"),
        ("time_s,rate_mbps\n0,8.000\n9,800\n", {}, "line 2: the point in '8.000'"),
        ("time_s,rate_kbps\n0,8.000\n9,16.000\n", {}, "line 2: the point in '8.000'"),
        ("time_s rate_mbps cell\n0 8 1\n9 1\n", {}, "line 3: a value is missing"),
        ("run,time_s,rate_mbps\n" + lines("a,{}.1,1", range(9)) + lines("b,{}.6,1", range(9)), {}, "line 11: .*again"),
        ("ue,time_s,rate_mbps\n" + lines("a,{0},1\nb,{0},2", range(9)), {}, "several users.*user: ue"),
        ("time,rate_mbps\n2031-06-01 09:00:00 IST,8\n2031-06-01 09:00:00 IDT,8\n", DATES, "IDT and IST"),
        ("10\n20\n", {}, "`format: mahimahi`"),
        ("10\n20\n15\n", {"format": "mahimahi"}, "line 3"),
        ("10\n20\n", {"format": "gpx"}, "holds no rates"),
    ],
    ids=range(19),
)
def test_a_log_that_might_be_misread_is_refused_with_the_cause(rates, text, keys, message):
    with pytest.raises(InputError, match=message):
        rates(text, **keys)


def test_rows_that_share_a_whole_second_are_spread_through_it(rates):
    trace = rates("time_s,rate_mbps,rsrp\n" + lines("{0},4,-90\n{0},12,-90", range(3)))
    assert trace.time_s.tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    assert trace.values[:, 0].tolist() == [4e6, 12e6] * 3


def test_a_cell_written_with_decimals_is_the_same_cell(run, write):
    write("log1.csv", "time_s,rate_mbps,cell\n0,8,7\n60,8,7\n")
    write("log2.csv", "time_s,rate_mbps,cell\n0,8,7.0\n30,8,\n60,8,7.0\n")
    assert edf(run, rates="log*.csv").users["completion_time_s"].mean() == pytest.approx(1.995)


def test_names_with_meaningful_decimals_stay_apart(rates):
    assert rates("user,time_s,rate_mbps\n1.0,0,8\n1.1,0,8\n1.10,0,8\n").names == ["1.0", "1.1", "1.10"]


def test_logs_of_one_name_are_found_below_a_folder_with_brackets(run, write):
    for day in "12":
        write(f"runs [final]/{day}/log.csv", "time_s,rate_mbps\n0,8\n9,8\n")
    assert edf(run, rates="runs [final]/*/log.csv").users["name"].nunique() == 2


@pytest.mark.parametrize(
    ("stamps_ms", "rate_mbps"),
    [(range(10, 3001, 10), 1.2), ([1], 12), ([1, 2, 2], 18), ([t for t in range(1, 3001) if t % 10 < 3], 3.6)],
)
def test_a_mahimahi_link_delivers_its_packets_whatever_the_slots(run, write, stamps_ms, rate_mbps):
    write("link.down", lines("{}", stamps_ms))
    results = edf(run, rates={"path": "link.down", "format": "mahimahi"}, file_mbyte=rate_mbps / 8)
    assert results.users["completion_time_s"].tolist() == pytest.approx([1.0])


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_typed_dates_need_no_format(suffix):
    when = pd.Timestamp("2031-06-01 23:59:59") + pd.to_timedelta([0, 2, 4], "s")
    rows = pd.DataFrame({"rate_kbps": [8.125, None, 1], "cell": [7, None, 7]}, pd.Index(when, name="time"))
    rows.to_parquet("r.parquet") if suffix == "parquet" else rows.to_excel("r.xlsx", startrow=2)
    trace = read_rates(File(path=f"r.{suffix}"))
    assert (trace.time_s.tolist(), trace.values.tolist()) == ([0, 4], [[8125, 0], [1000, 0]])


def test_many_traces_in_one_table_need_their_column(data):
    path, columns = str(data / "video/hsdpa_test_traces.csv"), {"rate_mbps": "mbit_per_s"}
    with pytest.raises(InputError, match="starts again"):
        read_rates(File(path=path, columns=columns))
    assert len(read_rates(File(path=path, columns=columns | {"user": "trace"}, max_gap_s=30)).names) == 142


@pytest.mark.parametrize(
    ("header", "start", "step", "keys"),
    [
        ("time_us", 0, 5 * 10**6, {}),
        ("Time (µs)", 17 * 10**14, 5 * 10**6, {}),
        ("timestamp_ns", 1_740_000_000_123_456_789, 5 * 10**9, {}),
        ("t", 45_500.375, 5 / 86_400, {"columns": {"time_day": "t"}}),
    ],
)
def test_times_may_be_in_any_named_unit(rates, header, start, step, keys):
    text = f"{header},rate_mbps\n" + "".join(f"{round(start + n * step, 8)},{n + 1}\n" for n in range(5))
    assert rates(text, **keys).time_s == pytest.approx([0, 5, 10, 15, 20], abs=1e-6)


@pytest.mark.parametrize(
    ("header", "start", "step", "cure"),
    [
        ("time", 45_500.375, 300 / 86_400, "time_day"),
        ("time", 739_000.5, 1 / 86_400, "time_day"),
        ("time", 174 * 10**16, 10**9, "time_ns"),
        ("timestamp", 174 * 10**13, 10**6, "time_us"),
    ],
)
def test_times_in_another_unit_are_refused_with_its_name(rates, header, start, step, cure):
    with pytest.raises(InputError, match=f"Say so: columns: {{{cure}: '{header}'}}"):
        rates(f"{header},rate_mbps\n" + "".join(f"{start + n * step},1\n" for n in range(30)))


def test_a_header_that_states_a_unit_is_believed_where_it_can_be_right(rates):
    assert rates("time_s,rate_mbps\n36000.00,1\n36000.01,1\n").leaves_s == pytest.approx([0.01])
    assert rates("time_ms,rate_mbps\n1200000000,1\n1200000005,1\n").leaves_s == pytest.approx([0.005])
    with pytest.raises(InputError, match="Correct its header to time_us"):
        rates("time_ms,rate_mbps\n1740000000000000,1\n")
    with pytest.raises(InputError, match="are Unix seconds"):
        rates("1740000000,1\n1740000001,1\n", columns={"time_ms": 1, "rate_mbps": 2})


def test_an_overlap_is_found_behind_a_short_run(rates):
    time_s = [*range(300), *(100 + np.arange(8) / 4), 93, *range(200, 290)]
    with pytest.raises(InputError, match="starts again"):
        rates("time_s,rate_mbps\n" + lines("{},1", time_s))


def test_an_unusual_rate_can_be_confirmed(model, write):
    rates = {"path": write("r.csv", "time_s,rate_mbps\n0,25000\n9,25000\n"), "columns": {"rate_mbps": "rate_mbps"}}
    assert model({"downlink": {"users": {"rates": rates}}}).trace.values[0, 0] == 25e9


def test_seconds_since_midnight_are_no_day_numbers(rates):
    assert rates("time,rate_mbps\n" + lines("{},1", 45_500 + np.arange(30) / 10)).leaves_s == pytest.approx([2.9])


def days(*numbers):
    return "time_s,rate_mbps\n" + "".join(f"{86_400 * day + 5 * n},{day}\n" for day in numbers for n in range(7))


def test_drives_may_come_in_any_order_but_not_twice(rates):
    trace = rates(days(3, 5, 4, 6))
    assert (trace.appears_s / 86_400).tolist() == [0, 1, 2, 3]
    assert trace.values[:, 0].tolist() == np.repeat([3e6, 4e6, 5e6, 6e6], 7).tolist()
    with pytest.raises(InputError, match="line 30: the time starts again"):
        rates(days(3, 5, 2, 1, 5))


def test_a_users_drives_may_be_spread_over_files(write):
    for name, numbers in (("a.csv", (3, 5)), ("b.csv", (4,)), ("c.txt", (5,))):
        write(name, days(*numbers).replace("\n", ",car\n").replace("mbps,car", "mbps,user"))
    assert str(read_rates(File(path="*.csv"))) == "1 user, 3 drives, 90 s in all"
    with pytest.raises(InputError, match="'car' is in two files at once"):
        read_rates(File(path="[ac].*"))


@pytest.mark.parametrize(
    ("key", "text", "fault"),
    [
        ("rates", "time_s,rate_mbps\n0.375,2\n0.4,2\n0.475,2\n", "longest drive lasts 0.1 s"),
        ("rates", "time_s,rate_mbps\n0,2000000\n9,2000000\n", "typical rate is 2,000,000,000,000 bit/s"),
        ("rates", "time_s,rate_bps\n0,25\n9,25\n", "typical rate is 25 bit/s"),
        ("trajectories", "time_s,x_m,y_m\n0,0,50\n1,1200,50\n2,2400,50\n", "typical speed is 1,200 m/s"),
    ],
)
def test_figures_that_only_a_wrong_unit_explains_are_refused(model, write, key, text, fault):
    with pytest.raises(InputError, match=fault):
        model({"downlink": {"users": {key: write("log.csv", text)}}})


def test_a_short_drive_suits_a_short_stay(run, write):
    write("r.csv", "time_s,rate_mbps\n0,2\n0.1,2\n")
    assert edf(run, rates="r.csv", full_buffer=True, stay_s=0.1).trials["throughput_bps"][0] == pytest.approx(2e6)


NETWORK = """[{"duration_ms": 15000, "bandwidth_kbps": 1000, "latency_ms": 40},
{"duration_ms": 0, "bandwidth_kbps": 9}, {"duration_ms": 1000, "bandwidth_kbps": 0},
{"duration_ms": 4e3, "bandwidth_kbps": 6250}]"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_of_sabres_bandwidths_holds_for_its_duration(run, write, encoding):
    write("network.json", NETWORK.encode(encoding))
    results = edf(run, rates="network.json", full_buffer=True, stay_s=60)
    assert results.trials["throughput_bps"][0] == pytest.approx((15 * 1e6 + 4 * 6.25e6) / 20)
    assert "latency_ms" in " ".join(results.about.notes)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (NETWORK[:-1], "is not JSON"),
        (NETWORK.replace("6250", "-1"), r"At \[3\]\['bandwidth_kbps'\]"),
        ('{"segment_duration_ms": 3000}', "should be Sabre's network trace"),
        ("[]", "no period"),
    ],
)
def test_a_faulty_network_trace_is_refused(rates, text, fault):
    with pytest.raises(InputError, match=fault):
        rates(text, format="sabre")
