"""The structure feature: equations 5 to 7."""

import torch
from torch import Tensor, nn

from classify.networks.tma import masked_mean

POSITION_WIDTH = 32
HIDDEN_WIDTH = 128
LAYERS = 2


def positions(count: int, device: torch.device) -> Tensor:
    """Sines and cosines of each place, (count, POSITION_WIDTH)."""
    rates = 1000 ** (-torch.arange(0, POSITION_WIDTH, 2, device=device) / POSITION_WIDTH)
    angles = torch.arange(count, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class StructureFeature(nn.Module):
    """Embeddings, (sentences, tokens, width), their links and the text's mask to one vector each.

    `h_i = FFN([e_i; position_i])`; then, in each layer, `h_i = tanh(sum_j w_j h_j)` over token `i`
    and those linked to it, where `w` is a softmax of each neighbour's learnt score; then the mean.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.start = nn.Sequential(
            nn.Linear(width + POSITION_WIDTH, HIDDEN_WIDTH),
            nn.GELU(),
            nn.Linear(HIDDEN_WIDTH, width),
        )
        self.scorers = nn.ModuleList(nn.Linear(width, 1, bias=False) for _ in range(LAYERS))

    def forward(self, embeddings: Tensor, links: Tensor, text: Tensor) -> Tensor:
        """`links` is boolean, (sentences, tokens, tokens)."""
        sentences, tokens = text.shape
        neighbours = links | torch.eye(tokens, dtype=torch.bool, device=links.device)
        places = positions(tokens, embeddings.device).expand(sentences, -1, -1)
        states = self.start(torch.cat([embeddings, places], dim=-1))
        for scorer in self.scorers:
            weights = torch.where(neighbours, scorer(states).mT, -torch.inf).softmax(-1)
            states = (weights @ states).tanh()
        return masked_mean(states, text)
