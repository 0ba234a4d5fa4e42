"""Carries a result or an exception from one process to another."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """What a function returned or raised, fit to be sent to another process."""

    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any) -> "Outcome":
        try:
            return cls(function(*arguments))
        except BaseException as error:
            return cls(error=error)

    def portable(self, rank: int) -> "Outcome":
        if self.error is None:
            return self
        import cloudpickle

        trace = "".join(traceback.format_exception(self.error))
        try:
            error = pickle.loads(cloudpickle.dumps(self.error))
            pickle.dumps(error)
        except Exception:
            error = RuntimeError(f"{type(self.error).__name__}: {self.error}")
        if not hasattr(error, "__notes__"):
            error.add_note(f"On rank {rank}:\n{trace}")
        return Outcome(error=error)

    def unwrap(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value
