import os
from pathlib import Path

import pytest
from hypothesis import settings

# Two processes run the tests side by side. Threads that spin while they wait would take the other's core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ctc_data():
    if not os.environ.get("CTC_DATA"):
        pytest.skip("$CTC_DATA does not name the challenge's training data")
    return Path(os.environ["CTC_DATA"])


@pytest.fixture
def cell_migration():
    path = Path(__file__).parents[2] / "shared/data/cell-migration/01_GT"
    if not path.is_dir():
        pytest.skip("the cell-migration data set is not beside the checkout")
    return path
