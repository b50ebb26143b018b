"""Sentence embeddings with ONNX Runtime."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from samekind._util.arrays import Floats
from samekind.data import tables
from samekind.data.schema import Schema
from samekind.errors import UnavailableError

_MAX_TOKENS = 256
_TOKENS_PER_RUN = 1024


class Encoder:
    """A model with `tokenizer.json` and `onnx/model.onnx`, from Hugging Face or a folder."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        # Ray sets this to an actor's share of the cores; 0 lets the runtime use them all.
        settings.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
        try:
            tokenizer = Tokenizer.from_file(_locate(name, "tokenizer.json"))
            self._session = onnxruntime.InferenceSession(_locate(name, "onnx/model.onnx"), settings)
        except Exception as error:  # The three libraries share no base class.
            cause = str(error).partition("\n")[0]
            raise UnavailableError(f"cannot load the text encoder {name!r}: {cause}") from error
        tokenizer.padding = None
        tokenizer.truncation = Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._inputs = [given.name for given in self._session.get_inputs()]

    def encode(self, texts: list[str]) -> Floats:
        """Mean-pooled unit vectors. Texts of one length run together, so nothing is padded."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        lengths = np.array([len(ids) for ids in tokens])
        order, pooled = [], []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, -(-len(rows) * length // _TOKENS_PER_RUN)):
                ids = np.array([tokens[row] for row in batch], np.int64)
                feed = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
                states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
                order.append(batch)
                pooled.append(states.mean(1))
        vectors = np.concatenate(pooled)[np.argsort(np.concatenate(order))]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _locate(name: str, file: str) -> str:
    if Path(name).is_dir():
        return str(Path(name, file))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A cached copy is used as it is: a newer revision would not match the stored embeddings.
    cached = try_to_load_from_cache(name, file)
    return cached if isinstance(cached, str) else hf_hub_download(name, file)


load_encoder = cache(Encoder)


def embedded(table: pa.Table, schema: Schema, encoder: str) -> pa.Table:
    """The table with one embedding of each row's text columns, if it has any."""
    columns = schema.having("text")
    if not columns or tables.EMBEDDING in table.column_names or not len(table):
        return table
    table = schema.matched(table)
    texts = [tables.as_text(table[column.name]).fill_null("") for column in columns]
    if any(column.since == 1 for column in columns):  # As its stored embeddings were made.
        texts = [pc.binary_join_element_wise(*texts, "\n")]
    parts = [_vectors(text, encoder) for text in texts]
    vectors = parts[0]
    if len(parts) > 1:
        # Each text that a row has counts the same, however long the others are.
        given = np.array([pc.utf8_trim_whitespace(text).to_numpy() != "" for text in texts])
        given[0] |= ~given.any(0)
        vectors = (np.stack(parts) * given[:, :, None]).sum(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return table.append_column(tables.EMBEDDING, tables.vector_column(vectors))


def _vectors(texts: pa.ChunkedArray, encoder: str) -> Floats:
    distinct = texts.combine_chunks().dictionary_encode()
    shortened = pc.utf8_slice_codeunits(distinct.dictionary, 0, 16 * _MAX_TOKENS)
    return load_encoder(encoder).encode(shortened.to_pylist())[distinct.indices.to_numpy()]
