"""The two stages as one distribution over the classes."""

from torch import Tensor, nn

from classify.networks.heads import Head, join_phases
from equipoise.task import Task


class Stages(Head):
    """`p(type) = sigmoid(gate) * types(type)`; the rest goes to the class at `negative`.

    The gate reads the first `width` columns of a vector. If it is `asked`, it reads the first
    alone, which holds a decoder's answer, and starts by trusting it. `types` reads what is not an
    answer, and is None if there is only one type.
    """

    def __init__(self, *, width: int, negative: int, types: Head | None, asked: bool) -> None:
        super().__init__()
        self.negative, self.types, self.answers = negative, types, int(asked)
        self.gate = nn.Linear(1 if asked else width, 1)
        if asked:
            nn.init.ones_(self.gate.weight)
            nn.init.zeros_(self.gate.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        gate = self.gate(vectors[:, : self.gate.in_features])
        types = self.types(vectors[:, self.answers :]) if self.types else gate.new_zeros(gate.shape)
        return join_phases(gate, types, self.negative)

    def expert_names(self, task: Task) -> list[str]:
        return self.types.expert_names(task) if self.types else []

    def routing(self, vectors: Tensor) -> Tensor:
        return self.types.routing(vectors[:, self.answers :]) if self.types else vectors[:, :0]
