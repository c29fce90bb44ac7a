"""Exports the examples' models, and writes what Python answers, for their tests to match.

    python examples/reference.py FOLDER
    AMBER_REFERENCES=FOLDER go test ./examples/...

Needs what tools/export/check.py does, and sentence-transformers.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.datasets import load_sample_image

sys.path.insert(0, str(Path(__file__).parent.parent / "tools/export"))
from check import TEXTS, speak
from export import write
from tasks import TASKS


def compiled(name: str, task: str, folder: Path) -> transformers.PreTrainedModel:
    export = TASKS[task](name, 2048)
    if not (folder / "model.bc").exists():
        subprocess.run(["amber", "compile", *write(export, folder), "-o", folder / "model.bc"], check=True)
    return export.model


def embed(_folder: Path) -> Any:
    texts = [*TEXTS, "", "Ünïcödé, 漢字 and emoji 🙂", "A text past the limit. " * 100]
    return dict(zip(texts, SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts).tolist()))


def classify(folder: Path) -> Any:
    name = "microsoft/resnet-50"
    pipeline = transformers.pipeline("image-classification", compiled(name, "image-classification", folder), image_processor=name)
    flower, tower = (Image.fromarray(load_sample_image(sample)) for sample in ("flower.jpg", "china.jpg"))
    tower.save(folder / "tower.jpg", quality=95)
    flower.crop((150, 0, 483, 427)).save(folder / "tall.png")
    return {image: pipeline(str(folder / image))[0] for image in ("tower.jpg", "tall.png")}


def chat(folder: Path) -> Any:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, tokenizer = compiled(name, "text-generation", folder), transformers.AutoTokenizer.from_pretrained(name)
    subprocess.run(["amber", "convert", folder / "model.bc", "--quantize", "int8", "-o", folder / "int8.bc"], check=True, capture_output=True)
    history, turns = [], []
    for question, keyword in [("What is the capital of France?", "Paris"), ("And what is the capital of Italy?", "Rome")]:
        history.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(history, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(**prompt, do_sample=False, max_new_tokens=40)[0, prompt["input_ids"].shape[1] :]
        history.append({"role": "assistant", "content": tokenizer.decode(tokens, skip_special_tokens=True)})
        turns.append({"question": question, "answer": history[-1]["content"], "keyword": keyword})
    return turns


def transcribe(folder: Path) -> Any:
    name = "openai/whisper-tiny"
    model, processor = compiled(name, "automatic-speech-recognition", folder), transformers.AutoProcessor.from_pretrained(name)
    features = processor(speak(folder / "speech.wav"), sampling_rate=16000, return_tensors="pt")
    return processor.batch_decode(model.generate(**features, language="en", task="transcribe"), skip_special_tokens=True)[0].strip()


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for example in (embed, classify, chat, transcribe):
        folder = Path(sys.argv[1], example.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "answers.json").write_text(json.dumps(example(folder)))
