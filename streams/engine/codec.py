"""How stored values and internal messages become bytes. Everything in Redis or a backup goes through here.

`FORMAT` is the version of them all. Redis, each chunk and each backup carry it, and a change to any stored type
raises it and adds a migration. So a reader here never meets an older format.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import safetensors.numpy

FORMAT = 3

Stored = TypeVar("Stored")

encode = msgspec.json.encode
encode_binary = msgspec.msgpack.encode  # for values that hold raw bytes


class Versioned(msgspec.Struct):
    """The one field that every format has. The rest of a newer value may have any shape."""

    format: int


def decode(blob: bytes | str | None, kind: type[Stored]) -> Stored:
    """A value that is absent is the empty one of its kind."""
    return msgspec.json.decode(blob, type=kind) if blob else kind()


def decode_binary(blob: bytes, kind: type[Stored]) -> Stored:
    return msgspec.msgpack.decode(blob, type=kind)


def compress(blob: bytes) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(blob)
    return sink.getvalue().to_pybytes()


def decompress(blob: bytes) -> bytes:
    return pa.CompressedInputStream(pa.BufferReader(blob), "zstd").read()


def pack(arrays: Mapping[str, np.ndarray], about: Any = None) -> bytes:
    """Arrays, and any JSON about them, as compressed safetensors."""
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    return compress(safetensors.numpy.save(tensors | {"_about": np.frombuffer(encode(about), np.uint8)}))


def unpack(blob: bytes) -> tuple[dict[str, np.ndarray], Any]:
    arrays = safetensors.numpy.load(decompress(blob))
    return arrays, msgspec.json.decode(arrays.pop("_about").tobytes())
