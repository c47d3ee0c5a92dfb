"""The one error that is the caller's to mend."""


class InputError(ValueError):
    """A bad argument, setting, move or file. Commands show it as one line, with no traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


def printable(text: str) -> str:
    """With control characters spelt out, so that others' text cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def missing_extra(purpose: str, extra: str) -> InputError:
    # PyPI's `stackers` is another project, so the advice must not name it.
    return InputError(
        f"{purpose} needs the {extra} extra. In your clone of Stackers, run: "
        f'pip install -e ".[{extra}]"'
    )
