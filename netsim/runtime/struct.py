"""State with names, which Python and compiled code share. docs/architecture.md explains it.

numba's own containers don't serve a slot loop. A named tuple is unpacked on every call from Python, which takes longer
than a slot, and a structref counts references on each access. A Struct is one pointer, and counts nothing.
"""

import ctypes
import functools
import inspect
import operator
from collections import Counter
from typing import Annotated, Any, ClassVar, NamedTuple, NoReturn, Self, get_args

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.np.arrayobj import populate_array

from netsim.arrays import FloatArray, IntArray
from netsim.runtime.jit import Compiled, inlined

FloatMatrix = Annotated[FloatArray, 2]
IntMatrix = Annotated[IntArray, 2]
FloatRow = Annotated[FloatArray, "floats"]
IntRow = Annotated[IntArray, "integers"]

_definitions: Counter[str] = Counter()
_word_at = ctypes.c_int64.from_address


class _Array(types.Array):  # type: ignore[misc]
    """A Struct's array, or a part of one. Compiled code doesn't count a negative index from its end.

    That test on each index would cost the slot loops up to a fifth.
    """

    def __init__(self, dtype: Any, ndim: int, layout: str = "C", readonly: bool = False) -> None:
        super().__init__(dtype, ndim, layout, readonly, name=f"field({dtype}, {ndim}d, {layout}, {readonly})")

    def copy(self, *arguments: Any, **changes: Any) -> _Array:
        plain = super().copy(*arguments, **changes)
        return _Array(plain.dtype, plain.ndim, plain.layout, not plain.mutable)


class _Field(NamedTuple):
    kind: Any
    """Its numba type."""
    word: int
    """Where it starts, in words of 8 bytes. An array's words are its address and its shape."""
    row: int | None = None
    """If it is a row of the matrix that starts there."""


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, _Field], words: int, methods: dict[str, Compiled]) -> None:
        super().__init__(name)
        self.fields = fields
        self.words = words
        self.methods = methods
        self.parts = (*(each.kind for each in fields.values()), *methods.items())

    def __reduce__(self) -> tuple[Any, ...]:
        """Stored machine code needs only the name."""
        return _Type, (self.name, {}, 0, {})


class Struct:
    """Annotate fields as int, float, a contiguous array or matrix of either, or another Struct. Each starts empty.

    Compiled code may assign to numbers and into arrays. Only Python replaces an array, and it keeps them alive.
    """

    _numba_type_ = _Type("Struct", {}, 0, {})
    _empty_arrays: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        inherited = cls._numba_type_
        fields = dict(inherited.fields)
        words = inherited.words
        for name, annotation in inspect.get_annotations(cls).items():
            base, extra = get_args(annotation) if hasattr(annotation, "__metadata__") else (annotation, 1)
            if isinstance(extra, str):  # a row of the matrix of that name
                matrix = fields[extra]
                row = _rows(fields, extra)
                fields[name] = _Field(matrix.kind.copy(ndim=1), matrix.word, row)
                setattr(cls, name, _row(extra, row))
                continue
            fields[name] = _Field(_numba_type(base, extra), words)
            setattr(cls, name, _number(words, base) if base in (int, float) else _Pointer(name, fields[name], base))
            words += 1 + getattr(fields[name].kind, "ndim", 0)
        arrays = {
            name: each.kind for name, each in fields.items() if isinstance(each.kind, _Array) and each.row is None
        }
        cls._empty_arrays = {name: np.zeros((0,) * kind.ndim, kind.dtype.name) for name, kind in arrays.items()}
        methods = inherited.methods | {name: each for name, each in vars(cls).items() if isinstance(each, Compiled)}
        name = f"{cls.__module__}.{cls.__qualname__}"
        _definitions[name] += 1  # numba tells types apart by name, and a notebook may define a class again
        cls._numba_type_ = _Type(f"{name}{_definitions[name]}", fields, words, methods)

    def __init__(self, **values: Any) -> None:
        memory = (ctypes.c_int64 * self._numba_type_.words)()
        as_bytes = memoryview(memory).cast("B")
        self._ints, self._floats = as_bytes.cast("q"), as_bytes.cast("d")
        self._address = ctypes.addressof(memory)
        vars(self).update(self._empty_arrays)
        for name, value in values.items():
            if name not in self._numba_type_.fields:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            setattr(self, name, value)

    def copy(self) -> Self:
        """With the same numbers, and the very same arrays and Structs."""
        other = type(self)()
        other._ints[:] = self._ints
        vars(other).update({name: value for name, value in vars(self).items() if name in self._numba_type_.fields})
        return other

    def __reduce__(self) -> NoReturn:
        raise TypeError("a running simulation can't be copied")


class _Pointer:
    """An array or Struct field. Having no `__get__`, it is read like any attribute."""

    def __init__(self, name: str, field: _Field, annotation: Any) -> None:
        self.name = name
        self.field = field
        self.annotation = annotation
        kind = field.kind
        self.form = (np.dtype(kind.dtype.name), kind.ndim, True) if isinstance(kind, types.Array) else None

    def __set__(self, struct: Struct, value: Any) -> None:
        words = struct._ints
        word = self.field.word
        if self.form is None and isinstance(value, self.annotation):
            words[word] = value._address
        elif isinstance(value, np.ndarray) and (value.dtype, value.ndim, value.flags.c_contiguous) == self.form:
            words[word] = _word_at(id(value) + object.__basicsize__).value  # `value.ctypes.data`, five times as fast
            words[word + 1] = len(value)
            words[word + value.ndim] = value.shape[-1]
        else:
            raise TypeError(f"{self.name} should be {self.field.kind}")
        struct.__dict__[self.name] = value


