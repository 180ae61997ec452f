"""For the check on a GPU: the contestants. Each call finds its tensors on the device, and is waited for."""

import contextlib
import copy
import ctypes
import statistics
import sys
import time
from collections.abc import Callable, Iterator

import torch

from bench.gpu_subjects import ABSENT, Clock, Subject

Call = Callable[[], object]

ROUNDS, SECONDS_PER_TURN, WARM_UPS, HANDLE_BYTES = 5, 0.04, 3, 1 << 20
PROVIDER = "CUDAExecutionProvider", {"use_tf32": "0"}
TORCH_START = """import sys, torch
module, inputs = torch.load(sys.argv[1], map_location=sys.argv[2], weights_only=False)
with torch.no_grad(): module(*inputs).cpu()"""
RUNTIME_START = """import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1], providers=["CUDAExecutionProvider"])
(given,) = session.get_inputs()
session.run(None, {given.name: numpy.fromfile(sys.argv[2], numpy.float32).reshape(given.shape)})"""

torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def has_cuda_provider() -> bool:
    if "onnxruntime" in ABSENT:
        return False
    import onnxruntime

    return PROVIDER[0] in onnxruntime.get_available_providers()


@contextlib.contextmanager
def ours(subject: Subject, inputs: list[torch.Tensor], wait: Call) -> Iterator[Call]:
    library, gpu = ctypes.CDLL(str(subject.folder / "model.so")), ctypes.create_string_buffer(HANDLE_BYTES)
    library.model_error_text.restype = ctypes.c_char_p
    outputs = [torch.full(each.shape, torch.nan, device=inputs[0].device) for each in subject.expected]
    pointers = [ctypes.c_void_p(each.data_ptr()) for each in inputs + outputs]

    def require(status: int) -> None:
        if status:
            raise RuntimeError(f"status {status}. {library.model_error_text(gpu).decode()}")

    require(library.model_load(gpu, 0))
    try:
        yield lambda: require(library.model_run(gpu, None, *pointers))
        wait()
        if not subject.error([each.cpu().numpy() for each in outputs]) <= 1:
            raise RuntimeError("the timed calls gave a wrong answer")
    finally:
        library.model_unload(gpu)


def pytorch(subject: Subject, inputs: list[torch.Tensor]) -> Call:
    module = copy.deepcopy(subject.module).to(inputs[0].device)
    if not inputs[0].is_cuda:
        return lambda: module(*inputs)
    # cuDNN picks its algorithms in the first calls, which a capture cannot hold.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UPS):
            module(*inputs)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        outputs = module(*inputs)
    # The graph holds only addresses, so their owners must live as long.
    return lambda owners=(module, outputs): graph.replay()  # type: ignore[misc]


def runtime(subject: Subject, inputs: list[torch.Tensor]) -> Call:
    import onnxruntime

    session = onnxruntime.InferenceSession(subject.folder / "model.onnx", providers=[PROVIDER])
    if PROVIDER[0] not in session.get_providers():
        raise RuntimeError("its CUDA provider did not load")
    binding = session.io_binding()
    for (name, host), tensor in zip(subject.inputs.items(), inputs, strict=True):
        binding.bind_input(name, "cuda", 0, host.numpy().dtype, tuple(tensor.shape), tensor.data_ptr())
    for output in session.get_outputs():
        binding.bind_output(output.name, "cuda")
    return lambda: session.run_with_iobinding(binding)


def take_turns(calls: dict[str, Call], wait: Call) -> dict[str, float]:
    """Each contestant's median seconds. The first round only warms up."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for is_counted in [False, *[True] * ROUNDS]:
        for name, call in calls.items():
            end = time.perf_counter() + SECONDS_PER_TURN
            while (start := time.perf_counter()) < end:
                call()
                wait()
                samples[name] += [time.perf_counter() - start] * is_counted
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def latencies(subject: Subject, device: str, skip: Callable[[str], None]) -> dict[str, float]:
    inputs = [each.to(device) for each in subject.inputs.values()]
    wait = torch.cuda.synchronize if device == "cuda" else torch.cpu.synchronize
    peers = {"PyTorch": pytorch} | ({"ONNX Runtime": runtime} if has_cuda_provider() else {})
    with torch.no_grad(), ours(subject, inputs, wait) as call:
        calls = {"onnxcc": call}
        for name, prepare in peers.items():
            try:
                calls[name] = prepare(subject, inputs)
            except Exception as error:
                skip(f"{name} on {subject}: {str(error)[:200]}")
        return take_turns(calls, wait)


def starts(subject: Subject, device: str, clock: Clock, share: float) -> dict[str, float]:
    """Seconds from the start of a process to its end after one answer."""
    saved = subject.folder / "module.pt"
    torch.save((subject.module, list(subject.inputs.values())), saved)
    seconds = {
        "onnxcc": clock.run(share, *subject.command()),
        "onnxcc without the driver's cache": clock.run(share, *subject.command(), env={"CUDA_CACHE_DISABLE": "1"}),
        "PyTorch": clock.run(share, sys.executable, "-c", TORCH_START, saved, device),
    }
    if has_cuda_provider():
        files = subject.folder / "model.onnx", subject.command()[1]
        seconds["ONNX Runtime"] = clock.run(share, sys.executable, "-c", RUNTIME_START, *files)
    return seconds
