"""Convert Keras networks with seeded random weights through tf2onnx. Each FOLDER gets model.onnx."""

import argparse
from pathlib import Path
from typing import Any

import keras
import tensorflow
import tf2onnx
from keras import layers


def keras_convolutional() -> Any:
    image = keras.Input((None, None, 3))
    start = layers.BatchNormalization()(layers.Conv2D(20, 3, 2, "same", activation="relu")(image))
    x = layers.Add()([start, layers.SeparableConv2D(20, 3, padding="same", activation="swish")(start)])
    x = layers.Conv2DTranspose(12, 2, 2, activation="elu")(layers.MaxPooling2D()(x))
    return keras.Model(image, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(layers.UpSampling2D()(x))))


def keras_recurrent() -> Any:
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Bidirectional(layers.LSTM(24, return_sequences=True))(layers.Embedding(100, 16)(tokens))
    return keras.Model(tokens, layers.Dense(3)(layers.GRU(20)(x)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    for folder in parser.parse_args().folders:
        keras.utils.set_random_seed(0)
        network = {maker.__name__: maker for maker in (keras_convolutional, keras_recurrent)}[folder.name]()
        signature = [tensorflow.TensorSpec(network.inputs[0].shape, network.inputs[0].dtype, "x")]
        folder.mkdir(parents=True, exist_ok=True)
        function = tensorflow.function(network.__call__, input_signature=signature)
        tf2onnx.convert.from_function(function, signature, output_path=str(folder / "model.onnx"))


if __name__ == "__main__":
    main()
