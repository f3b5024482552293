"""Convert SmolLM2 or SmolVLM from safetensors to GGUF, for the real-model tests.

Usage: to_gguf.py SOURCE_FOLDER TARGET_FOLDER

llama.cpp's own converter needs torch. These two models need only renamed tensors.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.floating[Any]]

# At full size, one picture takes minutes of CPU. A quarter of the width is enough to tell a colour.
SHRINK = 4


def tensors(source: Path) -> Iterator[tuple[str, Tensor]]:
    raw = np.memmap(source / "model.safetensors", mode="r")
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, not BF16")
        first, last = entry["data_offsets"]
        bits = raw[start + first : start + last].view(np.uint16).astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(entry["shape"])


def add(writer: gguf.GGUFWriter, names: gguf.TensorNameMap, name: str, tensor: Tensor) -> None:
    target = names.get_name(name, try_suffixes=(".weight", ".bias"))
    if target is None:
        sys.exit(f"{name} has no name in GGUF")
    writer.add_tensor(target, tensor)


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    settings = json.loads((source / "tokenizer_config.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def write_model(source: Path, target: Path, config: dict[str, Any]) -> None:
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in tensors(source):
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring pairs, where transformers rotates halves.
            tensor = tensor.reshape(-1, 2, head_size // 2, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
        if not is_vision(name):
            add(writer, names, name.replace("text_model.", ""), tensor)
    save(writer)


def write_projector(source: Path, target: Path, config: dict[str, Any]) -> None:
    vision = config["vision_config"]
    writer = gguf.GGUFWriter(target, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision["image_size"] // SHRINK)
    writer.add_vision_preproc_image_size(vision["image_size"] // SHRINK)
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    for name, tensor in tensors(source):
        if "position_embedding" in name:
            side = vision["image_size"] // vision["patch_size"] // SHRINK
            tensor = tensor.reshape(side, SHRINK, side, SHRINK, -1).mean(axis=(1, 3)).reshape(side * side, -1)
        if is_vision(name):
            add(writer, names, name, tensor)
    save(writer)


def is_vision(name: str) -> bool:
    return "vision_model" in name or "connector" in name


def main() -> None:
    source, target = map(Path, sys.argv[1:])
    config = json.loads((source / "config.json").read_bytes())
    write_model(source, target / "smol-F32.gguf", config.get("text_config", config))
    if "vision_config" in config:
        write_projector(source, target / "mmproj-smol-F32.gguf", config)


if __name__ == "__main__":
    main()
