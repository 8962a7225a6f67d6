"""The parameters of the continual-learning trial, checked. docs/dib.md explains each."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

Schema = TypeVar("Schema", bound=BaseModel)
Strength = Annotated[float, Field(ge=0, le=1e15)]


class Settings(BaseModel, frozen=True, extra="forbid"):
    model: Literal["modular", "mlp"]
    router: Literal["dib", "rir"]
    ewc: bool
    multi_head: bool
    hidden_size: Annotated[int, Field(ge=1, le=8192)]
    ewc_strength: Strength
    reward_strength: Strength
    dataset: Literal["mnist-5k", "mnist", "fashion-mnist", "iwildcam"]
    scenario: Literal["split", "permuted"]
    epochs: Annotated[int, Field(ge=1)]
    joint: bool
    router_output: Literal["logits", "softmax"]
    epsilon_start: Annotated[float, Field(ge=0, le=1)]
    epsilon_clock: Literal["run", "task"]
    adam_state: Literal["new", "kept"]
    memnet_target: Literal["greedy", "taken"]
    router_state: Literal["kept", "new"]

    @model_validator(mode="after")
    def _combinations(self) -> Self:
        if self.joint and (self.model != "mlp" or self.ewc or self.multi_head):
            raise ValueError("joint training needs model: mlp, without ewc or multi_head")
        if self.dataset == "iwildcam" and self.scenario != "split":
            raise ValueError("iwildcam has only the split scenario")
        return self


def read_settings(parameters: dict[str, Any]) -> Settings:
    """Fill in the two defaults that depend on other parameters. Raises ValueError on bad input."""
    parameters = dict(parameters)
    if parameters["hidden_size"] is None:
        parameters["hidden_size"] = 2000 if parameters["model"] == "mlp" else 445
    if parameters["reward_strength"] is None:
        parameters["reward_strength"] = parameters["ewc_strength"]
    return validated(Settings, parameters)


def validated(schema: type[Schema], parameters: dict[str, Any]) -> Schema:
    """Raises a ValueError of one line, which names the first bad parameter."""
    try:
        return schema(**parameters)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if not error["loc"]:
            raise ValueError(str(error["ctx"]["error"])) from None
        wanted = error["msg"].replace("Input should", "it should")
        raise ValueError(f"{error['loc'][0]} cannot be {error['input']!r}: {wanted}") from None
