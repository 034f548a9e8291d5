"""Recipes as `--recipe` names them: `flat`, or `flat,epochs=3,learning_rate=2e-4`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from classify.fitting import with_defaults
from classify.recipes import Options, Settings, configure
from equipoise.console import listing, quote
from equipoise.errors import UserError

_FOR_ALL = {"recipe", "seed", "max_cost"}
_KEYS = sorted(Options.__annotations__.keys() - _FOR_ALL)


@dataclass(frozen=True)
class Contender:
    """A named recipe. Each run trains all its `candidates` and keeps the best one on dev."""

    name: str
    candidates: tuple[Settings, ...]

    @property
    def trains(self) -> bool:
        """Whether more training rows could change it."""
        return self.candidates[0].recipe != "prompt"


def read_contenders(specs: Sequence[str], shared: Mapping[str, Any]) -> list[Contender]:
    """One contender for each spec, whose own settings take the place of the `shared` ones."""
    prompts = [spec.split(",")[0].strip() == "prompt" for spec in specs]
    # --llm and --shots are meant for the prompted recipes; with none, `configure` refuses them.
    trained = {**shared, "llm": None, "shots": None} if any(prompts) else shared
    contenders = [
        _read(spec, shared if prompt else trained)
        for spec, prompt in zip(specs, prompts, strict=True)
    ]
    names = [contender.name for contender in contenders]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise UserError(f"The recipe {listing(twice)} is given twice. Leave one out, or rename it.")
    return contenders


def _read(spec: str, shared: Mapping[str, Any]) -> Contender:
    recipe, *parts = (part.strip() for part in spec.split(","))
    # An address may hold a password, so no report or message repeats it.
    spec = ",".join([recipe, *(part for part in parts if "://" not in part)])
    name, values = spec, defaultdict(list)
    for part in parts:
        key, _, value = (piece.strip() for piece in part.partition("="))
        key = key.replace("-", "_")
        if not value:
            raise UserError(f"In --recipe {quote(spec)}, write {quote(part)} as SETTING=VALUE.")
        if key == "name":
            name = value
        elif key in Settings.model_fields and key not in _FOR_ALL:
            values[key].append(value)
        else:
            raise UserError(
                f"In --recipe {quote(spec)}, {quote(key)} is not a setting. "
                f"Use one of: name, {', '.join(_KEYS)}."
            )
    choices = (dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()))
    options: list[Any] = [{**shared, **choice, "recipe": recipe} for choice in choices]
    candidates = tuple(dict.fromkeys(with_defaults(configure(**each)) for each in options))
    if recipe == "prompt" and len(candidates) > 1:
        raise UserError(
            f"The prompt recipe is not tuned: in {quote(spec)}, give each setting once."
        )
    return Contender(name, candidates)
