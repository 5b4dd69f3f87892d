"""Rewrites Whisper's published weights for CTranslate2, with no PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer


def convert(source: Path, target: Path) -> None:
    """`source` is a model's folder as Hugging Face has it. The weights become 8-bit integers."""
    sizes, decoding = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config")
    )
    spec = WhisperSpec(
        *(
            sizes[f"{side}_{size}"]
            for side in ("encoder", "decoder")
            for size in ("layers", "attention_heads")
        )
    )
    with safe_open(source / "model.safetensors", "numpy") as file:
        _Weights(file).fill(spec)
    spec.config.suppress_ids = decoding["suppress_tokens"]
    spec.config.suppress_ids_begin = decoding["begin_suppress_tokens"]
    spec.config.alignment_heads = decoding["alignment_heads"]
    spec.config.lang_ids = sorted(decoding.get("lang_to_id", {}).values())
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    times = [f"<|{0.02 * step:.2f}|>" for step in range(sizes["vocab_size"] - len(ids))]
    spec.register_vocabulary([*sorted(ids, key=ids.__getitem__), *times])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    (target / "preprocessor_config.json").write_text(json.dumps({"feature_size": sizes["num_mel_bins"]}))


class _Weights:
    def __init__(self, file: Any) -> None:
        self._file, self._names = file, set(file.keys())

    def fill(self, spec: Any) -> None:
        self._affine(spec.encoder.conv1, "encoder.conv1")
        self._affine(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._get(
            "decoder.embed_tokens.weight"
        )
        for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            stack.position_encodings.encodings = self._get(f"{side}.embed_positions.weight")
            self._norm(stack.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(stack.layer):
                name = f"{side}.layers.{number}"
                self._attention(layer.self_attention, f"{name}.self_attn", ["q k v", "out"])
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", ["q", "k v", "out"])
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self._affine(layer.ffn.linear_0, f"{name}.fc1")
                self._affine(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, spec: Any, name: str, fused: list[str]) -> None:
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, fused, strict=True):
            self._affine(linear, *(f"{name}.{part}_proj" for part in parts.split()))

    def _affine(self, spec: Any, *names: str) -> None:
        weights = [self._get(f"{name}.weight") for name in names]
        biases = [  # keys have none
            self._get(f"{name}.bias")
            if f"model.{name}.bias" in self._names
            else np.zeros(len(weight), np.float32)
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _get(self, name: str) -> Any:
        return self._file.get_tensor(f"model.{name}").astype(np.float32, copy=False)
