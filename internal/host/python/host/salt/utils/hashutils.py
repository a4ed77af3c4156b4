"""Digests and base64."""

from __future__ import annotations

import base64
import hashlib
import hmac
import secrets
from typing import Any, Callable

from salt.utils.stringutils import to_bytes


def _digest(name: str) -> Callable[[Any], str]:
    return lambda instr: hashlib.new(name, to_bytes(instr)).hexdigest()


md5_digest, sha1_digest, sha256_digest, sha512_digest = map(_digest, ("md5", "sha1", "sha256", "sha512"))


def base64_b64encode(instr: Any) -> str:
    return base64.b64encode(to_bytes(instr)).decode()


def base64_encodestring(instr: Any) -> str:
    return base64.encodebytes(to_bytes(instr)).decode()


def base64_b64decode(instr: Any) -> str | bytes:
    data = base64.b64decode(to_bytes(instr))
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


base64_decodestring = base64_b64decode


def hmac_compute(string: Any, shared_secret: Any) -> str:
    return hmac.new(to_bytes(shared_secret), to_bytes(string), "sha256").hexdigest()


def hmac_signature(string: Any, shared_secret: Any, challenge_hmac: Any) -> bool:
    return hmac.compare_digest(base64.b64encode(bytes.fromhex(hmac_compute(string, shared_secret))), to_bytes(challenge_hmac))


def random_hash(size: int = 9999999999, hash_type: str | None = None) -> str:
    return hashlib.new(hash_type or "md5", secrets.token_bytes(32)).hexdigest()


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        while chunk := file.read(chunk_size):
            digest.update(chunk)
    return digest.hexdigest()
