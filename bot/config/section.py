from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # Deferred, because most sections are only ever validated as part of another.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
