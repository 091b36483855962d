from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


class Json(Generic[T]):
    """How a value is kept in a text column."""

    def __init__(self, shape: Any) -> None:
        self._adapter: TypeAdapter[T] = TypeAdapter(shape)

    def dump(self, value: T) -> str:
        return self._adapter.dump_json(value).decode()

    def load(self, text: str) -> T:
        return self._adapter.validate_json(text)
