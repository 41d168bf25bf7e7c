"""What every table of judgehouse.toml has in common."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from judgehouse.ingest.settings import FUNCTION_NAME


def _function_name(text: str) -> str:
    if not re.fullmatch(FUNCTION_NAME, text):
        raise ValueError('name a function as "module:name" or "file.py:name"')
    return text


FunctionName = Annotated[str, AfterValidator(_function_name)]


class Section(BaseModel):
    """An unknown key is an error, since it is most often a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)
