"""Turn texts into vectors, which lie close together when the texts mean much the same, and keep them on disk."""

import hashlib
import sqlite3
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course.integrations import live
from course.integrations.failures import Failure
from course.safety.deadline import within
from course.safety.redaction import redact
from course.settings import CourseError

MODEL = "Xenova/all-MiniLM-L6-v2"
HOSTED = "litellm:"  # A name that starts with this is a provider's model. No other name sends a text anywhere.
FORMAT, BATCH, TOKENS, CHARACTERS = 1, 64, 256, 2_000

Vectors = NDArray[np.float32]  # One row for each text.


@dataclass(frozen=True)
class Embedder:
    name: str  # Vectors are kept under this, so it must change whenever the model does.
    embed: Callable[[list[str]], Any]  # A list of numbers for each text.

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Vectors of length 1, so that the product of two is their cosine."""
        vectors = np.array(self.embed([redact(text)[:CHARACTERS] for text in texts]), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise CourseError(f"{self.name} did not give one vector for each text.")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors


@cache
def embedder(name: str = MODEL) -> Embedder:
    """A model from a folder, from Hugging Face, or with `litellm:` from a provider."""
    if name.startswith(HOSTED):
        return Embedder(name, partial(_hosted, name.removeprefix(HOSTED)))
    try:
        import onnxruntime
        from tokenizers import Tokenizer
    except ImportError as error:
        raise CourseError('Search by meaning needs the meaning extra: pip install -e ".[meaning]"') from error
    try:
        weights, vocabulary = _file(name, "onnx/model.onnx"), _file(name, "tokenizer.json")
        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        tokeniser = Tokenizer.from_file(str(vocabulary))
    except Exception as error:  # The hub's client and the runtime raise many kinds.
        raise CourseError(
            f"Cannot load {name} ({type(error).__name__}). It must be a folder, or a model on Hugging Face, with "
            "tokenizer.json and onnx/model.onnx. A model's first use needs a connection."
        ) from error
    tokeniser.no_padding()
    tokeniser.enable_truncation(TOKENS)

    def embed(text: str) -> Any:
        ids = np.array([tokeniser.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
        return tokens[0].mean(axis=0)  # The model gives a vector for each token.

    about = weights.stat()
    return Embedder(f"{weights} {about.st_size} {about.st_mtime_ns}", lambda texts: list(map(embed, texts)))


def _file(model: str, name: str) -> Path:
    """Once a file has been downloaded, no connection is opened."""
    folder = Path(model).expanduser().absolute()
    if folder.is_dir():
        return folder / name if (folder / name).exists() else folder / Path(name).name
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name, local_files_only=True))
    except OSError:
        return Path(hf_hub_download(model, name))


def _hosted(model: str, texts: list[str]) -> Any:
    send = partial(live.load_litellm().embedding, model=model, input=texts, timeout=live.SECONDS)
    try:
        rows = within(live.SECONDS, send).data
        return np.array([row["embedding"] for row in sorted(rows, key=lambda row: row["index"])], np.float32)
    except Exception as error:  # litellm raises many kinds.
        raise CourseError(f"{model} gave no vectors: {Failure(error)}") from None


def cached(embed: Embedder, texts: Sequence[str], home: Path) -> Vectors:
    """Each text is embedded once for each model. A batch is saved as it is done, so an interruption loses little."""
    path = home / f"vectors-{FORMAT}.sqlite3"  # A release with another format leaves this file alone.
    keys = [hashlib.sha256(f"{embed.name}\0{text}".encode(errors="replace")).digest() for text in texts]
    try:
        home.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=30)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            select = "SELECT key, vector FROM vectors WHERE key = ?"
            known = dict(row for key in keys for row in db.execute(select, [key]))
            new = list({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
            for start in _with_progress(range(0, len(new), BATCH)):
                batch = dict(new[start : start + BATCH])
                made = dict(zip(batch, map(np.ndarray.tobytes, embed(list(batch.values()))), strict=True))
                with db:
                    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
                known |= made
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
    except (OSError, ValueError, sqlite3.Error) as error:
        raise CourseError(f"Cannot use the vectors in {path}: {error}. The file can be deleted.") from error


def _with_progress(batches: range) -> Iterable[int]:
    """A large folder takes minutes the first time."""
    if len(batches) < 2 or not sys.stderr.isatty():
        return batches
    from rich.console import Console
    from rich.progress import track

    return track(batches, "Embedding the documents", console=Console(stderr=True), transient=True)
