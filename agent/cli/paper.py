"""paper reset."""

import typer

from agent.cli.options import HomeOption, SetOption, SymbolOption, TimeframeOption, Workspace
from agent.journal.database import Journal

app = typer.Typer(help="Manage the paper account.", no_args_is_help=True)


@app.command(epilog="Example: fractor paper reset --symbol EURUSD")
def reset(
    context: typer.Context, symbol: SymbolOption = None, timeframe: TimeframeOption = None,
    home: HomeOption = None, overrides: SetOption = None,
) -> None:  # fmt: skip
    """Archive a market's paper account. Its trades stay in the journal, and the next run starts a new balance."""
    from agent.paper.ledger import archive_account

    workspace = Workspace.of(context, home, overrides, symbol, timeframe)
    with Journal.existing(workspace.home.journal) as journal, workspace.home.only_agent():
        book = workspace.book(journal)
        account = archive_account(book)
        print(
            f"Archived paper account {account.id} of {book.market} at {book.balance(account):,.2f} {account.currency}."
        )
