"""Each equation against loops over one sentence at a time."""

import math

import pytest
import torch
from torch.nn.functional import gelu
from torch.testing import assert_close

from classify.networks.heads import SoftmaxHead
from classify.semantic import router as routers
from classify.semantic.experts import SemanticExperts
from classify.semantic.features import substitute, text_mask
from classify.semantic.prototypes import Prototypes
from classify.semantic.router import Router
from classify.semantic.stages import Stages
from classify.semantic.structure import POSITION_WIDTH, StructureFeature
from classify.semantic.topic import TopicFeature

WIDTH, LENGTHS, CLOSING = 10, [1, 4, 5, 17], 3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def padded():
    """Embeddings with noise in the marks and the padding, and the mask of their text."""
    mask = torch.arange(max(LENGTHS) + 1 + CLOSING) < torch.tensor(LENGTHS)[:, None] + 1 + CLOSING
    return torch.randn(*mask.shape, WIDTH), text_mask(mask, CLOSING)


def mean(vectors):
    return sum(vectors) / len(vectors)


def weighted(scores, vectors):
    return sum(w * v for w, v in zip(torch.stack(scores).softmax(0), vectors, strict=True))


def test_topic_feature(padded):
    topic = TopicFeature(width=WIDTH)
    w_q, w_t = topic.query.weight, torch.cat([topic.local.weight, topic.whole.weight], dim=1)
    for row, found, n in zip(padded[0], topic(*padded), LENGTHS, strict=True):
        e, reach, local = row[1 : n + 1], math.ceil(math.sqrt(n) / 2), []
        for i in range(n):
            near = [e[j] for j in range(n) if abs(i - j) <= reach]
            local.append(weighted([e_j @ w_q @ e[i] / WIDTH**0.5 for e_j in near], near).tanh())
        each = [(w_t @ torch.cat([h, mean(local)]) + topic.local.bias).tanh() for h in local]
        assert_close(found, mean(each))


def test_structure_feature(padded):
    embeddings, text = padded
    links = (torch.rand(*text.shape, text.shape[1]) < 0.2) & text[:, None] & text[..., None]
    structure = StructureFeature(width=WIDTH)
    found = structure(embeddings, links, text)
    rates = [1000 ** (-k / POSITION_WIDTH) for k in range(0, POSITION_WIDTH, 2)]
    for row, n in enumerate(LENGTHS):
        h = {}
        for i in range(1, n + 1):
            place = torch.tensor([wave(i * r) for wave in (math.sin, math.cos) for r in rates])
            h[i] = structure.start(torch.cat([embeddings[row, i], place]))
        for scorer in structure.scorers:
            near = {i: [h[j] for j in h if j == i or links[row, i, j]] for i in h}
            h = {i: weighted([scorer(v)[0] for v in near[i]], near[i]).tanh() for i in h}
        assert_close(found[row], mean(list(h.values())))


def test_a_feature_takes_the_place_and_the_length_of_one_embedding():
    embeddings, features = torch.randn(2, 4, WIDTH), 50 * torch.randn(2, WIDTH)
    expected = embeddings.clone()
    for row, place in enumerate([3, 1]):
        expected[row, place] = features[row] / features[row].norm() * embeddings[row, place].norm()
    assert_close(substitute(embeddings, torch.tensor([3, 1]), features), expected)


def test_prototypes_and_class_features():
    prototypes, topics = Prototypes(width=WIDTH, classes=3), torch.randn(5, WIDTH)
    prototypes.update(topics, torch.tensor([2, 0, -1, 2, 2]))
    means = [topics[1], torch.zeros(WIDTH), mean([topics[0], topics[3], topics[4]])]
    assert_close(prototypes.means, torch.stack(means))
    for topic, found in zip(topics, prototypes(topics), strict=True):
        each = [gelu(prototypes.weights[c] @ torch.cat([topic, means[c]])) for c in range(3)]
        assert_close(found, torch.cat(each))


def chances(router, x):
    return torch.stack([router.route.weight @ x @ h for h in router.experts.weight]).softmax(0)


@pytest.mark.parametrize("routing", ["top-k", "threshold"])
def test_router_selects(routing):
    router, features = Router(width=WIDTH, experts=4, routing=routing), 3 * torch.randn(60, WIDTH)
    router.eval().usual.copy_(torch.tensor([0.9, 0.3, 0.5, 0.1]))
    sizes = set()
    for x, found in zip(features, router(features).exp(), strict=True):
        p = chances(router, x)
        ranked = sorted(range(4), key=lambda j: -p[j])
        above = [j for j in range(4) if p[j] > routers.BETA * router.usual[j]]
        kept = set(ranked[: routers.TOP_K] if routing == "top-k" else [ranked[0], *above])
        assert_close(found, p * torch.tensor([j in kept for j in range(4)]))
        sizes.add(len(kept))
    assert sizes == {2} if routing == "top-k" else len(sizes) > 1


def test_the_threshold_follows_training_and_is_then_fixed():
    router, features = Router(width=WIDTH, experts=4, routing="threshold"), torch.randn(9, WIDTH)
    for _ in range(300):
        router(features)
    usual = mean([chances(router, x) for x in features])
    router.eval()(10 * torch.randn(9, WIDTH))
    assert_close(router.usual, usual)


@pytest.mark.parametrize("routing", ["top-k", "threshold"])
def test_experts_are_mixed_by_both_weights(routing):
    head = SemanticExperts(width=WIDTH, topic_width=6, classes=3, routing=routing).eval()
    assert len({expert[0].out_features for expert in head.experts}) == len(head.experts)
    vectors = 8 * torch.randn(12, WIDTH + 6)
    for vector, found, shares in zip(vectors, head(vectors), head.routing(vectors), strict=True):
        x, topic = vector[:WIDTH], vector[WIDTH:]
        p = head.router(head.prototypes(topic[None]))[0].exp()
        w = torch.stack([q @ head.key(x) for q in head.queries.weight]).softmax(0)
        assert_close(shares, p * w / (p @ w))
        y = sum(p[j] * w[j] / (p @ w) * head.experts[j](x) for j in range(4) if p[j])
        assert_close(found, y.log_softmax(0))


@pytest.mark.parametrize("negative", [0, 1, 2])
@pytest.mark.parametrize("asked", [False, True])
def test_the_stages_multiply(negative, asked):
    types = SoftmaxHead(width=WIDTH, classes=2)
    head = Stages(width=WIDTH, negative=negative, types=types, asked=asked)
    vectors = torch.randn(3, asked + WIDTH)
    for vector, found in zip(vectors, head(vectors).exp(), strict=True):
        passed = (vector[0] if asked else head.gate(vector)[0]).sigmoid()
        expected = list(passed * types(vector[-WIDTH:]).exp())
        expected.insert(negative, 1 - passed)
        assert_close(found, torch.stack(expected))
