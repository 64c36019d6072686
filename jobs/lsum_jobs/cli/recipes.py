"""`lsum recipes`."""

import sys
from argparse import Namespace

from lsum_core.markdown import markdown_table
from lsum_jobs.cli.arguments import BASELINES
from lsum_jobs.recipes.files import built_in_names, load_recipe, write_recipe


def recipes(arguments: Namespace) -> None:
    if arguments.name is not None:
        write_recipe(arguments.name, sys.stdout)
        return
    trained = [[name, load_recipe(name).description] for name in built_in_names()]
    print(markdown_table([["lsum run", "Trains"], *trained]), end="\n\n")
    print(markdown_table([["lsum evaluate --baseline", "Takes"], *BASELINES.items()]))
