"""model list, show and use."""

from typing import Annotated

import typer

from agent.cli.options import HomeOption, JsonOption, SetOption, SymbolOption, TimeframeOption, Workspace
from agent.cli.output import print_json, print_table
from agent.errors import UserError
from agent.journal.book import Book
from agent.journal.database import Journal
from agent.report import wording
from agent.times import format_time

app = typer.Typer(help="List, inspect and choose stored models.", no_args_is_help=True)


@app.command("list", epilog="Example: fractor model list")
def list_models(
    context: typer.Context, as_json: JsonOption = False, symbol: SymbolOption = None, timeframe: TimeframeOption = None,
    home: HomeOption = None, overrides: SetOption = None,
) -> None:  # fmt: skip
    """List the stored models, with each one's verdict."""
    from agent.models import ModelStore

    workspace, rows = Workspace.of(context, home, overrides, symbol, timeframe), []
    stored = set(ModelStore(workspace.home.models).names())
    with Journal.existing(workspace.home.journal) as journal:
        for book in workspace.books(journal):
            state = book.state()
            roles = {state.serving_model: "serving", state.pinned_model: "pinned"}
            rows += [
                {
                    "name": each.model,
                    "until": format_time(each.until),
                    "status": roles.get(each.model, each.status),
                    "verdict": each.verdict,
                }
                for each in book.trainings.all()
                if each.model in stored
            ]
    if as_json:
        print_json(rows)
    else:
        print_table(("Model", "Bars to", "Status", "Verdict"), ([*row.values()] for row in rows))


@app.command(epilog="Example: fractor model show EURUSD-H1-blend-20240628-1a2b3c4d")
def show(
    context: typer.Context, name: str, as_json: JsonOption = False, home: HomeOption = None, overrides: SetOption = None
) -> None:
    """Show a model's span, lineage and held-out scores."""
    from agent.models import ModelStore

    card = ModelStore(Workspace.of(context, home, overrides).home.models).load(name).card
    if as_json:
        print_json(card.model_dump(mode="json"))
        return
    lineage = f"warm start {card.generation}, from {card.parent}" if card.parent else "a fresh start"
    rows = [
        ("Market", str(card.market)),
        ("Fitted on", f"{format_time(card.first_time)} to {format_time(card.fitted_until)}"),
        ("Judged on", f"{card.held_out_bars:,} later bars, to {format_time(card.until)}"),
        ("Lineage", f"{lineage}, on {card.device}"),
        *(
            (section, ", ".join(f"{key} = {value}" for key, value in values.items()))
            for section, values in card.recipe.items()
        ),
    ]
    print_table(None, [*rows, ("", "")])
    print_table(wording.SCORE_HEADINGS, wording.score_rows(card.scores, card.recipe["strategy"]["name"]))


@app.command(epilog="Example: fractor model use EURUSD-H1-blend-20240628-1a2b3c4d")
def use(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help='A stored model, or "newest" to follow retraining again.')],
    symbol: SymbolOption = None,
    timeframe: TimeframeOption = None,
    home: HomeOption = None,
    overrides: SetOption = None,
) -> None:
    """Pin a model, to roll back. It serves from the next bar on, whatever retraining brings, until it expires."""
    from agent.models import ModelStore
    from agent.serving import pin

    workspace = Workspace.of(context, home, overrides, symbol, timeframe)
    with Journal.existing(workspace.home.journal) as journal:
        if name == "newest":
            for book in workspace.books(journal):
                book.update(pinned_model=None)
                print(f"{book.market} follows retraining: the newest promoted model serves from the next bar on.")
            return
        model = ModelStore(workspace.home.models).load(name)
        if model.card.market not in journal.markets():
            raise UserError(
                f"{name} is for {model.card.market}, which this journal does not follow. Use that market's home."
            )
        pin(Book(journal, model.card.market), model, workspace.settings)
    print(f"{name} serves {model.card.market} from the next bar on. `fractor model use newest` undoes this.")
