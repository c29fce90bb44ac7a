"""Tokenizers to train on the spot: between them they have every component, and the make-up of the popular models."""

import struct
from collections.abc import Iterator

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
UPPER, LOWER = r"\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}", r"\p{Ll}\p{Lm}\p{Lo}\p{M}"


def cased_words(upper: str, lower: str) -> str:
    words = [rf"[^\r\n\p{{L}}\p{{N}}]?[{upper}]{a}[{lower}]{b}{CONTRACTIONS}?" for a, b in ["*+", "+*"]]
    return "|".join([*words, r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*", SPACES])


PATTERNS = {
    "llama3": [LLAMA3],
    "qwen": [LLAMA3.replace("{1,3}", "")],
    "o200k": [cased_words(UPPER, LOWER)],
    "kimi": [r"[\p{Han}]+|" + cased_words(UPPER + r"&&[^\p{Han}]", LOWER + r"&&[^\p{Han}]")],
    "bloom": [r" ?[^(\s|[.,!?…。，、।۔،])]+"],
    "deepseek": [r"\p{N}{1,3}", "[一-龥぀-ゟ゠-ヿ]+", r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|" + SPACES],
    "anchors": [r"\d{1,3}(?=(?:\d{3})*\b)", r"\s+$|^\w+", r"(?<=\p{Ll})(?=\p{Lu})", r"\p{L}++|\W\w"],
}
SPECIAL = ["<unk>", "<s>", "</s>", "<pad>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def charsmap(replacements: dict[str, str]) -> bytes:
    """SentencePiece's double-array trie, laid out without thrift: each node's children get a block of their own."""
    units, strings = [0] * 256, bytearray()

    def place(at: int, label: int, suffixes: dict[bytes, str]) -> None:
        block = len(units)
        units.extend([0] * 256)
        units[at] = (at ^ block) << 10 | (b"" in suffixes) << 8 | label
        if b"" in suffixes:
            units[block] = 1 << 31 | len(strings)
            strings.extend(suffixes[b""].encode() + b"\0")
        for byte in sorted({key[0] for key in suffixes if key}):
            place(block ^ byte, byte, {key[1:]: new for key, new in suffixes.items() if key and key[0] == byte})

    place(0, 0, {old.encode(): new for old, new in replacements.items()})
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + strings


def template(single: str, pair: str) -> processors.PostProcessor:
    return processors.TemplateProcessing(single=single, pair=pair, special_tokens=[("<s>", 1), ("</s>", 2)])


class Recipes:
    def __init__(self, corpus: list[str], size: int) -> None:
        self.corpus, self.size = corpus, size

    def train(self, model: models.Model, trainer: type, options: dict | None = None, **parts: object) -> Tokenizer:
        tokenizer = Tokenizer(model)
        for name, part in parts.items():
            setattr(tokenizer, name, part)
        settings = {"vocab_size": self.size, "special_tokens": SPECIAL, "show_progress": False} | (options or {})
        tokenizer.train_from_iterator(self.corpus, trainer(**settings))
        return tokenizer

    def word_piece(self, **parts: object) -> Tokenizer:
        model = models.WordPiece(unk_token="<unk>", max_input_chars_per_word=40)
        options = {"limit_alphabet": self.size // 4}
        return self.train(model, trainers.WordPieceTrainer, options, decoder=decoders.WordPiece(), **parts)

    def byte_level(self, ignore_merges: bool = False, **parts: object) -> Tokenizer:
        options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
        model = models.BPE(ignore_merges=ignore_merges)
        return self.train(model, trainers.BpeTrainer, options, decoder=decoders.ByteLevel(), **parts)

    def byte_fallback(self, **parts: object) -> Tokenizer:
        model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        options = {"special_tokens": SPECIAL + BYTES, "limit_alphabet": self.size // 4}
        parts |= {"decoder": decoders.Sequence(steps), "post_processor": template("<s> $A", "<s> $A <s>:1 $B:1")}
        trained = self.train(model, trainers.BpeTrainer, options, **parts)
        tokenizer = Tokenizer(trained.model)  # in which the bytes are ordinary tokens
        for name, part in parts.items():
            setattr(tokenizer, name, part)
        tokenizer.add_special_tokens(SPECIAL)
        return tokenizer

    def unigram(self, byte_fallback: bool, **parts: object) -> Tokenizer:
        """Scores the vocabulary of a BPE, coarsely enough for ties. Unigram's own trainer keeps every character."""
        options = {"limit_alphabet": self.size // 4}
        tokenizer = self.train(models.BPE(), trainers.BpeTrainer, options, **parts)
        ranked = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id) + (BYTES if byte_fallback else [])
        tokenizer.model = models.Unigram([(token, -3 - i % 7) for i, token in enumerate(ranked)], 0, byte_fallback)
        return tokenizer

    def families(self) -> Iterator[tuple[str, Tokenizer]]:
        bert = self.word_piece(
            normalizer=normalizers.BertNormalizer(),
            pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
            post_processor=processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        )
        bert.add_tokens([AddedToken("Amber", single_word=True), AddedToken("[MASK]", normalized=False, rstrip=True)])
        yield "bert", bert

        roberta = self.byte_level(
            pre_tokenizer=pre_tokenizers.ByteLevel(), post_processor=processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
        )
        roberta.add_special_tokens([AddedToken("<mask>", lstrip=True), "<|endoftext|>", "<|endoftext"])
        yield "roberta", roberta

        for name, patterns in PATTERNS.items():
            steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
            steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
            ends = [processors.ByteLevel(trim_offsets=name == "bloom"), template("<s> $A", "<s> $A <s>:1 $B:1")]
            parts = {"pre_tokenizer": pre_tokenizers.Sequence(steps), "post_processor": processors.Sequence(ends)}
            if name == "qwen":
                parts["normalizer"] = normalizers.NFC()
            yield name, self.byte_level(ignore_merges=name == "llama3", **parts)

        marks = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        yield "llama2", self.byte_fallback(normalizer=marks)
        yield "mistral", self.byte_fallback(pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first", split=False))

        table = charsmap({"\t": " ", "\r\n": " ", "\x7f": "", "\u200b": "", "ﬃ": "ffi", "e\u0301": "é", "™": "TM"})
        yield "t5", self.unigram(
            False,
            normalizer=normalizers.Sequence([normalizers.Precompiled(table), normalizers.Replace(Regex(" {2,}"), " ")]),
            pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
            post_processor=template("$A </s>", "$A </s> $B </s>"),
            decoder=decoders.Metaspace(),
        )
        yield "unigram_bytes", self.unigram(
            True,
            normalizer=normalizers.Sequence([normalizers.Nmt(), normalizers.NFKC(), normalizers.Strip()]),
            pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="never"),
            decoder=decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace(prepend_scheme="never")]),
        )
        yield "end_of_word", self.train(
            models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
            trainers.BpeTrainer,
            {"end_of_word_suffix": "</w>", "limit_alphabet": self.size // 4},
            normalizer=normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]),
            pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.Digits(True)]),
            decoder=decoders.BPEDecoder(),
        )
        cuts = [
            pre_tokenizers.Split(Regex(r"[^\t]+"), "removed", invert=True),
            pre_tokenizers.CharDelimiterSplit(" "),
            pre_tokenizers.Punctuation("merged_with_previous"),
            pre_tokenizers.Split("e", "merged_with_next"),
            pre_tokenizers.Digits(),
        ]
        yield "word_level", self.train(
            models.WordLevel(unk_token="<unk>"),
            trainers.WordLevelTrainer,
            normalizer=normalizers.NFD(),
            pre_tokenizer=pre_tokenizers.Sequence(cuts),
            decoder=decoders.CTC(),
        )

    def all(self) -> Iterator[tuple[str, Tokenizer]]:
        for name, tokenizer in self.families():
            yield name, tokenizer
            if name in ("bert", "roberta"):
                side, length = ("left", None) if name == "bert" else ("right", 30)
                limited = Tokenizer.from_str(tokenizer.to_str())
                limited.enable_truncation(24, direction=side)
                filler = {"pad_id": 3, "pad_type_id": 1, "pad_token": "<pad>"}
                limited.enable_padding(direction=side, length=length, pad_to_multiple_of=4, **filler)
                yield f"{name}_limited", limited
