"""The backbone and the heads while they learn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

from evalop.plugins import InputError
from evalop_screener.any_backbone import best_device, padded, quieten
from evalop_screener.backbones import MAX_TOKENS
from evalop_screener.skimming import WIDTH, word_vectors
from evalop_screener.trained import Floats, Integers

_SKIM_SIZES = (96, 160, 64)
_TEXTS_AT_ONCE = {"cpu": 10, "mps": 64, "cuda": 64}


def _array(tensor: Any) -> Floats:
    array: Floats = tensor.detach().float().cpu().numpy().copy()
    return array


def _language_model(folder: Path, device: str) -> tuple[Any, set[str], bool]:
    """The model, the names of the weights that its checkpoint lacks, and whether it predicts masked tokens."""
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        if config.is_encoder_decoder:
            raise ValueError("it has both an encoder and a decoder")
        is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        kind = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
        # On a CPU, the fused attention's backward pass is several times slower in 16 bits than the plain one's.
        attention = "eager" if device == "cpu" else None
        model, report = kind.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, attn_implementation=attention
        )
    except (ValueError, OSError) as error:
        cause = str(error).split("\n")[0]
        raise InputError(
            f"--backbone: cannot be used ({cause}). Choose a masked or a causal language model."
        ) from error
    return model, set(report["missing_keys"]), is_masked


class Learner:
    def __init__(self, folder: Path, lora_rank: int) -> None:
        quieten()
        self.device = best_device()
        self.language_model, missing, self.is_masked = _language_model(folder, self.device)
        self._encoder = self.language_model.base_model
        self.embeddings = _array(self._encoder.get_input_embeddings().weight)
        self.words = torch.from_numpy(word_vectors(self.embeddings)).to(self.device)
        self._original = self._choose_what_learns(lora_rank)
        own = set(map(id, self._encoder.parameters()))
        self.fresh = [
            each for name, each in self.language_model.named_parameters() if name in missing and id(each) not in own
        ]
        for parameter in self.language_model.parameters():
            if id(parameter) not in own:
                parameter.requires_grad_(any(parameter is each for each in self.fresh))
        size, (narrow, filters, hidden) = self._encoder.config.hidden_size, _SKIM_SIZES
        self.head = torch.nn.ModuleDict({"harm": torch.nn.Linear(2 * size, 1)})
        self.match = torch.nn.ParameterDict({"log_temperature": torch.tensor(0.07).log(), "bias": torch.tensor(-3.0)})
        self.skimmer = torch.nn.ModuleDict(
            {
                "projection": torch.nn.Linear(self.words.shape[1], narrow, bias=False),
                "convolution": torch.nn.Conv1d(narrow, filters, WIDTH, padding=WIDTH // 2),
                "hidden": torch.nn.Linear(filters, hidden),
                "output": torch.nn.Linear(hidden, 1),
            }
        )
        self._all = torch.nn.ModuleList([self.language_model, self.head, self.match, self.skimmer]).to(self.device)
        # Dropout would take a third of the time on a CPU, and the inserted lines are noise enough.
        self._all.eval()

    def _choose_what_learns(self, lora_rank: int) -> dict[str, Floats]:
        """Returns the present values of the backbone's own weights that will change."""
        if not lora_rank:
            self._encoder.get_input_embeddings().requires_grad_(False)
            return {name: _array(each) for name, each in self._encoder.named_parameters() if each.requires_grad}
        kinds = (torch.nn.Linear, transformers.pytorch_utils.Conv1D)
        layers = {name: each for name, each in self._encoder.named_modules() if isinstance(each, kinds)}
        is_transposed = not isinstance(next(iter(layers.values())), torch.nn.Linear)
        config = peft.LoraConfig(
            r=lora_rank, lora_alpha=2 * lora_rank, target_modules=list(layers), fan_in_fan_out=is_transposed
        )
        peft.inject_adapter_in_model(config, self._encoder)
        return {}

    def backbone_parameters(self) -> list[Any]:
        return [each for each in self._encoder.parameters() if each.requires_grad]

    def state(self) -> dict[str, Any]:
        return {name: each.detach().cpu() for name, each in self._all.named_parameters() if each.requires_grad}

    def restore(self, state: dict[str, Any]) -> None:
        self._all.load_state_dict(state, strict=False)

    def pooled(self, texts: Sequence[Integers]) -> Any:
        """As `Reader.pooled`. Texts of like length go together, to spare padding."""
        order, parts = sorted(range(len(texts)), key=lambda index: len(texts[index])), []
        for start in range(0, len(order), size := _TEXTS_AT_ONCE[self.device]):
            tokens, real = padded([texts[index][:MAX_TOKENS] for index in order[start : start + size]], self.device)
            states = self._encoder(input_ids=tokens, attention_mask=real.long()).last_hidden_state.float()
            means = (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
            parts.append(torch.cat([means, states.masked_fill(~real[..., None], -torch.inf).amax(1)], 1))
        return torch.cat(parts)[torch.tensor(order).argsort()]

    def skim(self, texts: Sequence[Integers], noise: float = 0) -> Any:
        """As `Skimmer.logits`. Noise drops whole tokens and blurs the rest, so that no one word decides."""
        tokens, real = padded(texts, self.device)
        distinct, places = tokens.unique(return_inverse=True)
        vectors = torch.nn.functional.dropout(self.words[distinct], 2 * noise)
        kept = real & (torch.rand(real.shape, device=self.device) >= noise)
        values = torch.nn.functional.embedding(places, self.skimmer["projection"](vectors)) * kept[..., None]
        peaks = self.skimmer["convolution"](values.transpose(1, 2)).masked_fill(~real[:, None], -torch.inf).amax(2)
        hidden = self.skimmer["hidden"](torch.nn.functional.dropout(peaks.relu(), 2 * noise)).relu()
        return self.skimmer["output"](hidden)[:, 0]

    def backbone_changes(self) -> dict[str, Floats]:
        """In the form that `Trained.change_to` reads."""
        now = dict(self._encoder.named_parameters())
        changes = {f"change.{name}": _array(now[name]) - before for name, before in self._original.items()}
        for name, layer in self._encoder.named_modules():
            if isinstance(layer, peft.tuners.lora.LoraLayer):
                up, down = (
                    _array(layer.lora_B["default"].weight * layer.scaling["default"]),
                    _array(layer.lora_A["default"].weight),
                )
                left, right = (down.T, up.T) if layer.fan_in_fan_out else (up, down)
                changes |= {f"left.{name}.weight": left, f"right.{name}.weight": right}
        return changes

    def heads(self) -> dict[str, Floats]:
        parts = {"head": self.head, "skimmer": self.skimmer}
        return {
            f"{part}.{name}": _array(each) for part, module in parts.items() for name, each in module.named_parameters()
        }
