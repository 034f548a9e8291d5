"""Other tools, each trained on a turn. One returns a view for each setting that dev may choose.

SetFit and model2vec are imported when they are used: they need an environment of their own.
"""

import tempfile
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import torch
import transformers
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from benchmarks.accuracy_sets import Turn, Views
from classify.fitting import CPU_ENCODER
from classify.scores import Floats, encode
from equipoise.hardware import half_precision, pick_device

SETFIT_ROWS = 100


def _every_class(found: Floats, classes: Any, turn: Turn) -> Floats:
    full = np.zeros((len(found), len(turn.task.names)))
    full[:, classes] = found
    return full


def _class_weights(turn: Turn, power: float) -> Floats:
    counts = np.bincount(turn.labels("train"), minlength=len(turn.task.names)).clip(min=1)
    weights: Floats = 1 / counts**power
    weights /= np.average(weights, weights=counts)
    return weights


def _regressions(turn: Turn, train: Any, held: Any) -> Views:
    labels, views = turn.labels("train"), {}
    for freedom, power in product((1, 10, 100), (0.0, 0.5, 1.0)):
        model = LogisticRegression(C=freedom, solver="newton-cg", tol=1e-5, max_iter=100)
        model.fit(train, labels, _class_weights(turn, power)[labels])
        found = _every_class(model.predict_proba(held), model.classes_, turn)
        views[f"C={freedom} weights={power}"] = found
    return views


def tf_idf(turn: Turn, seed: int) -> Views:
    """Words, word pairs and runs of letters, with logistic regression."""
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), min_df=2, sublinear_tf=True),
    )
    train = vectorizer.fit_transform(turn.part("train")["text"])
    return _regressions(turn, train, vectorizer.transform(turn.held["text"]))


def setfit(turn: Turn, seed: int, rate: float = 2e-5, steps: int = 200) -> Views:
    """Contrastive pairs from at most 100 rows a class, then its usual head on every row."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    train = turn.part("train")
    few = train.sample(frac=1, random_state=seed).groupby("label").head(SETFIT_ROWS)
    texts, labels = few["text"].tolist(), encode(few["label"], turn.task.names).tolist()
    model = SetFitModel.from_pretrained(CPU_ENCODER)
    model.model_body[0].auto_model.set_attn_implementation("eager")
    device = pick_device()
    dtype = half_precision(device)
    mixed = torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)
    with tempfile.TemporaryDirectory() as folder, mixed:
        arguments = TrainingArguments(
            folder,
            body_learning_rate=rate,
            num_iterations=20,
            max_steps=steps,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        dataset = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model, arguments, train_dataset=dataset).train_embeddings(texts, labels)
        vectors = [model.encode(rows["text"].tolist()) for rows in (train, turn.held)]
    return _regressions(turn, *vectors)


@cache
def _static_model() -> Any:
    from model2vec.distill import distill

    return distill(CPU_ENCODER)


def model2vec(turn: Turn, seed: int, weights: float = 1, dev_rows: int = 10_000) -> Views:
    """Static vectors distilled from the same encoder, then trained with early stopping on dev.

    It stops by accuracy, which the largest class decides unless few `dev_rows` a class are kept.
    """
    from model2vec.train import StaticModelForClassification

    train, dev, names = turn.part("train"), turn.part("dev"), turn.task.names
    dev = dev[dev["label"].isin(train["label"])].sample(frac=1, random_state=0)
    dev = dev.groupby("label").head(dev_rows)
    by_name = dict(zip(names, _class_weights(turn, weights).tolist(), strict=True))
    model = StaticModelForClassification.from_static_model(model=_static_model())
    model.fit(
        train["text"].tolist(),
        train["label"].tolist(),
        X_val=dev["text"].tolist(),
        y_val=dev["label"].tolist(),
        class_weight={name: by_name[name] for name in set(train["label"])},
        random_seed=seed,
    )
    found = model.predict_proba(turn.held["text"].tolist())
    return {"": _every_class(found, encode(model.classes, names), turn)}


def trainer(
    turn: Turn, seed: int, rate: float = 2e-4, epochs: int = 3, weights: float = 1
) -> Views:
    """The `Trainer` of transformers, each class weighted by its size to the power `-weights`."""
    on_cpu, tokenizer = (
        pick_device().type == "cpu",
        transformers.AutoTokenizer.from_pretrained(CPU_ENCODER),
    )
    transformers.set_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        CPU_ENCODER, num_labels=len(turn.task.names), attn_implementation="eager"
    )
    by_class = torch.tensor(_class_weights(turn, weights)).float()

    def loss(outputs: Any, labels: torch.Tensor, **_: object) -> torch.Tensor:
        losses = torch.nn.functional.cross_entropy(outputs.logits, labels, reduction="none")
        return (losses * by_class.to(labels.device)[labels]).mean()

    def examples(*splits: str) -> list[dict[str, Any]]:
        ids = tokenizer(turn.part(*splits)["text"].tolist(), truncation=True, max_length=256)
        pairs = zip(ids["input_ids"], turn.labels(*splits).tolist(), strict=True)
        return [{"input_ids": tokens, "labels": label} for tokens, label in pairs]

    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            use_cpu=on_cpu,
            bf16=half_precision(pick_device()) == torch.bfloat16,
            train_sampling_strategy="group_by_length",
            per_device_train_batch_size=32 if len(turn.part("train")) > 1500 else 16,
            learning_rate=rate,
            num_train_epochs=epochs,
            warmup_steps=0.1,
            seed=seed,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        peer = transformers.Trainer(
            model,
            arguments,
            train_dataset=examples("train"),
            processing_class=tokenizer,
            compute_loss_func=loss,
        )
        peer.train()
    held = examples("dev", "test")
    order = np.argsort([len(example["input_ids"]) for example in held])
    with torch.no_grad():
        batches = ([held[n] for n in some] for some in np.array_split(order, len(order) // 32 + 1))
        logits = [
            model.eval()(**tokenizer.pad(b, return_tensors="pt").to(model.device)).logits
            for b in batches
        ]
    return {"": softmax(torch.cat(logits).cpu().double().numpy(), axis=1)[order.argsort()]}


PEERS: dict[str, Callable[..., Views]] = {
    "tf-idf": tf_idf,
    "setfit": setfit,
    "model2vec": model2vec,
    "trainer": trainer,
}
