"""The topic feature: equations 1 to 4."""

import torch
from torch import Tensor, nn

from classify.networks.tma import masked_mean


def window(text: Tensor) -> Tensor:
    """Which tokens each token attends to, (sentences, tokens, tokens).

    The window follows the sentence's length `n`: it reaches `ceil(sqrt(n) / 2)` tokens each way.
    """
    places = torch.arange(text.shape[1], device=text.device)
    distance = (places[:, None] - places).abs()
    reach = (text.sum(1).sqrt() / 2).ceil()
    return (distance <= reach[:, None, None]) & text[:, None] | (distance == 0)


class TopicFeature(nn.Module):
    """Embeddings, (sentences, tokens, width), and the text's mask to (sentences, width).

    `local_i = tanh(sum_j softmax_j(e_j . W_q e_i / sqrt(width)) e_j)`, over the window of `i`;
    the feature is `mean_i tanh(W_t [local_i; mean(local)] + b_t)`.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        # The two halves of W_t, so that the second is applied once a sentence.
        self.local = nn.Linear(width, width)
        self.whole = nn.Linear(width, width, bias=False)

    def forward(self, embeddings: Tensor, text: Tensor) -> Tensor:
        scores = self.query(embeddings) @ embeddings.mT * embeddings.shape[-1] ** -0.5
        local = (scores.masked_fill(~window(text), -torch.inf).softmax(-1) @ embeddings).tanh()
        whole = self.whole(masked_mean(local, text))
        return masked_mean((self.local(local) + whole[:, None]).tanh(), text)
