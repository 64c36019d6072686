"""`lsum recipes`."""

from argparse import Namespace

from lsum_core.markdown import markdown_table
from lsum_jobs.cli.arguments import BASELINES
from lsum_jobs.cli.editions import needs_former
from lsum_jobs.recipes.files import built_in_names, load_recipe, written_out


def recipes(arguments: Namespace) -> None:
    if arguments.name is not None:
        former = arguments.name not in built_in_names() and needs_former(arguments.name)
        print(written_out(arguments.name, former=former), end="")
        return
    trained = [[name, load_recipe(name).description] for name in built_in_names()]
    print(markdown_table([["lsum run", "Trains"], *trained]), end="\n\n")
    print(markdown_table([["lsum evaluate --baseline", "Takes"], *BASELINES.items()]))
