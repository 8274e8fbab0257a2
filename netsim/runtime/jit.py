"""Compiling with numba. docs/architecture.md says when to use `jit` and when `kernel`.

numba optimises each function and makes its machine code, and then does both again in each caller. Here a function that
is called from compiled code is only translated. The function that Python calls is optimised once, with all it calls.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, Protocol, cast, overload

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, compiler, errors, imputils, registry
from numba.core.typing.templates import AbstractTemplate
from numba.np.arrayobj import populate_array

from netsim.arrays import either, element, frozen, packed, prefetch
from netsim.runtime.machine_code import Cache

DISABLED: bool = bool(numba.config.DISABLE_JIT)
"""With NUMBA_DISABLE_JIT=1 all code runs as plain Python, for a debugger."""


class CompileError(Exception):
    """numba's complaint about one function. Its own errors would be wrapped again in each caller."""


class _Translation(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code for a function and those it calls, to be linked into a caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Compiled(registry.CPUDispatcher):  # type: ignore[misc]
    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What compiled code takes this function for."""
        translate = functools.cache(self._translate)

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = self

            def generic(self, arguments: Any, _keywords: Any) -> Any:
                owner = [self.this] if hasattr(self, "this") else []  # the Struct, if it is a method
                signature = translate(*owner, *map(types.unliteral, arguments)).signature
                return signature.replace(args=signature.args[1:], recvr=self.this) if owner else signature

        def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            translated = translate(*signature.args)
            context.add_linking_libs([translated.library])
            return context.call_internal(builder, translated.fndesc, signature, arguments)

        self.targetctx.insert_func_defn([(call, self, (types.VarArg(types.Any),))])
        return types.Function(Call)

    def _translate(self, *kinds: Any) -> Any:
        flags = self.targetdescr.options.parse_as_flags(compiler.Flags(), self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _Translation(self.targetctx.codegen(), self.__name__)
        try:
            return compiler.compile_extra(self.typingctx, self.targetctx, self.py_func, kinds, None, flags, {}, library)
        except errors.NumbaError as error:
            raise CompileError(str(error)) from None

    def compile(self, signature: Any) -> Any:
        with self._cache.claim(signature):
            return super().compile(signature)


class _Decorator(Protocol):
    @overload
    def __call__[F: Callable[..., Any]](self, function: F, /, **options: Any) -> F: ...
    @overload
    def __call__[F: Callable[..., Any]](self, **options: Any) -> Callable[[F], F]: ...


def _jit(function: Any = None, /, *, signature: Any = None, **options: Any) -> Any:
    if function is None:
        return functools.partial(_jit, signature=signature, **options)
    if DISABLED:
        return np.errstate(all="ignore")(function)  # as quiet as machine code, where hashes wrap
    function.__annotations__ = {}  # numba would evaluate them, and some name what only mypy imports
    usual = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True}
    unless_asked = {"fastmath": False, "forceinline": False}  # or else numba takes them from the first caller
    compiled = Compiled(function, targetoptions=usual | unless_asked | options)
    compiled._cache = Cache(compiled)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


jit: _Decorator = _jit
"""`numba.njit`, with NumPy's division. With a `signature` it compiles at once, and for nothing else."""
kernel: _Decorator = functools.partial(_jit, _nrt=False)
"""For code that makes no arrays. It counts no references, which in a slot would cost more than the work."""
inlined: _Decorator = functools.partial(_jit, _nrt=False, forceinline=True)
"""A kernel that is copied into its callers: a small one in an inner loop."""


def direct[F: Callable[..., Any]](function: F, *examples: Any) -> F:
    """A compiled function without numba's look at its arguments' types, which can take longer than a slot.

    It is compiled once for the examples' classes. Nothing checks an array's dtype, or the arguments of the call.
    """
    if DISABLED:
        return function
    if (key := (function, *map(type, examples))) not in _entry_points:
        _entry_points[key] = cast(Compiled, function).compile(tuple(map(numba.typeof, examples)))
    return cast(F, _entry_points[key])


_entry_points: dict[Any, Any] = {}


def address_of(function: Any, *kinds: Any) -> int:
    """Of its machine code for these types, for `call_at`."""
    function.compile(kinds)
    compiled = function.overloads[kinds]
    for environment in compiled._find_referenced_environments():  # which `print` and `raise` need
        compiled.library.codegen.set_env(environment.env_name, environment)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@extending.intrinsic  # type: ignore[untyped-decorator]
def call_at(_typing: Any, address: Any, first: Any, second: Any) -> Any:
    """In compiled code: call a function of two Structs that returns an integer, and pass on what it raises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        kinds = signature.args[1:]
        function = builder.inttoptr(arguments[0], convention.get_function_type(types.int64, kinds).as_pointer())
        status, answer = convention.call_function(builder, function, types.int64, kinds, arguments[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return answer

    return types.int64(address, first, second), generate


# The functions of `netsim.arrays` in compiled code.


@extending.type_callable(element)  # type: ignore[untyped-decorator]
def _element_type(_context: Any) -> Any:
    return lambda values, i: types.unliteral(getattr(values, "dtype", values))


@extending.lower_builtin(element, types.Any, types.Integer)  # type: ignore[untyped-decorator]
def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if not isinstance(signature.args[0], types.Array):
        return arguments[0]
    return context.get_function(operator.getitem, signature)(builder, arguments)


@extending.type_callable(either)  # type: ignore[untyped-decorator]
def _either_type(context: Any) -> Any:
    def typer(condition: Any, if_true: Any, if_false: Any) -> Any:
        kind = context.unify_types(types.unliteral(if_true), types.unliteral(if_false))
        return kind(types.boolean, kind, kind)

    return typer


@extending.lower_builtin(either, types.Boolean, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _either(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    chosen = builder.select(*arguments)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@extending.type_callable(frozen)  # type: ignore[untyped-decorator]
def _frozen_type(_context: Any) -> Any:
    return lambda array: array.copy(readonly=True)


@extending.lower_builtin(frozen, types.Array)  # type: ignore[untyped-decorator]
def _frozen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return imputils.impl_ret_borrowed(context, builder, signature.return_type, arguments[0])


@extending.type_callable(packed)  # type: ignore[untyped-decorator]
def _packed_type(_context: Any) -> Any:
    return lambda array, rows, columns: types.Array(array.dtype, 2, "C", readonly=not array.mutable)


@extending.lower_builtin(packed, types.Array, types.Integer, types.Integer)  # type: ignore[untyped-decorator]
def _packed(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """numba's `reshape` would be a call. The view counts no reference, so the caller must keep the array alive."""
    flat = context.make_array(signature.args[0])(context, builder, arguments[0])
    view = context.make_array(signature.return_type)(context, builder)
    strides = [builder.mul(arguments[2], flat.itemsize), flat.itemsize]
    return populate_array(view, flat.data, arguments[1:], strides, flat.itemsize, None)._getvalue()


@extending.type_callable(prefetch)  # type: ignore[untyped-decorator]
def _prefetch_type(_context: Any) -> Any:
    return lambda array, i: types.none


@extending.lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    options = [cgutils.int32_t(each) for each in (0, 3, 1)]  # to be read, kept close, and as data
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *options])
    return context.get_dummy_value()
