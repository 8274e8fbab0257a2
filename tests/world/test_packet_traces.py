import numpy as np
import pytest
from scipy import stats
from textbook.draws import packets_of

from netsim import InputError
from netsim.world.traffic.packets import Cursor

TRACE = "time_s,size_byte\n0.07,100\n0.08,200\n0.08,300\n0.11,400\n"  # it repeats after the mean gap of 20 ms


@pytest.fixture
def flows(model, steady, write):
    def flows(text, count=1, stay_s=0.12, slot_ms=1, keys=None, **packets):
        packets["trace"] = {"path": write("trace.csv", text)} | (keys or {})
        world = model(steady(count=count, stay_s=stay_s, packets=packets), clock__slot_ms=slot_ms).world(0)
        return [packets_of(world.sources, Cursor.at_first(world.sources), user) for user in range(count)]

    return flows


@pytest.mark.parametrize("slot_ms", [1, 0.1, 10])
@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (TRACE, {}),
        ("size_byte,gap_s\n100,0.01\n200,0\n300,0.03\n400,0.02\n", {}),
        ("Size (bytes);Gap (ms)\n100;10\n200;0\n300;30\n400;\n", {}),
        ("bytes,gap_ms\n0,5\n100,4\n0,6\n200,0\n300,30\n400,15\n", {}),
        ("time_ms,size_byte\n1900000000040,400\n1900000000000,100\n1900000000010,200\n1900000000010,300\n", {}),
        ('"No.","Time","Length"\n"1","0.00","100"\n"2","0.01","200"\n"3","0.01","300"\n"4","0.04","400"\n', {}),
        ("100 0\n200 10000\n300 10000\n400 40000\n", {"columns": {"size_byte": 1, "time_us": 2}}),
    ],
)
def test_the_first_user_meets_the_trace_from_its_first_row_again_and_again(flows, text, keys, slot_ms):
    slot, bits = np.transpose(flows(text, slot_ms=slot_ms, keys=keys)[0])
    assert slot * slot_ms == pytest.approx([0, 10, 10, 40, 60, 70, 70, 100])
    assert (bits / 8).tolist() == [100, 200, 300, 400] * 2


def test_other_users_come_at_any_moment_of_it(flows):
    others = [np.array(each) for each in flows(TRACE, count=600, stay_s=0.06, slot_ms=0.1)[1:]]
    assert all(sorted(each[:, 1] / 8) == [100, 200, 300, 400] for each in others)
    phases = [each[each[:, 1] == 800, 0][0] / 600 for each in others]
    assert stats.kstest(phases, "uniform").pvalue > 0.001
    assert all((each[each[:, 1] == 3200, 0] - each[each[:, 1] == 800, 0]) % 600 == 400 for each in others)


def test_packets_that_share_whole_seconds_are_spread_through_them(flows):
    text = "time_s,size_byte\n" + "7,100\n" * 4 + "8,100\n" * 2
    assert [slot for slot, _ in flows(text, stay_s=1.6)[0]] == [0, 250, 500, 750, 1000, 1500]


def test_jitter_moves_each_packet_and_loses_none(flows):
    slot, bits = np.transpose(flows("size_byte,gap_ms\n1,20\n2,20\n", stay_s=20, jitter_ms={"uniform": [-4, 4]})[0])
    assert (bits / 8).tolist() == [1, 2] * 500
    assert set(slot - 20 * np.arange(1000)) == set(range(8))


def test_large_frames_miss_their_budget(run, steady, write):
    # 10 Mbit/s carry 12,500 bytes in a budget.
    write("frames.csv", "time_ms,size_byte\n" + "".join(f"{20 * n},{5000 if n % 5 else 20000}\n" for n in range(20)))
    results = run(steady(count=1, stay_s=0.4, packets={"trace": "frames.csv", "budget_ms": 10}), ["edf"])
    assert results.users["packets"].tolist() == [20]
    assert results.trials.loc[0, ["missed", "undelivered", "offered_load"]].tolist() == pytest.approx([0.2, 0.5, 0.32])


def test_each_class_has_its_own_trace_beside_drawn_flows(model, steady, write):
    write("a.csv", "size_byte,gap_ms\n1,10\n2,10\n")
    write("b.csv", "size_byte,gap_ms\n3,10\n4,10\n5,10\n")
    kinds = {"a": {"trace": "a.csv"}, "c": {"size_byte": 9}, "b": {"trace": "b.csv"}}
    classes = {name: {"share": 1 / 3, "packets": packets} for name, packets in kinds.items()}
    built = model(steady(count=30, stay_s=0.1, classes=classes))
    sources = built.world(0).sources
    sizes = {frozenset(bits / 8 for _, bits in packets_of(sources, Cursor.at_first(sources), n)) for n in range(30)}
    assert sizes == {frozenset(each) for each in ({1, 2}, {3, 4, 5}, {9})}
    write("b.csv", "size_byte,gap_ms\n3,10\n4,10\n5,11\n")
    assert model(steady(count=30, stay_s=0.1, classes=classes)).inputs() != built.inputs()


def test_a_trace_replaces_an_inherited_size_and_interval(model, steady, write):
    scenario = steady(count=1, packets={"size_byte": 40, "interval_ms": 1})
    assert model(scenario, downlink__users__packets__trace=write("t.csv", TRACE)).demand.interval_s.tolist() == [0.015]


@pytest.mark.parametrize(
    ("text", "packets", "fault"),
    [
        (TRACE, {"size_byte": 9}, "either size_byte or trace"),
        (TRACE.replace("200", "-2"), {}, "line 3"),
        (TRACE.replace("200", ""), {}, "line 3"),
        (TRACE.replace("0.07", ""), {}, "line 2: time_s has no value"),
        ("time_s,size_byte\n0,12.5\n0.02,50\n", {}, "whole bytes"),
        ("time_s,size_byte\n4,100\n", {}, "at one time"),
        ("time_ms,size_byte\n0,20000\n0.02,20000\n", {}, "unit of time_ms"),
        ("time,size_byte\n" + "".join(f"{20 * n},9\n" for n in range(9)), {}, "milliseconds or seconds"),
        ("time_s,size_byte\n" + "".join(f"{n % 9},9\n" for n in range(18)), {}, "line 11: the time starts again"),
        ("flow,time_s,size_byte\na,0,9\nb,1,9\n", {}, "line 3: this is a second flow"),
        ("Time,Destination,Length\n0,10.0.0.2,1500\n0.01,10.0.0.1,60\n", {}, "second flow, by its destination"),
        ("time,bytes\n" + "".join(f"{16 * (n // 9) + n % 9 / 10},9\n" for n in range(45)), {}, "milliseconds or"),
        ("time,bytes\n" + "".join(f"0.0{n * n % 7},9\n" for n in range(45)), {}, "may hold gaps or times"),
        ("gap_ms,bytes\n" + "".join(f"20,{1200 * n}\n" for n in range(45)), {}, "running total"),
        ("gap_s,size_byte\n,9\n1,9\n", {}, "line 2: the gap"),
        ("gap_s,size_byte\n1e-9,1\n", {"stay_s": 100}, "limit of 2,000,000,000 packets"),
        ("gap_s,size_bits\n1,800\n", {"keys": {"columns": {"size_byte": "size_bits"}}}, "another unit"),
    ],
)
def test_a_faulty_trace_is_refused(flows, text, packets, fault):
    with pytest.raises(InputError, match=fault):
        flows(text, **packets)
