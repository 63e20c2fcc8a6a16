"""Which model serves: the pinned one, else the newest promoted one. Never one that has seen the bar in hand."""

import logging

from agent.errors import UserError
from agent.journal.book import Book
from agent.models import Model, ModelError, ModelStore
from agent.recipe import Recipe, recipe_key
from agent.settings import Settings

log = logging.getLogger(__name__)
_WARN_AT_SHARE_OF_EXPIRY = 0.8


def newest_promoted(
    book: Book, store: ModelStore, recipe: str, until: int, loaded: Model | None = None
) -> Model | None:
    """A model whose file is damaged is reported, and the one before it takes its place."""
    while (record := book.trainings.newest_with(("promoted",), recipe, until)) and record.model:
        if model := _load(book, store, record.model, loaded):
            return model
    return None


def _load(book: Book, store: ModelStore, name: str, loaded: Model | None) -> Model | None:
    try:
        return loaded if loaded and loaded.name == name else store.load(name)
    except ModelError as error:
        log.error("%s: %s", book.market, error)
        book.trainings.mark_damaged(name, str(error))
        return None


def pin(book: Book, model: Model, settings: Settings) -> None:
    if recipe_key(model.card.recipe, model.card.features_version) != recipe_key(settings.recipe()):
        present = settings.model_dump(mode="json")
        differing = [
            f"{section}.{key} = {value}"
            for section, values in model.card.recipe.items()
            for key, value in values.items()
            if present[section][key] != value
        ]
        raise UserError(
            f"{model.name} was made for {', '.join(differing) or 'older features'}. Set that, or train anew."
        )
    book.update(pinned_model=model.name)


class Serving:
    def __init__(self, recipe: Recipe, book: Book, store: ModelStore) -> None:
        self._recipe, self._book, self._store = recipe, book, store
        self.model: Model | None = None
        self.age = 0  # stored bars that are newer than the model
        self._warned = False

    def choose(self, newest_bar: int) -> Model | None:
        """The model for the bars after `newest_bar`."""
        model = self._pinned(newest_bar)
        model = model or newest_promoted(self._book, self._store, self._recipe.key, newest_bar, self.model)
        if model is not self.model:
            self.model, self._warned = model, False
            self.age = self._book.count_bars(after=model.card.until) if model else 0
            self._book.update(
                serving_model=model and model.name, model_age=self.age, model_expiry=self._recipe.expiry_bars
            )
            if model:
                log.info("%s: now serving %s", self._book.market, model.name)
        return model

    def grow_older(self, bars: int) -> None:
        self.age += bars
        expiry = self._recipe.expiry_bars
        if self.model and not self._warned and self.age >= _WARN_AT_SHARE_OF_EXPIRY * expiry:
            self._warned = True
            log.warning(
                "%s: %s is %d bars old and gives no signal from %d on. Run `fractor train`, or check retrain.schedule.",
                self._book.market, self.model.name, self.age, expiry,
            )  # fmt: skip

    def _pinned(self, newest_bar: int) -> Model | None:
        name = self._book.state().pinned_model
        if name is None:
            return None
        model = _load(self._book, self._store, name, self.model)
        if model is None or recipe_key(model.card.recipe, model.card.features_version) != self._recipe.key:
            log.warning("%s: %s is unpinned, as it is damaged or was made for other settings.", self._book.market, name)
            self._book.update(pinned_model=None)
            return None
        return model if model.card.until <= newest_bar else None
