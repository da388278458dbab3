"""Write the tiny random models with which Jiboo tries a GPU. Needs the train extra.

python tools/make_probes.py
"""

import shutil

import numpy as np
import onnx
from ctranslate2.specs import WhisperSpec, common_spec
from ctranslate2.specs.model_spec import visit_spec

from jiboo.probes.trials import BANDS, FRAMES, ONNX_MODEL, WHISPER_MODEL

WIDTH = 16
TOKENS = ["<|endoftext|>", "<|startoftranscript|>", "<|nospeech|>", "<|notimestamps|>"]
rng = np.random.default_rng(0)


def weights(*shape):
    return rng.normal(0, 0.2, shape).astype(np.float32)


def write_onnx():
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        probe (float[1, {BANDS}, frames] mel) => (float[1, frames, {WIDTH}] heard) {{
            filtered = Conv <pads = [1, 1]> (mel, filters)
            turned = Transpose <perm = [0, 2, 1]> (filtered)
            heard = MatMul (turned, matrix)
        }}""")
    for name, shape in {"filters": (WIDTH, BANDS, 3), "matrix": (WIDTH, WIDTH)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights(*shape), name))
    onnx.save(model, ONNX_MODEL)


def write_whisper():
    spec = WhisperSpec(1, 2, 1, 2)

    def fill(layer, path, _):
        if isinstance(layer, common_spec.LayerNormSpec):
            layer.gamma, layer.beta = weights(WIDTH), weights(WIDTH)
        elif isinstance(layer, common_spec.LinearSpec) and layer.weight is None:
            fused = 3 if "self_attention/linear_0" in path else 2 if "/attention/linear_1" in path else 1
            layer.weight = weights(fused * WIDTH, WIDTH)

    for convolution, inputs in ((spec.encoder.conv1, BANDS), (spec.encoder.conv2, WIDTH)):
        convolution.weight, convolution.bias = weights(WIDTH, inputs, 3), weights(WIDTH)
    for half in (spec.encoder, spec.decoder):
        half.position_encodings.encodings = weights(FRAMES // 2, WIDTH)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights(len(TOKENS), WIDTH)
    visit_spec(spec, fill)
    spec.register_vocabulary(TOKENS)
    spec.validate()
    spec.optimize("int8")
    shutil.rmtree(WHISPER_MODEL, ignore_errors=True)
    WHISPER_MODEL.mkdir()
    spec.save(str(WHISPER_MODEL))


if __name__ == "__main__":
    write_onnx()
    write_whisper()
