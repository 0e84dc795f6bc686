"""The `easerve` command. Each side's commands load only when they are called."""

import sys

from cyclopts import App, Parameter

from easerve.errors import CatalogueRejectedError, EaserveError, RejectedError

REJECTED_STATUS = 3
COMMANDS = {
    "demo": ("app.commands:demo", "Make a sample shop, train on it and serve it."),
    "check": ("trainer.commands:check", "Show how files would be read."),
    "train": ("trainer.commands:train", "Train a model and publish it."),
    "serve": ("app.commands:serve", "Serve the current model over HTTP."),
    "worker": ("trainer.commands:worker", "Run retraining jobs."),
    "recommend": (
        "trainer.commands:recommend",
        "Write a list for each customer, as for an e-mail.",
    ),
    "audience": ("trainer.commands:audience", "Write the customers most likely to buy an item."),
    "evaluate": ("trainer.commands:evaluate", "Compare models on held-out data."),
    "items": ("trainer.commands:items", "Refresh the catalogue without training, or undo that."),
    "placements": ("easerve.placement_commands:placements", "List, save and delete placements."),
    "models": ("easerve.commands:models", "List, show, promote and roll back versions."),
    "backup": ("easerve.commands:backup", "Copy the state to a file."),
    "restore": ("easerve.commands:restore", "Replace the state by a backup."),
}
INTERNAL_COMMANDS = {
    "run-job": "trainer.commands:run_job",
    "train-sample": "trainer.commands:train_sample",
}


def build() -> App:
    cli = App(
        name="easerve",
        help="Recommendations from an order export.",
        default_parameter=Parameter(negative_iterable=()),
    )
    for place, (name, (target, summary)) in enumerate(COMMANDS.items()):
        cli.command(target, name=name, help=summary, sort_key=place)
    for name, target in INTERNAL_COMMANDS.items():
        cli.command(target, name=name, show=False)
    return cli


def main() -> None:
    try:
        build()(sys.argv[1:])
    except (RejectedError, CatalogueRejectedError) as error:
        print(error, file=sys.stderr)
        sys.exit(REJECTED_STATUS)
    except MemoryError:
        sys.exit("Error: Memory ran out. Give --memory what is really free.")
    except (EaserveError, OSError) as error:
        sys.exit(f"Error: {error}")
