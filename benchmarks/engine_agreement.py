"""Ten sample pairs through each engine in bfloat16, against transformers in float32.

Run it in the environment that `make test-vllm` builds.
"""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from judgehouse.app import sample
from judgehouse.ingest.engines import identify, open_engine
from judgehouse.ingest.protocols import Case, Side, dialogues, load_protocols, read_judgment
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from tests.vllm.serving import CONTEXT, CPU_ENVIRONMENT, vllm_server

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def scores(**given: Any) -> np.ndarray:
    protocols, settings = load_protocols(Settings(), Path()), ModelSettings(model=MODEL, **given)
    rows = map(json.loads, (sample.FOLDER / "pairs.jsonl").read_text().splitlines()[::4])
    cases = [Case(row["id"], row["prompt"], (Side(row["response_a"]), Side(row["response_b"]))) for row in rows]
    asked = [
        (protocols[name], view.x_first, next(talk)[0])
        for case in cases
        for name in ("direct", "rules", "inverse")
        for view, talk in dialogues(protocols[name], case)
    ]
    with closing(open_engine(settings, Path(), identify(settings, Path()))) as engine:
        replies = dict(engine.answer([request for *_, request in asked]))
    return np.array(
        [read_judgment(protocol, first, [replies[at]]).score for at, (protocol, first, _) in enumerate(asked)]
    )


if __name__ == "__main__":
    os.environ |= CPU_ENVIRONMENT
    exact = scores(engine="transformers", engine_args={"dtype": "float32"})
    found = {"transformers": scores(engine="transformers")}
    found["vllm"] = scores(engine="vllm", engine_args={"max_model_len": CONTEXT, "enforce_eager": True})
    with vllm_server(MODEL) as url:
        found["server"] = scores(urls=[url])
    print(f"{len(exact)} scores, with a standard deviation of {exact.std():.2f}. Differences from float32:")
    for name, own in found.items():
        print(f"{name}: mean {np.abs(own - exact).mean():.3f}, largest {np.abs(own - exact).max():.3f}")
