"""One market's trainings. These are the rows that a process other than the loop may write."""

import time

from agent.journal.database import Journal
from agent.journal.records import EpochRecord, TrainingRecord


class Trainings:
    def __init__(self, journal: Journal, market: int) -> None:
        self._journal, self._market = journal, market

    def begin(self, recipe: str, until: int) -> int:
        """Call it holding the training lock: any other training still marked as running was then cut short."""
        with self._journal.transaction():
            self._journal.rows("UPDATE trainings SET status = 'interrupted' WHERE status = 'running'")
            row = (self._market, recipe, until, time.time(), "running")
            self._journal.insert("trainings", ("market", "recipe", "until", "started", "status"), [row])
            return int(self._journal.value("SELECT last_insert_rowid()"))

    def add_epoch(self, training: int, epoch: EpochRecord) -> None:
        self._journal.insert("epochs", ("training", *EpochRecord._fields), [(training, *epoch)], "REPLACE")

    def finish(self, training: int, status: str, model: str | None, verdict: str) -> TrainingRecord:
        query = "UPDATE trainings SET status = ?, model = ?, verdict = ?, seconds = ? - started WHERE id = ?"
        self._journal.rows(query, status, model, verdict, time.time(), training)
        return self._select("id = ?", training)[0]

    def add_finished(self, recipe: str, until: int, status: str, model: str | None, verdict: str) -> TrainingRecord:
        return self.finish(self.begin(recipe, until), status, model, verdict)

    def mark_damaged(self, model: str, cause: str) -> None:
        self._journal.rows("UPDATE trainings SET status = 'damaged', verdict = ? WHERE model = ?", cause, model)

    def after(self, training: int) -> list[TrainingRecord]:
        return self._select("id > ?", training, order="id")

    def all(self) -> list[TrainingRecord]:
        return self.after(0)

    def newest(self) -> TrainingRecord | None:
        return next(iter(self._select("1", limit=1)), None)

    def newest_with(self, statuses: tuple[str, ...], recipe: str, until: int) -> TrainingRecord | None:
        """Of those that saw no bar after `until`, the one that saw the newest."""
        condition = f"status IN ({', '.join('?' * len(statuses))}) AND recipe = ? AND until <= ?"
        return next(iter(self._select(condition, *statuses, recipe, until, order="until DESC, id DESC", limit=1)), None)

    def epochs(self, training: int) -> list[EpochRecord]:
        query = f"SELECT {', '.join(EpochRecord._fields)} FROM epochs WHERE training = ? ORDER BY number"
        return [EpochRecord(*row) for row in self._journal.rows(query, training)]

    def _select(
        self, condition: str, *parameters: object, order: str = "id DESC", limit: int = -1
    ) -> list[TrainingRecord]:
        query = f"SELECT {', '.join(TrainingRecord._fields)} FROM trainings WHERE market = ? AND {condition}"
        rows = self._journal.rows(f"{query} ORDER BY {order} LIMIT ?", self._market, *parameters, limit)
        return [TrainingRecord(*row) for row in rows]
