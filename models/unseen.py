"""Networks of other shapes than the suite's, which were picked after the compiler had been tuned on that."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torchvision
from torch import Tensor, nn

from models.networks import Network, calibrate_batch_norms, uniform, vary_biases, vary_normalisations


def prepared(module: nn.Module, *shape: int) -> Network:
    vary_normalisations(module)
    vary_biases(module)
    calibrate_batch_norms(module, uniform(4, *shape[1:]))
    return Network(module, {"input": uniform(*shape)}, ["output"])


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Function(nn.Module):  # type: ignore[misc]
    """A module whose forward is a function of its parts and its inputs."""

    def __init__(self, call: Callable[..., object], *parts: nn.Module) -> None:
        super().__init__()
        self.call, self.parts = call, nn.ModuleList(parts)

    def forward(self, *inputs: Tensor) -> object:
        return self.call(self.parts, *inputs)


def residual(*layers: nn.Module) -> nn.Module:
    return Function(lambda parts, x: x + parts[0](x), nn.Sequential(*layers))


def odd_channels() -> Network:
    stages = [(layer(a, b), layer(b, b), nn.MaxPool2d(2)) for a, b in pairwise((3, 13, 27, 51, 99))]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(99, 7)
    return prepared(nn.Sequential(*(part for stage in stages for part in stage), *head), 1, 3, 75, 75)


def temporal() -> Network:
    blocks = [
        residual(nn.Conv1d(48, 48, 3, padding=step, dilation=step), nn.GELU(), nn.Conv1d(48, 48, 1))
        for step in (1, 2, 4, 8, 16, 32)
    ]
    return prepared(nn.Sequential(nn.Conv1d(6, 48, 7, padding=3), *blocks, nn.Conv1d(48, 3, 1)), 1, 6, 1000)


def dilated() -> Network:
    context = [layer(48, 48, dilation=step) for step in (1, 2, 4, 8, 1)]
    stem = layer(3, 24, stride=2), layer(24, 48, stride=2)
    head = nn.Conv2d(48, 5, 1), nn.Upsample(scale_factor=4, mode="bilinear")
    return prepared(nn.Sequential(*stem, *context, *head), 1, 3, 128, 192)


def generator() -> Network:
    layers = [nn.ConvTranspose2d(100, 256, 4), nn.BatchNorm2d(256), nn.ReLU()]
    for inputs, outputs in pairwise((256, 128, 64, 32)):
        layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return prepared(nn.Sequential(*layers, nn.ConvTranspose2d(32, 3, 4, 2, 1), nn.Tanh()), 1, 100, 1, 1)


def tagger() -> Network:
    parts = nn.GRU(40, 96, num_layers=2, bidirectional=True, batch_first=True), nn.Linear(192, 29)
    return prepared(Function(lambda parts, x: parts[1](parts[0](x)[0]).log_softmax(-1), *parts), 1, 60, 40)


def u_level(channels: int, depth: int) -> nn.Module:
    wide = 2 * channels
    middle = [u_level(wide, depth - 1)] if depth > 1 else []
    below = nn.Sequential(
        nn.MaxPool2d(2), layer(channels, wide), layer(wide, wide), *middle, nn.ConvTranspose2d(wide, channels, 2, 2)
    )
    after = nn.Sequential(layer(wide, channels), layer(channels, channels))
    return Function(lambda parts, x: parts[1](torch.cat([x, parts[0](x)], 1)), below, after)


def unet() -> Network:
    return prepared(nn.Sequential(layer(1, 16), layer(16, 16), u_level(16, 3), nn.Conv2d(16, 2, 1)), 1, 1, 128, 128)


def decoder() -> Network:
    """One token through four layers, each with a cache of 100 keys and values."""
    layers, heads, width = 4, 4, 192

    def attend(parts: nn.ModuleList, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = parts[1](parts[0](x)).view(1, 1, 3, heads, -1).permute(2, 0, 3, 1, 4)
        keys, values = torch.cat([keys, key], 2), torch.cat([values, value], 2)
        mixed = nn.functional.scaled_dot_product_attention(query, keys, values)
        return parts[3](x + parts[2](mixed.transpose(1, 2).reshape(1, 1, width))), keys, values

    def block() -> nn.Module:
        widen = nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        return Function(
            attend, nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width), residual(*widen)
        )

    def step(parts: nn.ModuleList, x: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        present: list[Tensor] = []
        for number in range(layers):
            x, *cache = parts[number](x, *past[2 * number : 2 * number + 2])
            present += cache
        return parts[layers](x), *present

    module = Function(step, *(block() for _ in range(layers)), nn.Linear(width, 1000))
    vary_normalisations(module)
    past = {f"past_{number}": uniform(1, heads, 100, width // heads) for number in range(2 * layers)}
    return Network(module, {"input": uniform(1, 1, width)} | past, ["logits", *(f"next_{name}" for name in past)])


def vision(name: str, *shape: int) -> Callable[[], Network]:
    return lambda: prepared(torchvision.models.get_model(name), *shape)


def pytorch_int8() -> Network:
    """Quantized after training by PyTorch itself, whose exporter then writes the QDQ form."""
    network = prepared(torchvision.models.quantization.googlenet(aux_logits=False, init_weights=False), 1, 3, 160, 160)
    module = network.module.eval()
    module.fuse_model()
    module.qconfig = torch.ao.quantization.get_default_qconfig("x86")
    torch.ao.quantization.prepare(module, inplace=True)(uniform(4, 3, 160, 160))
    torch.ao.quantization.convert(module, inplace=True)
    return network


BUILDERS: dict[str, Callable[[], Network]] = {
    **{builder.__name__: builder for builder in (odd_channels, temporal, dilated, generator, tagger, unet, decoder)},
    "pytorch_int8": pytorch_int8,
    "regnet": vision("regnet_x_400mf", 1, 3, 160, 160),
    "shufflenet": vision("shufflenet_v2_x1_0", 1, 3, 224, 224),
    "resnet34_batch8": vision("resnet34", 8, 3, 96, 96),
}
