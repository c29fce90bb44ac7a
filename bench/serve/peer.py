"""KServe's Python server over ONNX Runtime: peer.py MODEL.onnx THREADS, and then KServe's own flags.

That server listens on every network, and has no flag to say otherwise.
"""

import functools
import sys

import kserve
import onnxruntime


@functools.cache
def session(path: str, threads: int) -> onnxruntime.InferenceSession:
    """Made on first use, since a session cannot be sent to a worker process."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class MiniLM(kserve.Model):
    def __init__(self, path: str, threads: int):
        super().__init__("minilm")
        self.path, self.threads, self.ready = path, threads, True

    async def predict(self, request: kserve.InferRequest, headers: dict[str, str] | None = None) -> kserve.InferResponse:
        [embedding] = session(self.path, self.threads).run(None, {x.name: x.as_numpy() for x in request.inputs})
        output = kserve.InferOutput("embedding", list(embedding.shape), "FP32")
        output.set_data_from_numpy(embedding, binary_data=True)
        return kserve.InferResponse(request.id or "", self.name, [output], use_binary_outputs=True)


if __name__ == "__main__":
    kserve.ModelServer(enable_latency_logging=False).start([MiniLM(sys.argv[1], int(sys.argv[2]))])
