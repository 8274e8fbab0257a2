import copy
import gc
import pickle

import numpy as np
import pytest

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import inlined, kernel
from netsim.runtime.struct import Columns, FloatMatrix, FloatRow, IntRow, Struct


class Tank(Struct):
    level: float
    drips: int

    @inlined
    def drip(self, size):
        self.level += size
        self.drips += 1


class LeakyTank(Tank):
    leak: float

    @inlined
    def drip(self, size):
        self.level += size - self.leak


class Farm(Struct):
    sizes: FloatArray
    days: int
    rain: FloatMatrix
    wet_days: IntArray
    tank: Tank

    @kernel
    def collect(self):
        for day in range(self.rain.shape[0]):
            for field in range(self.rain.shape[1]):
                self.tank.drip(self.rain[day, field] * self.sizes[field])
                self.wet_days[field] += self.rain[day, field] > 0
            self.days += 1
        return len(self.sizes)


class Table(Columns):
    bits: FloatRow
    user: IntRow
    total: float
    rate: FloatRow

    @kernel
    def scale(self):
        for i in range(len(self.rate)):
            self.rate[i] = self.bits[i] * self.user[i]


@kernel
def drip_twice(tank, size):
    tank.drip(size)
    tank.drip(size)


def farm():
    rain = np.array([[1.0, 0, 2], [3, 0, 0]])
    return Farm(sizes=np.array([1.0, 10, 100]), rain=rain, wet_days=np.zeros(3, np.int64), tank=Tank(level=0.5))


def test_python_and_compiled_code_see_each_others_writes():
    made = farm()
    made.days = 2**40
    gc.collect()  # nothing but the Struct holds its arrays
    assert made.collect() == 3
    assert (made.tank.level, made.tank.drips, made.days) == (0.5 + 1 + 200 + 3, 6, 2**40 + 2)
    assert made.wet_days.tolist() == [2, 0, 1]


def test_compiled_code_follows_an_array_or_a_struct_that_python_has_replaced():
    made = farm()
    made.collect()
    made.rain, made.tank = np.array([[0.0, 4]]), Tank()
    made.collect()
    assert (made.tank.level, made.tank.drips) == (40, 2)


def test_numbers_start_at_zero_and_arrays_empty():
    empty = Farm()
    assert (empty.collect(), empty.days, empty.rain.shape, empty.wet_days.dtype) == (0, 0, (0, 0), np.int64)


def test_a_caller_is_compiled_for_each_class_and_a_subclass_keeps_the_fields():
    tank, leaky = Tank(), LeakyTank(level=100, leak=1)
    drip_twice(tank, 3.0)
    drip_twice(leaky, 3.0)
    assert (tank.level, tank.drips, leaky.level, leaky.drips) == (6, 2, 104, 0)


@pytest.mark.parametrize(
    "values",
    [
        {"sizes": np.zeros(3, np.float32)},
        {"sizes": np.zeros(3, np.int64)},
        {"sizes": np.zeros(6)[::2]},
        {"sizes": np.zeros((3, 1))},
        {"sizes": [1.0]},
        {"rain": np.zeros((2, 3)).T},
        {"tank": Table()},
        {"size": 3},
    ],
)
def test_what_compiled_code_would_misread_is_refused_by_name(values):
    with pytest.raises(TypeError, match=next(iter(values))):
        Farm(**values)


def test_compiled_code_cannot_replace_an_array():
    @kernel
    def shorten(farm):
        farm.sizes = farm.sizes[1:]

    with pytest.raises(TypeError, match="can't replace sizes"):
        shorten(farm())


def test_a_copy_has_its_own_numbers_and_the_same_arrays():
    first = farm()
    second = first.copy()
    second.collect()
    assert (first.days, second.days, first.tank.drips, first.wet_days.tolist()) == (0, 2, 6, [2, 0, 1])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_its_addresses_never_reach_a_pickle(duplicate):
    with pytest.raises(TypeError, match="can't be copied"):
        duplicate(farm())


def test_a_table_keeps_its_columns_as_it_grows():
    table = Table(total=7).resize(2)
    table.bits[:], table.user[:] = (1.5, 2.5), (2, 4)
    table.resize(3).scale()
    assert (table.bits.tolist(), table.user.tolist(), table.rate.tolist()) == ([1.5, 2.5, 0], [2, 4, 0], [3, 10, 0])
    assert (table.size, table.total) == (3, 7)


def test_a_column_moves_as_a_whole():
    source, table = Table().resize(2), Table().resize(3)
    source.bits[1], source.user[1], source.rate[1] = 1.5, 2, 3.5
    table.copy_column(2, source, 1)
    assert (table.bits.tolist(), table.user.tolist(), table.rate.tolist()) == ([0, 0, 1.5], [0, 0, 2], [0, 0, 3.5])


def test_rows_are_taken_in_one_go_only_if_they_are_neighbours_in_that_order():
    assert (Table.span("bits", "rate"), Table.span("rate")) == (slice(0, 2), slice(1, 2))
    for names in (("rate", "bits"), ("user", "rate")):
        with pytest.raises(TypeError, match="next to each other"):
            Table.span(*names)
