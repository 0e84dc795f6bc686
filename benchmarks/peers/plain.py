"""Plain FastAPI + NumPy, and an empty route: plain.py MATRIX.npy IDS.json PORT."""

import json
import sys
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

matrix = np.load(sys.argv[1])
ids = json.loads(Path(sys.argv[2]).read_text())
index = {item_id: number for number, item_id in enumerate(ids)}
app = FastAPI()


class Body(BaseModel):
    history: list[str]
    limit: int = 10


@app.post("/recommend")
def recommend(body: Body):
    seen = [index[item_id] for item_id in body.history if item_id in index]
    scores = matrix[seen].sum(0)
    scores[seen] = -np.inf
    top = np.argpartition(-scores, body.limit)[: body.limit]
    top = top[np.argsort(-scores[top])]
    return {"items": [{"item_id": ids[item], "score": float(scores[item])} for item in top]}


@app.post("/empty")
async def empty(body: Body):
    return {}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[3]), access_log=False)
