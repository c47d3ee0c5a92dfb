"""Has Numba compile an ordinary object's methods, with every index checked.

The object gets a Numba type of its own, which holds no data. Its methods become that type's, and
its other attributes become constants. Nothing is cached, so an edit never meets stale code.
"""

import copy
import inspect
import linecache
import re
import uuid
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.core.untyped_passes import IRProcessing

from stackers_env.errors import InputError
from stackers_env.kernels.fingerprint import is_library, names_in
from stackers_env.kernels.jit import extending, intrinsic

_OPTIONS = {"nopython": True, "boundscheck": True, "no_cfunc_wrapper": True, "parallel": False}
_WRAPPING = "Failed in", "- Resolution failure"
_CONSTANTS = np.ndarray, np.generic, bool, int, float, str, tuple, type(None), np.dtype, type


class _Function(CPUDispatcher):
    """It keeps its own error, as Numba buries that under those of its callers."""

    failures: dict[Any, Exception]

    def compile(self, sig: Any) -> Any:
        try:
            compiled = super().compile(sig)
        except Exception as error:
            self.failures.setdefault(self.py_func, error)
            raise
        self.failures.pop(self.py_func, None)
        return compiled


@numba.njit
def _no_actions() -> list[int]:
    return [0][:0]


@register_pass(mutates_CFG=False, analysis_only=False)
class _TypeEmptyLists(FunctionPass):
    """Numba cannot infer a type for `return []`, so that becomes `return _no_actions()`."""

    _name = "stackers_type_empty_lists"

    def __init__(self) -> None:  # Numba's own is abstract
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            match block.body[-3:]:
                case [ir.Assign(value=ir.Expr(op="build_list")) as made, _cast, ir.Return()]:
                    if not made.value.items:
                        name = block.scope.redefine("$no_actions", made.loc)
                        value = ir.Global("_no_actions", _no_actions, made.loc)
                        block.body.insert(-3, ir.Assign(value, name, made.loc))
                        made.value = ir.Expr.call(name, (), (), made.loc)
        return True


class _Pipeline(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_TypeEmptyLists, IRProcessing)
        passes.finalize()
        return [passes]


