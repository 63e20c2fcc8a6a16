"""A market's paper account as the journal holds it."""

import json

from agent.errors import UserError
from agent.journal.book import Book
from agent.journal.records import Account, Trade
from agent.paper.account import PaperAccount, Terms
from agent.paper.instrument import Instrument
from agent.paper.moments import spread_paid
from agent.settings import PaperSettings


def load_account(book: Book, instrument: Instrument, revision: int) -> PaperAccount:
    """The account as it stands, opened first if there is none. New trades get the terms of `revision`."""
    terms = _terms(book, revision)
    with book.journal.transaction():
        account = book.account() or book.open_account(instrument.currency, terms.paper.balance)
    if account.currency != instrument.currency:
        raise UserError(
            f"The paper account of {book.market} is kept in {account.currency}, and profits now come in "
            f"{instrument.currency}. Run `fractor paper reset` to archive it and start a new one."
        )
    position = book.position(account)
    position_terms = _terms(book, position.revision) if position else None
    return PaperAccount(
        account.id, book.balance(account), instrument, terms, book.market.seconds, position, position_terms
    )


def stored_instrument(book: Book) -> Instrument:
    return Instrument(**json.loads(book.state().instrument or ""))


def valued_at_last_close(book: Book, position: Trade, reason: str) -> Trade:
    """An open trade as it would stand if closed at the newest stored price, after the costs of leaving."""
    instrument, terms = stored_instrument(book), _terms(book, position.revision)
    time, _, _, _, close, _, points, _ = book.bars(newest=1)[0].tolist()
    spread = spread_paid(points * instrument.point, close, instrument, terms.paper)
    account = PaperAccount(position.account, 0, instrument, terms, book.market.seconds)
    return account.valued_at(position, time + book.market.seconds, close, spread, reason)


def archive_account(book: Book) -> Account:
    with book.journal.transaction():
        account = book.account()
        if account is None:
            raise UserError(f"{book.market} has no paper account to archive. `fractor run` starts one.")
        if position := book.position(account):
            book.save_trades([valued_at_last_close(book, position, "reset")])
        book.update(account=None)
    return account


def _terms(book: Book, revision: int) -> Terms:
    settings = book.journal.revision(revision)
    return Terms(PaperSettings.model_validate(settings["paper"]), settings["signal"]["lead"], revision)
