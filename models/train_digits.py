"""Train the demo's model, digits.onnx, on scikit-learn's 8x8 handwritten digits (the UCI optical digits set)."""

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

from models.export import export
from models.networks import Network

TRAINING_IMAGES = 1500
DARKEST_PIXEL = 16


def train(module: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.Adam(module.parameters(), lr=3e-3)
    for _ in range(30):
        for batch in torch.randperm(len(images)).split(50):
            optimizer.zero_grad()
            nn.functional.cross_entropy(module(images[batch]), labels[batch]).backward()
            optimizer.step()


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / DARKEST_PIXEL
    labels = torch.tensor(digits.target)
    module = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 2 * 2, 10)),
    )
    train(module, images[:TRAINING_IMAGES], labels[:TRAINING_IMAGES])
    correct = module(images[TRAINING_IMAGES:]).argmax(1) == labels[TRAINING_IMAGES:]
    print(f"{int(correct.sum())} of {len(correct)} held-out digits are right")
    network = Network(module.append(nn.Softmax(1)).eval(), {"image": images[:1]}, ["probabilities"])
    export(network, Path(__file__).with_name("digits.onnx"), dynamo=False)


if __name__ == "__main__":
    main()
