"""A real model behind llama.cpp's server. Running this module downloads both, which a test in the cluster cannot."""

import contextlib
import json
import socket
import subprocess
import urllib.request
from pathlib import Path

from devcluster import host

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
_WEIGHTS = host.HOME / "models" / "smollm2-135m-instruct.gguf"
_SERVER = host.HOME / "programs/llama/bin/llama-server"


def _write_settings(writer, folder):
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_text()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])
    return config


def _convert(folder):
    """The publisher has no GGUF file, and llama.cpp's own converter needs PyTorch."""
    import gguf
    import numpy
    import safetensors

    unfinished = _WEIGHTS.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    config = _write_settings(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        assert tensor["dtype"] == "BF16"
        values = (numpy.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring dimensions of a head, and transformers its two halves.
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            values = values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, (".weight",)), values.astype("<f2") if values.ndim > 1 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(_WEIGHTS)


@contextlib.contextmanager
def served(address, key):
    assert _WEIGHTS.exists(), "run this with `make test-full`, which downloads the model"
    with socket.create_server((address, 0)) as free:
        port = free.getsockname()[1]
    options = ["--model", _WEIGHTS, "--host", address, "--port", str(port), "--api-key", key, "--parallel", "1"]

    def is_up():
        with contextlib.suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}:{port}/health")

    with subprocess.Popen([_SERVER, *options, "--threads", "1", "--log-disable"]) as server:
        try:
            host.wait_until(is_up, 120, "llama-server did not start")
            yield f"http://{address}:{port}/v1"
        finally:
            server.kill()


if __name__ == "__main__":
    from huggingface_hub import snapshot_download

    host.use_conda_packages("llama", ['llama.cpp[version="==9222",build=cpu*]'])
    if not _WEIGHTS.exists():
        _WEIGHTS.parent.mkdir(parents=True, exist_ok=True)
        wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        _convert(Path(snapshot_download(NAME, allow_patterns=wanted)))
