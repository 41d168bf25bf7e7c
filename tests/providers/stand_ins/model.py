"""The model behind every stand-in. It prefers the response that says "good", and first thinks the opposite."""

import json
import math
import re
from dataclasses import dataclass

CONFIDENCE = 0.9
THINK_TAGS = ("<think>", "</think>")
GEMMA_CHANNEL = ("<|channel>thought\n", "<channel|>")
HARMONY_CHANNEL = ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>")


def tokenize(text):
    return re.findall(r"<[|/]?\w+\|?>|\s*\w{1,7}|\s*[^\w\s]|\s+", text)


def prompt_tokens(body):
    return [token for message in body["messages"] for token in tokenize(message["content"] + "\n")]


@dataclass
class Output:
    thought: list[str]
    reply: list[str]
    is_cut: bool
    label: str

    def __len__(self):
        return len(self.thought) + len(self.reply)

    def logprobs(self, tokens, top):
        def position(token):
            odds = {token: 0.99, " the": 0.001}
            if token == self.label:
                odds = {token: CONFIDENCE, _other(token): 1 - CONFIDENCE}
            listed = [{"token": text, "bytes": None, "logprob": math.log(chance)} for text, chance in odds.items()]
            return listed[0] | {"top_logprobs": listed[:top]}

        return {"content": [position(token) for token in tokens], "refusal": None}


def generate(prompt, budget, *, marks, schema, seed, markup):
    """Think between `marks` if there are any, then reply, until `budget` tokens are spent."""
    first = re.search(r"<first_response>(.*?)</first_response>", prompt, re.DOTALL)
    label = "A" if not first or "good" in first[1] else "B"
    thought = []
    if marks:
        thought = tokenize(marks[0] + f"Let me weigh them.\nPerhaps the answer is {_other(label)}." * 20 + marks[1])
    if "A or B" not in prompt[-40:]:
        text = f"The task is plain. One response does it well. The other does not, as reading {seed} shows."
    else:
        text = json.dumps(_instance(schema, label)) if schema else markup.format(label)
    reply = tokenize(text)
    room = len(thought) + len(reply) + 1 if budget is None else budget
    return Output(thought[:room], reply[: max(room - len(thought), 0)], len(thought) + len(reply) >= room, label)


def _instance(schema, label):
    if schema.get("type") == "object":
        return {name: _instance(inner, label) for name, inner in schema["properties"].items()}
    return label if label in schema["enum"] else schema["enum"][0]


def _other(label):
    return "B" if label == "A" else "A"
