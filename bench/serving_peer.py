"""LightGBM behind FastAPI, for serving.py. SERVING_PEER_MODEL is the path of its pickled model.

/pandas/invocations is the usual service: FastAPI validates the body, and the rows become a DataFrame.
/numpy/invocations is a tuned one, with no validation, no pandas and no thread pool.
"""

import json
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fastapi import FastAPI, Request, Response

# For each column, the code of each of its strings, or None if it holds numbers.
Encodings = dict[str, dict[str, int] | None]


def encode_rows(rows: list[dict[str, Any]], encodings: Encodings) -> Any:
    return np.array(
        [[row[name] if codes is None else codes.get(row[name]) for name, codes in encodings.items()] for row in rows],
        dtype=np.float64,
    )


def create_app() -> Any:
    booster, encodings, classes = pickle.loads(Path(os.environ["SERVING_PEER_MODEL"]).read_bytes())

    def format_result(score: Any) -> dict[str, Any]:
        if classes is None:
            return {"prediction": score}
        probabilities = [1 - score, score] if len(classes) == 2 else score
        result = {f"probability_{label}": value for label, value in zip(classes, probabilities, strict=True)}
        return {"prediction": classes[probabilities.index(max(probabilities))], **result}

    async def score_with_numpy(request: Request) -> Response:
        rows = json.loads(await request.body())["dataframe_records"]
        scores = booster.predict(encode_rows(rows, encodings), num_threads=1).tolist()
        body = json.dumps({"predictions": [format_result(score) for score in scores]})
        return Response(body, media_type="application/json")

    categories = {name: pd.CategoricalDtype(list(codes)) for name, codes in encodings.items() if codes is not None}

    def score_with_pandas(body: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
        frame = pd.DataFrame(body["dataframe_records"], columns=list(encodings))
        for name, dtype in categories.items():
            frame[name] = frame[name].astype(dtype).cat.codes
        scores = booster.predict(frame.to_numpy(np.float64), num_threads=1).tolist()
        return {"predictions": [format_result(score) for score in scores]}

    app = FastAPI()
    app.post("/numpy/invocations")(score_with_numpy)
    app.post("/pandas/invocations")(score_with_pandas)
    return app
