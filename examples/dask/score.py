"""Score a Parquet data set across the workers of a Dask cluster. Each row gains the model's first output."""

import argparse

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import onnxcc


def score(rows: pd.DataFrame, session: onnxcc.InferenceSession, features: list[str]) -> pd.DataFrame:
    matrix = rows[features].to_numpy(np.float32, na_value=np.nan)
    predictions = session.run(None, {session.get_inputs()[0].name: matrix})[0]
    return rows.assign(prediction=predictions.reshape(len(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an .onnx file, or a library that onnxcc has built")
    parser.add_argument("source", help="the data set")
    parser.add_argument("destination", help="a folder for the scored one")
    parser.add_argument("--features", nargs="+", help="the model's columns, in its order (default: all)")
    parser.add_argument("--scheduler", help="its address (default: start a cluster on this machine)")
    arguments = parser.parse_args()

    # Dask already keeps every core busy.
    session = onnxcc.InferenceSession(arguments.model, onnxcc.SessionOptions(intra_op_num_threads=1))
    table = dd.read_parquet(arguments.source)
    features = arguments.features or list(table.columns)
    columns = score(table.head(1), session, features).iloc[:0]
    cluster = arguments.scheduler or LocalCluster(host="127.0.0.1", dashboard_address=None)
    with Client(cluster) as client:
        # Each worker unpickles the session once, and its threads share it.
        shared = client.scatter(session, broadcast=True, hash=False)
        table.map_partitions(score, shared, features, meta=columns).to_parquet(arguments.destination)
    if not arguments.scheduler:
        cluster.close()


if __name__ == "__main__":
    main()
