"""Tiny classifiers in folders, the plainest way to run them, and servers for the APIs that are not chat."""

import random

import torch
from aiohttp import web
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, PreTrainedTokenizerFast

from tests.fake_server import FakeServer, Fault

CONTEXT = 64
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "<|user|>", "<|assistant|>", "<|end|>"]
WORDS = ["good", "bad", "filler", "reply", "Question", ".", *(f"w{number}" for number in range(200))]
CHAT = "{% for m in messages %}<|{{ m.role }}|> {{ m.content }} <|end|> {% endfor %}"
_SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def _tokenizer(**more):
    inner = Tokenizer(models.WordLevel({word: at for at, word in enumerate(SPECIAL + WORDS)}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    inner.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 2), ("[SEP]", 3)]
    )
    marks = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    return PreTrainedTokenizerFast(
        tokenizer_object=inner, model_max_length=CONTEXT, extra_special_tokens=SPECIAL[4:], **marks, **more
    )


def _network(family, labels, **more):
    config = {"vocab_size": len(SPECIAL + WORDS), "pad_token_id": 0, "max_position_embeddings": CONTEXT, **_SIZES}
    torch.manual_seed(0)
    return AutoModelForSequenceClassification.from_config(
        AutoConfig.for_model(family, id2label=dict(enumerate(labels)), **config | more)
    )


def save_classifier(folder, labels, family="bert", **more):
    """Its weights are random."""
    names = ["input_ids", "attention_mask", *(["token_type_ids"] if family == "bert" else [])]
    _tokenizer(model_input_names=names).save_pretrained(folder)
    _network(family, labels, initializer_range=0.3, **more).save_pretrained(folder)
    return folder


def save_reward_model(folder):
    """It is taught to score about 8, plus one for each "good" and less one for each "bad". So no score is negative."""
    tokenizer, network, draw = _tokenizer(chat_template=CHAT), _network("llama", ["score"]), random.Random(0)
    # With small last weights, reaching 8 saturates the norm before them, and unlike texts get one score.
    torch.nn.init.normal_(network.score.weight)
    optimizer = torch.optim.Adam(network.parameters(), 0.002)
    for _ in range(250):
        qualities = [draw.randrange(-3, 5) for _ in range(32)]
        texts = [
            f"<|user|> Question x <|end|> <|assistant|> {'good ' * q}{'bad ' * -q}{'filler ' * draw.randrange(9)}"
            "reply x <|end|>"
            for q in qualities
        ]
        scores = network(**tokenizer(texts, add_special_tokens=False, padding=True, return_tensors="pt")).logits[:, 0]
        optimizer.zero_grad()
        ((scores - torch.tensor(qualities) - 8) ** 2).mean().backward()
        optimizer.step()
    tokenizer.save_pretrained(folder)
    network.save_pretrained(folder)
    return folder


class Plain:
    """One row at a time, as a model's card would run it."""

    def __init__(self, folder):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.network = AutoModelForSequenceClassification.from_pretrained(folder).eval()

    @torch.inference_mode()
    def logits(self, **rows):
        return self.network(**{name: torch.tensor([row]) for name, row in rows.items()}).logits[0]

    def reward(self, prompt, response):
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        return float(self.logits(input_ids=self.tokenizer.apply_chat_template(chat)["input_ids"]))

    def entailed(self, premise, hypothesis):
        place = [label.lower() for label in self.network.config.id2label.values()].index("entailment")
        return float(self.logits(**self.tokenizer(premise, hypothesis)).softmax(-1)[place])


class ApiServer(FakeServer):
    """Serves `script(body)`, which gives the whole document or a Fault, at one address."""

    def __init__(self, address, script):
        super().__init__(script)
        self._address = address

    def routes(self):
        return [web.post(self._address, self._answer)]

    async def _answer(self, request):
        self.requests.append(body := await request.json())
        if isinstance(reply := self.script(body), Fault):
            return web.json_response({"error": {"message": reply.text}}, status=reply.status)
        return web.json_response(reply)


def classifying(folder):
    """As vLLM's /classify. Unless told otherwise, that gives probabilities."""
    plain = Plain(folder)

    def script(body):
        rows = [plain.logits(input_ids=row) for row in body["input"]]
        labels = plain.network.config.id2label
        data = [
            {"index": at, "label": labels[int(row.argmax())], "num_classes": len(row)}
            | {"probs": (row if body.get("use_activation") is False else row.sigmoid()).tolist()}
            for at, row in enumerate(rows)
        ]
        return {"model": body["model"], "data": data[::-1], "usage": {"prompt_tokens": sum(map(len, body["input"]))}}

    return ApiServer("/classify", script)


def decision(body):
    """Goes by "good" less "bad". It declines a question about secrets."""

    def quality(tag):
        text = body["input"].split(f"<{tag}>")[1].split(f"</{tag}>")[0]
        return text.count("good") - text.count("bad")

    def answer(question):
        kind = question["type"]
        if "secret" in question["instructions"]:
            return {"type": "refusal"}
        if kind == "predicate":
            return {"type": kind, "probability": 0.9 if quality("response") > 0 else 0.2}
        if kind == "choice":
            first = 0.85 if quality("first_response") > quality("second_response") else 0.25
            chances = [
                {"value": choice["value"], "probability": chance}
                for choice, chance in zip(question["choices"], (first, 1 - first), strict=True)
            ]
            return {"type": kind, "choice": chances[first < 0.5]["value"], "confidence": 0.5, "probabilities": chances}
        assert 2 <= len(question["levels"]) <= 10
        step = min(max(quality("response"), 0), len(question["levels"]) - 2)
        chances = [
            {"label": level["label"], "value": at, "probability": {step: 0.75, step + 1: 0.25}.get(at, 0.0)}
            for at, level in enumerate(question["levels"])
        ]
        return {"type": kind, "score": step + 0.25, "confidence": 0.5, "probabilities": chances}

    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    answers = [{"name": question["name"]} | answer(question) for question in body["questions"]]
    return {"model": body["model"], "answers": answers, "usage": usage}
