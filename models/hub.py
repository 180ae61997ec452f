"""Fetch or export published networks. Each FOLDER gets model.onnx, and is named after one of the functions here."""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download

Axes = Mapping[str, Mapping[int, str]]
GREEDY_TOKENS = 20


class Wrapped(torch.nn.Module):  # type: ignore[misc]
    """Gives a network plain tensors as its inputs and outputs."""

    def __init__(self, network: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.call = network, call
        self.eval()

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.network, *inputs)


def export(module: Any, inputs: Mapping[str, Any], outputs: list[str], axes: Axes, folder: Path) -> None:
    path = folder / "model.onnx"
    arguments = tuple(inputs.values())
    torch.onnx.export(
        module, arguments, path, input_names=list(inputs), output_names=outputs, dynamic_axes=axes, dynamo=False
    )


def download(repository: str, name: str) -> Callable[[Path], object]:
    return lambda folder: shutil.copyfile(hf_hub_download(repository, name), folder / "model.onnx")


def pretrained(kind: Any, name: str) -> Any:
    return kind.from_pretrained(name, attn_implementation="eager").eval()


def distilgpt2(folder: Path) -> None:
    """Also records the tokens that PyTorch picks greedily."""
    name = "distilbert/distilgpt2"
    network = pretrained(transformers.AutoModelForCausalLM, name)
    prompt = transformers.AutoTokenizer.from_pretrained(name)("The quick brown fox", return_tensors="pt").input_ids
    tokens = network.generate(prompt, max_new_tokens=GREEDY_TOKENS, min_new_tokens=GREEDY_TOKENS, do_sample=False)
    (folder / "tokens.json").write_text(json.dumps({"prompt": prompt[0].tolist(), "all": tokens[0].tolist()}))

    def step(network: Any, ids: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        result = network(ids, past_key_values=cache, use_cache=True)
        return result.logits, *(part for layer in result.past_key_values.layers for part in (layer.keys, layer.values))

    names = [f"{layer}.{part}" for layer in range(network.config.n_layer) for part in ("key", "value")]
    inputs = {"input_ids": prompt} | {f"past.{name}": torch.zeros(1, 12, 3, 64) for name in names}
    axes = {"input_ids": {1: "length"}} | {f"past.{name}": {2: "past"} for name in names}
    export(Wrapped(network, step), inputs, ["logits", *(f"present.{name}" for name in names)], axes, folder)


def whisper_encoder(folder: Path) -> None:
    network = pretrained(transformers.WhisperModel, "openai/whisper-tiny").encoder
    module = Wrapped(network, lambda network, features: network(features).last_hidden_state)
    export(module, {"features": torch.zeros(2, 80, 3000)}, ["hidden"], {"features": {0: "batch"}}, folder)


def whisper_decoder(folder: Path) -> None:
    def decode(network: Any, ids: Any, audio: Any) -> Any:
        # Without a mask it looks for packed sequences, with an operator that the exporter lacks.
        hidden = network.model.decoder(ids, torch.ones_like(ids), encoder_hidden_states=audio, use_cache=False)[0]
        return network.proj_out(hidden)

    network = pretrained(transformers.WhisperForConditionalGeneration, "openai/whisper-tiny")
    inputs = {"input_ids": torch.zeros(2, 5, dtype=torch.int64), "audio": torch.zeros(2, 1500, 384)}
    axes = {"input_ids": {0: "batch", 1: "length"}, "audio": {0: "batch", 1: "frames"}}
    export(Wrapped(network, decode), inputs, ["logits"], axes, folder)


def vit(folder: Path) -> None:
    network = pretrained(transformers.ViTForImageClassification, "google/vit-base-patch16-224")
    module = Wrapped(network, lambda network, image: network(image).logits)
    export(module, {"image": torch.zeros(2, 3, 224, 224)}, ["logits"], {"image": {0: "batch"}}, folder)


def detr(folder: Path) -> None:
    network = pretrained(transformers.DetrForObjectDetection, "facebook/detr-resnet-50")
    module = Wrapped(network, lambda network, image: network(image).to_tuple()[:2])
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    export(module, {"image": torch.zeros(2, 3, 256, 320)}, ["logits", "boxes"], axes, folder)


def detector(folder: Path) -> None:
    """Faster R-CNN with seeded random weights, and a head scaled up so that scores lie far enough apart to rank."""
    torch.manual_seed(0)
    network = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None, num_classes=5, box_detections_per_img=20
    )
    image = torch.rand(3, 240, 320)
    with torch.no_grad():
        for _ in range(30):
            network.backbone.train()(torch.rand(2, 3, 160, 160) * 4 - 2)
        network.rpn.head.cls_logits.weight *= 10
    module = Wrapped(network, lambda network, image: tuple(network([image])[0].values()))
    export(module, {"image": image}, ["boxes", "labels", "scores"], {"image": {1: "height", 2: "width"}}, folder)


MAKERS: Mapping[str, Callable[[Path], object]] = {
    "minilm": download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_quantized": download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    **{maker.__name__: maker for maker in (distilgpt2, whisper_encoder, whisper_decoder, vit, detr, detector)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help=", ".join(MAKERS))
    for folder in parser.parse_args().folders:
        folder.mkdir(parents=True, exist_ok=True)
        MAKERS[folder.name](folder)


if __name__ == "__main__":
    main()
