"""The untrained networks that are timed and tested, as PyTorch modules with seeded, realistic weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
import torchvision
import transformers
from torch import Tensor, nn


@dataclass
class Network:
    """A module with an example of each input. Every input and output has the same open axes."""

    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: list[str]
    open_axes: dict[int, str] = field(default_factory=dict)


def uniform(*shape: int) -> Tensor:
    return torch.rand(shape) * 2 - 1


def vary_normalisations(module: nn.Module) -> None:
    """Fresh scales are all one and fresh shifts all zero, which would hide a kernel that ignored them."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
            nn.init.uniform_(layer.weight, 0.3, 1.0)
            nn.init.normal_(layer.bias, 0.2, 0.2)


def vary_biases(module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.normal_(layer.bias, 0.0, 0.05)


def calibrate_batch_norms(module: nn.Module, images: Tensor) -> None:
    """Without real statistics the activations die away or explode, and neither is what a trained network does."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        module.train()(images)


def classifier(name: str) -> Network:
    module = torchvision.models.get_model(name)
    vary_normalisations(module)
    vary_biases(module)
    calibrate_batch_norms(module, uniform(8, 3, 224, 224))
    return Network(module, {"input": uniform(2, 3, 224, 224)}, ["output"], {0: "batch"})


def linear() -> Network:
    return Network(nn.Linear(10, 5), {"input": uniform(2, 10)}, ["output"], {0: "batch"})


def product(size: int) -> Network:
    return Network(nn.Linear(size, size, bias=False), {"input": uniform(size, size)}, ["output"])


def perceptron() -> Network:
    module = nn.Sequential(nn.Linear(48, 128), nn.ELU(), nn.Linear(128, 128), nn.ELU(), nn.Linear(128, 12))
    return Network(module, {"input": uniform(1, 48)}, ["output"])


def lstm() -> Network:
    return Network(nn.LSTM(16, 64, num_layers=2), {"input": uniform(32, 1, 16)}, ["output", "hidden", "cell"])


def transformer() -> Network:
    layers = [nn.TransformerEncoderLayer(64, 4, dim_feedforward=128, batch_first=True) for _ in range(2)]
    module = nn.Sequential(*layers)
    vary_normalisations(module)
    vary_biases(module)
    return Network(module, {"input": uniform(1, 32, 64)}, ["output"])


class TokenEncoder(nn.Module):  # type: ignore[misc]
    """Gives a BERT model positional arguments and a plain tensor as its result, which both exporters need."""

    def __init__(self, bert: nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        encoded = self.bert(input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        return encoded.last_hidden_state


def minilm() -> Network:
    """The configuration of all-MiniLM-L6-v2, with weights wide enough that attention is not uniform."""
    configuration = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536, initializer_range=0.06
    )
    module = TokenEncoder(transformers.BertModel(configuration, add_pooling_layer=False))
    vary_normalisations(module)
    vary_biases(module)
    inputs = {
        "input_ids": torch.randint(configuration.vocab_size, (2, 16)),
        # Padding in the example keeps a tracer from dropping the mask.
        "attention_mask": (torch.arange(16) < torch.tensor([[16], [11]])).long(),
        "token_type_ids": torch.randint(2, (2, 16)),
    }
    return Network(module, inputs, ["last_hidden_state"], {0: "batch", 1: "length"})


BUILDERS: dict[str, Callable[[], Network]] = {
    "linear": linear,
    "mlp": perceptron,
    "lstm": lstm,
    "transformer": transformer,
    "minilm": minilm,
    "product_1024": partial(product, 1024),
    "mobilenet_v2": partial(classifier, "mobilenet_v2"),
    "mobilenet_v3_small": partial(classifier, "mobilenet_v3_small"),
    "efficientnet_b0": partial(classifier, "efficientnet_b0"),
    "squeezenet1_1": partial(classifier, "squeezenet1_1"),
    "resnet18": partial(classifier, "resnet18"),
    "resnet50": partial(classifier, "resnet50"),
}
