"""Long work as a generator, so that one piece of code serves a responsive window and a blocking script.

It yields nothing where the interface may redraw, a `Status` to say where it is, and a `Call` for the core.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

Result = TypeVar("Result")
Passed = TypeVar("Passed")


@dataclass(frozen=True)
class Call:
    """Work that a worker process can do."""

    function: Callable[..., Any]  # it takes `progress`
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    watcher: Callable[[Any], None] | None = None  # given what the function passes to `watch`
    prefix: str = ""
    span: tuple[float, float] = (0.0, 1.0)  # its share of the whole work

    def overall(self, step: str, done: float) -> tuple[str, float]:
        return self.prefix + step, self.span[0] + done * (self.span[1] - self.span[0])


@dataclass(frozen=True)
class Status:
    """The present step, and the share of the whole work that is done."""

    step: str
    done: float


Step: TypeAlias = Call | Status | None
Steps: TypeAlias = Generator[Step, Any, Result]


def remote(function: Callable[..., Result], /, *args: object, **kwargs: object) -> Steps[Result]:
    """Runs a function of the core: in the worker if there is a window to keep alive, or else at once."""
    result: Result = yield Call(function, args, kwargs)
    return result


def relayed(
    steps: Steps[Result], answer: Callable[[Step], Generator[Passed, Any, object]]
) -> Generator[Passed, Any, Result]:
    """Runs the steps, sending each the value of `answer` or throwing in its error."""
    with closing(steps):
        try:
            step = next(steps)
            while True:
                try:
                    value = yield from answer(step)
                except Exception as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(value)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def part(
    steps: Steps[Result], prefix: str, start: float, end: float, watcher: Callable[[Any], None] | None = None
) -> Steps[Result]:
    """The steps as the stretch from `start` to `end` of a larger work."""

    def within(done: float) -> float:
        return start + done * (end - start)

    def passed_on(step: Step) -> Steps[object]:
        if isinstance(step, Status):
            step = Status(prefix + step.step, within(step.done))
        elif step:
            span = within(step.span[0]), within(step.span[1])
            step = replace(step, prefix=prefix + step.prefix, span=span, watcher=step.watcher or watcher)
        return (yield step)

    return relayed(steps, passed_on)


def finish(steps: Steps[Result], progress: Callable[[str, float], None] = lambda step, done: None) -> Result:
    """Runs the steps to their end in this process."""

    def at_once(step: Step) -> Generator[None, None, object]:
        yield from ()
        if isinstance(step, Call):
            return step.function(*step.args, **step.kwargs, progress=lambda *at: progress(*step.overall(*at)))
        if step:
            progress(step.step, step.done)
        return None

    try:
        next(relayed(steps, at_once))
    except StopIteration as stop:
        result: Result = stop.value
    return result
