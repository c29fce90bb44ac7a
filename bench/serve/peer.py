"""KServe's Python server over ONNX Runtime: peer.py MODEL.onnx THREADS, and then KServe's own flags.

That server listens on every network, and has no flag to say otherwise.
"""

import logging
import sys

import kserve
import onnxruntime


class MiniLM(kserve.Model):
    def __init__(self, path: str, threads: int) -> None:
        super().__init__("minilm")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.ready = True

    async def predict(self, request: kserve.InferRequest, headers: dict[str, str] | None = None) -> kserve.InferResponse:
        [embedding] = self.session.run(None, {x.name: x.as_numpy() for x in request.inputs})
        output = kserve.InferOutput("embedding", list(embedding.shape), "FP32")
        output.set_data_from_numpy(embedding, binary_data=True)
        return kserve.InferResponse(request.id or "", self.name, [output], use_binary_outputs=True)


if __name__ == "__main__":
    logging.disable(logging.INFO)  # amber-serve does not log each request either
    kserve.ModelServer(enable_latency_logging=False).start([MiniLM(sys.argv[1], int(sys.argv[2]))])
