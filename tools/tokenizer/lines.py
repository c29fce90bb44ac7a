"""Lines of text that are hard on tokenizers: mixed scripts, emoji, odd white space, and stray code points."""

import random
import unicodedata

SENTENCES = [
    "The quick brown fox doesn't jump; it's tired, and we'll wait. I'M SURE THEY'RE DONE , do not go !",
    "Unaffable antidisestablishmentarianism tokenization preprocessing state-of-the-art e.g. U.S.A.",
    "Größere Straßenübergänge ÄNDERN sich. L'été à Besançon, cœur naïf. ¿Qué año? İstanbul ılık ǅemal ẞ",
    "Tiếng Việt có nhiều dấu, người đẹp. Zażółć gęślą jaźń. Příliš žluťoučký kůň",
    "Съешь ещё этих мягких французских булок. Їжак. ΟΔΥΣΣΕΥΣ ὁ πολύτροπος ᾠδή",
    "今天天气很好，我们去公园散步。 東京タワーへ行きましょう！ ｶﾞｷﾞ ﾊﾟﾝ がぎぐ 𠮷野家 㐀 塚",
    "안녕하세요 세계 한국어 ㄱㄴㄷ 각 ㈜ ㉮",
    "مَرْحَبًا بالعالم ﷺ ﻻ ١٢٣ می‌خواهم שָׁלוֹם עולם",
    "नमस्ते दुनिया क्षत्रिय क़िला १२३ বাংলা ভাষা তো தமிழ் கொ മലയാളം ശ്രീ",
    "สวัสดีชาวโลก น้ำ ພາສາລາວ བོད་སྐད မြန်မာ ខ្មែរ ქართული Հայերեն և አማርኛ",
    "3.14159 1,000,000 2024-02-29 0xDEADBEEF 12345678901 ½ ² ① Ⅻ １２３ $5 €10 50% №7",
    "def f(x):\n\treturn x**2 # https://example.com/a?b=c&d=e <div> snake_case camelCase a/b\\c",
    "“quoted” ‘single’ — dash – … « » ™ ℃ ﬁne ﬃ Å Ω ＡＢＣ 𝐛𝐨𝐥𝐝 ¨ ´ ſ 'ſ K",
    "😀 👍🏽 👨‍👩‍👧‍👦 🇯🇵🇫🇷 ❤️ 1️⃣ 🏳️‍🌈 🫠 🤷‍♀️ ©️ ‼️ ℹ️ 🏴󠁧󠁢󠁥󠁮󠁧󠁿",
    "[CLS] [SEP] [MASK] [UNK] [PAD] <s> </s> <mask> <unk> <pad> <|endoftext|> <|im_start|> <|en|> <extra_id_1>",
    "##ing ▁ ▁the Ġ <0x41> </w> Amber amber AMBERS [mask] <|endoftext",
]
WORDS = [sentence.split(" ") for sentence in SENTENCES]
ODD_SPACES = [
    *["", "  ", "    ", "\t", "\n", "\n\n", "\r\n", " \n ", "\t \t"],
    *"\0\v\f\r\x1c\x1f\x7f\x85\xa0\xad\u1680\u180e\u2003\u2009\u200b\u200c\u200d\u200e\u2028\u2029",
    *"\u202f\u205f\u2060\u3000\ufeff\ufffd",
]


def stray(rng: random.Random) -> str:
    """Any code point of the first two planes but a surrogate, assigned or not."""
    point = rng.randrange(rng.choice([0x800, 0x3400, 0x20000]))
    return "\ue000" if 0xD800 <= point < 0xE000 else chr(point)


def word(rng: random.Random, language: list[str]) -> str:
    text = rng.choice(language if rng.random() < 0.6 else rng.choice(WORDS))
    match rng.randrange(40):
        case 0:
            return text.upper()
        case 1:
            return unicodedata.normalize("NFD", text)
        case 2:
            return text + "".join(chr(rng.randrange(0x300, 0x370)) for _ in range(rng.choice([1, 1, 2, 3, 35])))
        case 3:
            return text * rng.choice([2, 3, 20])
        case 4 | 5:
            return "".join(stray(rng) for _ in range(rng.randint(1, 3)))
    return text


def line(rng: random.Random) -> str:
    language = rng.choice(WORDS)
    text = rng.choice(ODD_SPACES) if rng.random() < 0.2 else ""
    for _ in range(rng.randint(1, 10)):
        text += word(rng, language)
        text += rng.choice(ODD_SPACES) if rng.random() < 0.25 else " "
    return text.removesuffix(" ")


def generate(count: int) -> list[str]:
    rng = random.Random(0)
    fixed = ["", " ", "\n", "\u200b", *SENTENCES]
    return fixed + [line(rng) for _ in range(count - len(fixed))]
