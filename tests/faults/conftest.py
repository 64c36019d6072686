"""What the fault tests disturb, and the undisturbed run that they compare with."""

import pytest
from toy import write_toy_recipe


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """One stage with dropout, long enough to be disturbed in the middle."""
    import yaml

    file = write_toy_recipe(tmp_path_factory.mktemp("toy"), steps=240, validation={"times": 8})
    tree = yaml.safe_load(file.read_text())
    tree["stages"] = tree["stages"][-1:]
    tree["compute"] |= {"workers": 2, "zero_stage": 2}
    file.write_text(yaml.safe_dump(tree))
    return file


@pytest.fixture(scope="session")
def undisturbed(recipe, ray_cluster):
    from lsum_jobs.cli.main import main

    assert main(["run", str(recipe), "--out", str(recipe.parent / "undisturbed")]) == 0
    return recipe.parent / "undisturbed"
