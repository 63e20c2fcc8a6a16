"""Models as immutable files: safetensors, with a JSON card and a checksum in the header."""

import difflib
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ConfigDict

from agent.errors import UserError
from agent.home import write_atomically
from agent.market import Market
from agent.times import as_datetime
from strategies.base import State

MODEL_VERSION = 1
_SUFFIX = ".safetensors"


class ModelError(UserError):
    """A model file is missing, damaged or too new."""


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    market: Market
    recipe: dict[str, Any]  # strategy, architecture, features and label, as sections of the settings
    features_version: int
    training: dict[str, Any]  # the training settings, with the seed
    device: str
    first_time: int  # the oldest bar that it or an ancestor saw
    fitted_until: int  # later bars were held out
    until: int  # the newest bar that it was judged on; it may serve only later ones
    parent: str | None
    generation: int  # warm starts since the last fresh one
    fresh_bars: int  # how many bars that fresh start had
    base_rate: list[float]
    geometry_weights: list[list[float]]
    held_out_bars: int
    scores: dict[str, dict[str, float | None]]  # held out: of the model, and of each baseline


@dataclass(frozen=True)
class Model:
    name: str
    card: Card
    state: State


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        return sorted(path.name.removesuffix(_SUFFIX) for path in self.folder.glob(f"*{_SUFFIX}"))

    def publish(self, card: Card, state: State) -> Model:
        """The name ends in the start of the checksum, so the same training always gives the same name."""
        content, checksum = _pack(card.model_dump(mode="json"), state)
        strategy = card.recipe["strategy"]["name"].rpartition(":")[2]
        words = [*card.market, strategy, f"{as_datetime(card.until):%Y%m%d}", checksum[:8]]
        name = "-".join(re.sub(r"[^A-Za-z0-9-]|^-", "_", word) for word in words)
        write_atomically(self._path(name), content)
        return Model(name, card, state)

    def load(self, name: str) -> Model:
        if name not in (names := self.names()):
            nearest = "".join(f' The nearest is "{each}".' for each in difflib.get_close_matches(name, names, n=1))
            raise ModelError(f'There is no model "{name}" in {self.folder}.{nearest} `fractor model list` shows them.')
        card, state = _unpack(self._path(name))
        return Model(name, Card.model_validate(card), state)

    def delete(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def save_checkpoint(self, key: str, state: State) -> None:
        write_atomically(self._checkpoint, _pack({"key": key}, state)[0])

    def load_checkpoint(self, key: str) -> State | None:
        """What an interrupted training with the same key left behind."""
        try:
            header, state = _unpack(self._checkpoint)
        except ModelError:
            return None
        return state if header["key"] == key else None

    def drop_checkpoint(self) -> None:
        self._checkpoint.unlink(missing_ok=True)

    @property
    def _checkpoint(self) -> Path:
        return self.folder / "training.checkpoint"

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}{_SUFFIX}"


def _pack(card: dict[str, Any], state: State) -> tuple[bytes, str]:
    arrays = {name: np.array(array, order="C") for name, array in state.arrays.items()}
    header = json.dumps({"card": card, "facts": state.facts}, sort_keys=True)
    checksum = _checksum(header, arrays)
    return safetensors.numpy.save(arrays, {"format": str(MODEL_VERSION), "json": header, "sha256": checksum}), checksum


def _unpack(path: Path) -> tuple[dict[str, Any], State]:
    advice = "Restore it from a backup, or run `fractor train`."
    try:
        with safetensors.safe_open(path, "numpy") as file:  # type: ignore[no-untyped-call, unused-ignore]
            metadata, arrays = file.metadata() or {}, {name: file.get_tensor(name) for name in file.offset_keys()}
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(f"The model file {path} cannot be read ({error}). {advice}") from None
    if metadata.get("format", "").isdigit() and int(metadata["format"]) > MODEL_VERSION:
        raise ModelError(
            f"The model file {path} has format {metadata['format']}, from a newer Fractor. Upgrade Fractor."
        )
    if _checksum(metadata.get("json", ""), arrays) != metadata.get("sha256"):
        raise ModelError(f"The model file {path} does not match its checksum. {advice}")
    header = json.loads(metadata["json"])
    return header["card"], State(arrays, header["facts"])


def _checksum(header: str, arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
