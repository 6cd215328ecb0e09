"""What the service takes, and its limits."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MOST_BYTES, MOST_TEXTS, LONGEST_TEXT, LONGEST_EXPLAINED = 1_000_000, 256, 100_000, 2000

Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Texts = Annotated[list[Text], Field(max_length=MOST_TEXTS)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Predict(Strict):
    """`pairs` and `groups` have one entry for each text. The options replace those of the command line."""

    texts: Texts
    pairs: Texts | None = None
    groups: Annotated[list[Text | None], Field(max_length=MOST_TEXTS)] | None = None
    top_k: int | None = None
    reject: float | None = None
    thresholds: dict[str, float] | None = None


class Explain(Strict):
    text: Annotated[str, Field(min_length=1, max_length=LONGEST_EXPLAINED)]
    pair: Annotated[str, Field(max_length=LONGEST_EXPLAINED)] | None = None
    group: Text | None = None
    label: Text | None = None


class Pair(Strict):
    text: Text
    text_pair: Text | None = None


class Parameters(BaseModel):
    top_k: Annotated[int, Field(ge=1)] | None = None


class Inference(BaseModel):
    """Hugging Face's text-classification protocol."""

    inputs: Text | Pair | Annotated[list[Text | Pair], Field(max_length=MOST_TEXTS)]
    parameters: Parameters | None = None
