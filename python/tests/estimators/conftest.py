"""ARROWFIT_BIN names the directory of the executables."""

import numpy as np
import pandas as pd
import pytest

from arrowfit import ArrowfitClassifier


@pytest.fixture(scope="session")
def frame():
    generator = np.random.default_rng(0)
    row_count = 600
    result = pd.DataFrame(
        {
            "signal": generator.normal(size=row_count),
            "noise, scaled": generator.normal(size=row_count).astype(np.float32),
            "count": generator.integers(0, 9, row_count),
            "city": generator.choice(["Oslo", "Lima", None], row_count),
            "store": pd.Categorical(generator.choice([10, 20, 30], row_count)),
            "is_member": generator.random(row_count) < 0.5,
        }
    )
    result.loc[3, "noise, scaled"] = np.nan
    return result


@pytest.fixture(scope="session")
def labels(frame):
    return pd.Series(np.where(frame["signal"] > 0.3, "yes", "no"), name="churned")


@pytest.fixture(scope="session")
def classifier(frame, labels):
    return ArrowfitClassifier(preset="fast").fit(frame, labels)
