"""Compiles a kernel that another kernel calls, as far as LLVM's IR and no further.

Numba would optimise each one, make machine code and a Python wrapper for it, and then do all that
again in every caller that inlines it. Here only the kernel that Python calls is finished.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.typing.templates import AbstractTemplate


class _UnfinishedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """The caller optimises it, once it is inlined."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    target = dispatcher.targetctx
    dispatcher.targetdescr.options.parse_as_flags(flags, dispatcher.targetoptions)
    flags.no_compile = flags.no_cpython_wrapper = True
    library = _UnfinishedLibrary(target.codegen(), dispatcher.__qualname__)
    result = compiler.compile_extra(
        dispatcher.typingctx, target, dispatcher.py_func, arguments, None, flags, {}, library
    )
    target.insert_user_function(result.fndesc, result.fndesc, [library])
    return result


def inner_type(function: Callable[..., Any], choose: Callable[[tuple[Any, ...]], Any]) -> Any:
    """The type that a kernel has inside others. `choose` gives the kernel for some arguments."""
    compiled: dict[tuple[Any, ...], Any] = {}

    class Template(AbstractTemplate):
        key: Callable[..., Any] = function

        def generic(self, args: tuple[Any, ...], kws: object) -> Any:
            if args not in compiled:
                compiled[args] = _compile(choose(args), args)
            return compiled[args].signature

        def get_impl_key(self, sig: Any) -> Any:
            return compiled[sig.args].fndesc

    return types.Function(Template)
