"""Drives the page in Chromium: check.py SITE IMAGES.npy RESULTS.json, where amber-run wrote the results."""

import json
import math
import re
import shutil
import struct
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

Stroke = list[tuple[float, float]]

STROKES: dict[int, Stroke] = {
    0: [(128 + 60 * math.sin(step * math.pi / 12), 128 - 105 * math.cos(step * math.pi / 12)) for step in range(25)],
    7: [(70, 20), (200, 20), (105, 240)],
}


def draw(page: Page, stroke: Stroke) -> None:
    page.get_by_role("button", name="Clear").click()
    box = page.locator("canvas").bounding_box()
    assert box
    points = [(box["x"] + x, box["y"] + y) for x, y in stroke]
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point)
    page.mouse.up()


def check(page: Page, images: Path, results: Path) -> None:
    status = page.locator("output")
    expect(status).to_have_text("Ready", timeout=60_000)
    for digit, stroke in STROKES.items():
        draw(page, stroke)
        expect(status).to_have_text(re.compile(rf"^{digit} \(\d+%\)$"))

    digits, confidences = json.loads(results.read_text()).values()
    pixels = list(images.read_bytes()[-64 * len(digits) :])
    answers = page.evaluate("pixels => classify(new Uint8Array(pixels))", pixels)
    assert [a["digit"] for a in answers] == digits
    as_f32 = partial(struct.pack, "f")
    assert [as_f32(a["confidence"]) for a in answers] == list(map(as_f32, confidences))
    print(f"the page read {len(STROKES)} drawn digits, and gave amber-run's bits for {len(digits)} images")


def main(site: str, images: str, results: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        check(page, Path(images), Path(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
