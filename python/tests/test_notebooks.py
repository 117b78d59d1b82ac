from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    kinds = [kind for output in outputs(notebook) for kind in output.get("data", {})]
    return sum(kind.startswith("image/") for kind in kinds)


# The notebooks assert what their text claims, so running them checks it.
@pytest.mark.parametrize("name", ["scan", "anomalies", "proof"])
def test_a_notebook_runs_and_is_stored_with_its_pictures(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    stored = pictures(notebook)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    assert pictures(notebook) == stored > 0
