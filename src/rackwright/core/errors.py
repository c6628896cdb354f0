"""The two ways a command ends badly: bad input (exit 2) and a failed step (exit 1)."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

Key = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Problem:
    """One mistake in a file."""

    file: str
    line: int
    key: str
    message: str
    fix: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        text = ": ".join(part for part in (place, self.key, self.message) if part)
        return f"{text}\n  fix: {self.fix}" if self.fix else text


class BadInputError(Exception):
    """Everything that is wrong with the input, in file order. Nothing was written."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(set(problems)))
        super().__init__("\n".join(map(str, self.problems)))

    @classmethod
    def of(cls, file: object, message: str, fix: str = "", line: int = 0) -> "BadInputError":
        """Return the error for a single problem, in a file or in an option that `file` names."""
        return cls([Problem(str(file), line, "", message, fix)])


class SpecError(ValueError):
    """A mistake found by code that knows the key but not the file and line.

    Inside a validator `key` is relative to the value being checked; elsewhere to the file's top.
    """

    def __init__(self, message: str, fix: str = "", key: Key = ()) -> None:
        super().__init__(message)
        self.message, self.fix, self.key = message, fix, key


class MultipleError(ValueError):
    """Several mistakes found by one pass."""

    def __init__(self, mistakes: Iterable[SpecError]) -> None:
        self.mistakes = tuple(mistakes)
        super().__init__("; ".join(mistake.message for mistake in self.mistakes))


class StepFailedError(Exception):
    """A step ran, or was refused for safety, and did not reach its goal."""


def raise_all(mistakes: list[SpecError]) -> None:
    """Raise the errors together as one `MultipleError`, if there are any."""
    if mistakes:
        raise MultipleError(mistakes)


def spelled(word: str, choices: Collection[str]) -> str:
    """Return the one choice that `word` is in some letter case, or else `word` as it is."""
    if word in choices:
        return word
    alike = [choice for choice in choices if choice.lower() == word.lower()]
    return str(alike[0]) if len(alike) == 1 else word


def choices(option: str, given: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    """Return the names in these comma-separated lists as `known` spells them, or refuse one."""
    names = tuple(spelled(name.strip(), known) for entry in given for name in entry.split(","))
    for name in names:
        if name not in known:
            raise BadInputError.of(option, f"'{name}' is not a choice", suggest(name, known))
    return names


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return the likely fix for a name that is not among `choices`."""
    known = list(choices)
    if close := get_close_matches(str(word).lower(), known, n=1):
        return f"did you mean '{close[0]}'?"
    if not known:
        return "none is declared; declare it first"
    return "use one of: " + ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
