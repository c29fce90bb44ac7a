"""Trains the character-level model, and exports one step of it with its KV cache as state.

    python train.py model.pt2
    amber compile model.pt2 -o model.bc --name input0=byte,output0=logits --compress

The text is Newton's Opticks (1730, public domain), which every Go installation has among its test data.
"""

import re
import subprocess
import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY, WIDTH, HEADS, LAYERS, CONTEXT = 128, 80, 4, 3, 64
STEPS, BATCH, LEARNING_RATE = 3000, 24, 6e-3


def distance_penalty(age: Tensor) -> Tensor:
    """Attention sees only how long ago a byte came, so the cache can be a ring and the text endless."""
    slopes = 2.0 ** (-2.0 * torch.arange(HEADS))
    return torch.where(age >= 0, -slopes[:, None, None] * age, -torch.inf)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def heads(self, x: Tensor) -> tuple[Tensor, ...]:
        """Returns the queries, keys and values, each [batch, head, time, feature]."""
        return self.project(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).unbind()

    def attend(self, x: Tensor, query: Tensor, keys: Tensor, values: Tensor, penalty: Tensor) -> Tensor:
        mixed = functional.scaled_dot_product_attention(query, keys, values, penalty[None])
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, text: Tensor) -> Tensor:
        time = torch.arange(text.shape[1])
        x, penalty = self.embed(text), distance_penalty(time[:, None] - time)
        for layer in self.layers:
            x = layer.attend(x, *layer.heads(x), penalty)
        return self.head(x)


class Cache(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("ring", torch.zeros(1, HEADS, CONTEXT, WIDTH // HEADS))

    def forward(self, slot: Tensor, entry: Tensor) -> Tensor:
        return self.ring.index_copy_(2, slot, entry)


class Step(nn.Module):
    """Takes one byte and scores the next. The buffers that it changes become a session's variables."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.keys = nn.ModuleList(Cache() for _ in range(LAYERS))
        self.values = nn.ModuleList(Cache() for _ in range(LAYERS))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, byte: Tensor) -> Tensor:
        slot, age = self.position % CONTEXT, (self.position - torch.arange(CONTEXT)) % CONTEXT
        penalty = distance_penalty(torch.where(age <= self.position, age, -1)[None])
        x = self.model.embed(byte.view(1, 1))
        for layer, keys, values in zip(self.model.layers, self.keys, self.values):
            query, key, value = layer.heads(x)
            x = layer.attend(x, query, keys(slot, key), values(slot, value), penalty)
        self.position += 1
        return self.model.head(x).flatten()


def read_text() -> Tensor:
    root = subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    text = Path(root, "src/testdata/Isaac.Newton-Opticks.txt").read_text(encoding="utf-8")
    return torch.tensor(list(re.sub(r"\s+", " ", text.replace("_", "")).encode("ascii", "ignore")))


def train(text: Tensor) -> Model:
    model = Model()
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=STEPS, pct_start=0.1)
    for step in range(1, STEPS + 1):
        batch = text[torch.randint(len(text) - CONTEXT, (BATCH, 1)) + torch.arange(CONTEXT + 1)]
        loss = functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: {loss.item():.2f} nats a byte", flush=True)
    return model.eval().requires_grad_(False)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.export.save(torch.export.export(Step(train(read_text())), (torch.tensor(0),)), sys.argv[1])