class Compiler:
    def __init__(self, owner: object, name: str) -> None:
        self._owner, self._name = owner, name
        self._copies: dict[object, Any] = {}
        self._failures: dict[Any, Exception] = {}
        self._kind: Any = type("Owner", (types.Dummy,), {})
        self._type = owners_type = self._kind(f"{type(owner).__name__}-{uuid.uuid4().hex[:6]}")
        self._teach_numba()

        @intrinsic
        def get_owner(_context: Any) -> Any:
            return owners_type(), lambda context, *_: context.get_dummy_value()

        self.get_owner = get_owner
        """Compiled code calls this for the object."""

    def in_python(self) -> Any:
        """A twin of the object. Python runs its methods, but their `njit` helpers are checked."""
        kind, twin = type(self._owner), copy.copy(self._owner)
        methods = {name: self._checked(found).py_func for name, found in self._methods()}
        object.__setattr__(twin, "__class__", type(kind.__name__, (kind,), methods))
        for name, value in getattr(self._owner, "__dict__", {}).items():
            if isinstance(value, Dispatcher):
                vars(twin)[name] = self._checked(value)
        return twin

    def _methods(self) -> list[tuple[str, FunctionType]]:
        members = inspect.getmembers_static(type(self._owner), inspect.isfunction)
        return [(name, found) for name, found in members if not name.startswith("__")]

    def entry_point(self, function: Callable[..., Any], signature: Any) -> Any:
        """A C function. What Numba cannot compile raises a short `InputError`."""
        try:
            return numba.cfunc(signature)(function)
        except Exception as error:  # Numba raises many kinds for code that it does not know
            raise InputError(f"Numba cannot compile {self._name}. {self._why(error)}") from error

    def _why(self, error: Exception) -> str:
        if not self._failures:
            return f"One of its methods returns the wrong kind of value: {_headline(error)}"
        function, error = next(iter(self._failures.items()))  # a callee fails before its caller
        code, place = function.__code__, getattr(error, "loc", None)
        is_inside = getattr(place, "filename", None) == code.co_filename
        line = place.line if place and is_inside else code.co_firstlineno
        source = linecache.getline(code.co_filename, line).strip()
        return f"In {function.__name__}(), line {line}, `{source}`: {_headline(error)}"

    def _teach_numba(self) -> None:
        types_of_members: dict[str, Any] = {}
        compiler = self

        class Members(AttributeTemplate):
            key = self._kind

            def generic_resolve(self, _owner: Any, member: str) -> Any:  # type: ignore[override]
                if member not in types_of_members:
                    types_of_members[member] = compiler._type_of(member)
                return types_of_members[member]

        def lower(context: Any, builder: Any, _owner: Any, _value: Any, member: str) -> Any:
            return context.get_constant_generic(
                builder, types_of_members[member], self._constant(member)
            )

        extending.register_model(self._kind)(extending.models.OpaqueModel)
        extending.infer_getattr(Members)
        extending.lower_getattr_generic(self._kind)(lower)
        for member, found in self._methods():
            self._lower_method(member, found)

    def _lower_method(self, member: str, function: FunctionType) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            call = context.get_function(numba.typeof(self._checked(function)), signature)
            context.add_linking_libs(call.libs)
            return call(builder, arguments)

        extending.lower_builtin((self._kind, member), self._kind, types.VarArg(types.Any))(lower)

    def _type_of(self, member: str) -> Any:
        found, owner = getattr(self._owner, member, None), self._type
        if not hasattr(self._owner, member):
            raise TypingError(f"the class has no attribute {member!r}")
        if not (inspect.ismethod(found) and found.__self__ is self._owner):
            kind = numba.typeof(self._constant(member))
            return kind.copy(readonly=True) if isinstance(kind, types.Array) else kind
        function = numba.typeof(self._checked(found.__func__))

        class Method(AbstractTemplate):
            key = self._kind, member

            def generic(self, args: tuple[Any, ...], kws: Any) -> Any:
                if function.dispatcher.is_compiling:
                    raise TypingError(f"{member}() calls itself. Use a loop, or an njit function")
                return function.get_call_type(self.context, (owner, *args), kws).as_method()

        return types.BoundFunction(Method, owner)

    def _constant(self, member: str) -> Any:
        value = getattr(self._owner, member)
        if isinstance(value, Dispatcher | FunctionType):
            return self._checked(value)
        if not isinstance(value, _CONSTANTS):
            raise TypingError(
                f"self.{member} is a {type(value).__name__}. Make it a number, an array or a tuple"
            )
        return np.array(value, order="C") if isinstance(value, np.ndarray) else value

    def _checked(self, given: Any) -> Any:
        """A compiled copy that checks its indices, and that calls only such copies."""
        if given in self._copies:
            return self._copies[given]
        source = getattr(given, "py_func", given)
        names = dict(source.__globals__)
        cells = tuple(CellType(cell.cell_contents) for cell in source.__closure__ or ())
        function = FunctionType(source.__code__, names, None, source.__defaults__, cells)
        function.__kwdefaults__ = source.__kwdefaults__
        options = getattr(given, "targetoptions", {}) | _OPTIONS
        checked: Any = _Function(function, getattr(given, "locals", {}), options, _Pipeline)
        checked.failures, self._copies[given] = self._failures, checked

        used = names_in(source.__code__)
        names |= {name: self._linked(names[name], used) for name in names.keys() & used}
        for cell in cells:
            cell.cell_contents = self._linked(cell.cell_contents, used)
        if not getattr(given, "_can_compile", True):  # its author gave the types
            for signature in given.nopython_signatures:
                checked.compile(signature)
            checked.disable_compile()
        return checked

    def _linked(self, value: Any, used: list[str], modules: tuple[ModuleType, ...] = ()) -> Any:
        """What a function's copy gets in place of something that it names."""
        if isinstance(value, Dispatcher):
            return self._checked(value)
        if not isinstance(value, ModuleType) or is_library(value.__name__) or value in modules:
            return value
        module = ModuleType(value.__name__)
        module.__getattr__ = partial(getattr, value)  # type: ignore[method-assign]
        for name in vars(value).keys() & used:
            setattr(module, name, self._linked(getattr(value, name), used, (*modules, value)))
        return module


def _headline(error: Exception) -> str:
    """The first sentence of a message that runs to pages, with any call that it goes on to show."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", str(error)).splitlines()]
    first, *rest = [line for line in lines if line and not line.startswith(_WRAPPING)] or [""]
    if rest and rest[0].startswith(">>> "):
        return f"it knows no {rest[0].removeprefix('>>> '):.200}"
    return f"{first:.200}"
