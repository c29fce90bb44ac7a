"""Records what Hugging Face's tokenizers makes of generated lines, for the tests of package tokenizer.

    reference.py tokenizer/testdata           the few small cases that are committed
    reference.py --full FOLDER                10,000 lines for pretrained tokenizers, which it downloads, and more
"""

import argparse
import gzip
import itertools
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import lines
from recipes import Recipes

PRETRAINED = """
    google-bert/bert-base-uncased google-bert/bert-base-cased google-bert/bert-base-multilingual-cased
    openai-community/gpt2 FacebookAI/roberta-base google-t5/t5-small FacebookAI/xlm-roberta-base openai/whisper-tiny
    HuggingFaceTB/SmolLM2-135M-Instruct sentence-transformers/all-mpnet-base-v2 intfloat/e5-small-v2
    sentence-transformers/all-MiniLM-L6-v2 sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    google/flan-t5-small facebook/bart-large-cnn
""".split()


def record(tokenizer: Tokenizer, texts: list[str], bare: bool) -> dict[str, object]:
    encoding = tokenizer.encode(*texts, add_special_tokens=not bare)
    ids, words, sequences = encoding.ids, encoding.word_ids, encoding.sequence_ids
    sequences = [-1 if word is None else sequence for word, sequence in zip(words, sequences)]
    byte_at = [[0, *itertools.accumulate(len(char.encode()) for char in text)] for text in texts]
    return {
        "texts": texts,
        "bare": bare,
        "ids": ids,
        "tokens": encoding.tokens,
        "typeIDs": encoding.type_ids,
        "attentionMask": encoding.attention_mask,
        "sequences": sequences,
        "words": [-1 if word is None else word for word in words],
        "bounds": [byte_at[sequence][at] for sequence, span in zip(sequences, encoding.offsets) for at in span],
        "decoded": tokenizer.decode(ids, skip_special_tokens=not bare) if set(ids) - {0, 1, 2, 3} else None,
    }


def write(path: Path, source: str, texts: list[str]) -> None:
    """Writes the tokenizer.json and then a record of each line, and of some as pairs."""
    tokenizer = Tokenizer.from_str(source)
    records = [record(tokenizer, [text], i % 5 == 4) for i, text in enumerate(texts)]
    records += [record(tokenizer, texts[i : i + 2], i % 3 == 1) for i in range(0, len(texts) - 1, 10)]
    content = "\n".join([source, *(json.dumps(r, ensure_ascii=False, separators=(",", ":")) for r in records)])
    path.write_bytes(gzip.compress(content.encode(), 9 if len(texts) < 1000 else 1, mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    texts = lines.generate(10_000)
    recipes = Recipes(texts[-1000:], 3000 if arguments.full else 600)
    cases = [(name, tokenizer.to_str(), texts[: 3000 if arguments.full else 40]) for name, tokenizer in recipes.all()]
    for model in PRETRAINED if arguments.full else []:
        source = Path(hf_hub_download(model, "tokenizer.json")).read_text(encoding="utf-8")
        cases.append((model.split("/")[-1], source, texts))
    with ProcessPoolExecutor(4) as pool:
        for job in [pool.submit(write, arguments.folder / f"{name}.json.gz", *case) for name, *case in cases]:
            job.result()


if __name__ == "__main__":
    main()