def _number(word: int, kind: type) -> property:
    def put(struct: Struct, value: Any) -> None:
        (struct._ints if kind is int else struct._floats)[word] = kind(value)

    return property((lambda struct: struct._ints[word]) if kind is int else (lambda struct: struct._floats[word]), put)


def _row(matrix: str, row: int) -> property:
    return property(lambda struct: struct.__dict__[matrix][row])


def _rows(fields: dict[str, _Field], matrix: str) -> int:
    return sum(each.word == fields[matrix].word for each in fields.values()) - 1


def _numba_type(annotation: Any, dimensions: int) -> Any:
    if annotation in (FloatArray, IntArray):
        return _Array(numba.float64 if annotation == FloatArray else numba.int64, dimensions)
    return {int: numba.int64, float: numba.float64}.get(annotation) or annotation._numba_type_


class Columns(Struct):
    """A table whose FloatRow and IntRow fields are the rows of two blocks, so that a column moves as a whole."""

    floats: FloatMatrix
    integers: IntMatrix
    size: int
    """The columns that there is room for."""

    def resize(self, size: int) -> Self:
        """The columns that it had stay, and new ones are 0."""
        for name, kind, rows in _blocks(self._numba_type_):
            block: Any = np.zeros((rows, size), kind)
            if self.size:
                block[:, : self.size] = getattr(self, name)
            setattr(self, name, block)
        self.size = size
        return self

    @classmethod
    def span(cls, *names: str) -> slice:
        """Where these rows are in `floats` or `integers`, to take them in one go."""
        fields = [cls._numba_type_.fields[name] for name in names]
        first = fields[0].row or 0
        if [(each.word, each.row) for each in fields] != [(fields[0].word, first + n) for n in range(len(names))]:
            raise TypeError(f"{cls.__name__} should have these rows next to each other: {', '.join(names)}")
        return slice(first, first + len(names))

    @inlined
    def copy_column(self, column: int, source: Self, from_column: int) -> None:
        for row in range(len(self.floats)):
            self.floats[row, column] = source.floats[row, from_column]
        for row in range(len(self.integers)):
            self.integers[row, column] = source.integers[row, from_column]


@functools.cache
def _blocks(table: _Type) -> list[tuple[str, type, int]]:
    found = (("floats", float), ("integers", np.int64))
    return [(name, kind, rows) for name, kind in found if (rows := _rows(table.fields, name))]


def _at_address(_typing: Any, example: _Type, address: Any) -> Any:
    """In compiled code: the Struct of the example's class that has this `_address`, so that an array can list many."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], context.get_value_type(example))

    return example(example, address), generate


at_address = extending.intrinsic(_at_address)
extending.register_model(_Type)(extending.models.OpaqueModel)


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Type

    def generic_resolve(self, struct: _Type, name: str) -> Any:
        if name in struct.methods:
            return types.BoundFunction(struct.methods[name]._numba_type_.templates[0], struct)
        return struct.fields[name].kind if name in struct.fields else None


def _unbox(_struct: _Type, value: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(value, "_address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return extending.NativeValue(pointer)


def _word(builder: Any, pointer: Any, word: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [cgutils.intp_t(8 * word)], inbounds=True), kind.as_pointer())


def _fixed(builder: Any, pointer: Any, word: int, kind: Any) -> Any:
    """A word that only Python changes. LLVM would otherwise load it again after every store into an array."""
    value = builder.load(_word(builder, pointer, word, kind))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _get(context: Any, builder: Any, struct: _Type, pointer: Any, name: str) -> Any:
    kind, word, row = struct.fields[name]
    if isinstance(kind, types.Number):
        return builder.load(_word(builder, pointer, word, context.get_value_type(kind)))
    if not isinstance(kind, types.Array):
        return _fixed(builder, pointer, word, context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    eight = cgutils.intp_t(8)
    axes = range(kind.ndim) if row is None else [1]
    shape = [_fixed(builder, pointer, word + 1 + axis, cgutils.intp_t) for axis in axes]
    data = _fixed(builder, pointer, word, array.data.type)
    data = builder.gep(data, [builder.mul(shape[0], cgutils.intp_t(row or 0))], inbounds=True)
    populate_array(array, data, shape, [*(builder.mul(each, eight) for each in shape[1:]), eight], eight, None)
    return array._getvalue()


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, word, _ = signature.args[0].fields[name]
    if not isinstance(kind, types.Number):
        raise TypeError(f"compiled code can't replace {name}")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    builder.store(value, _word(builder, arguments[0], word, value.type))


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) else index


def _index(access: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """numba's own reading or writing of an element, which takes an unsigned index as it is."""
    array, index, *value = signature.args
    plain = signature.replace(args=(types.Array.copy(array), _unsigned(index), *value))
    unsigned = context.cast(builder, arguments[1], index, plain.args[1])
    return context.get_function(access, plain)(builder, (arguments[0], unsigned, *arguments[2:]))


for _kind in (types.Integer, types.BaseTuple):
    extending.lower_builtin(operator.getitem, _Array, _kind)(functools.partial(_index, operator.getitem))
    extending.lower_builtin(operator.setitem, _Array, _kind, types.Any)(functools.partial(_index, operator.setitem))
extending.register_model(_Array)(extending.models.ArrayModel)
extending.infer_getattr(_Fields)
extending.unbox(_Type)(_unbox)
extending.lower_getattr_generic(_Type)(_get)
extending.lower_setattr_generic(_Type)(_set)
