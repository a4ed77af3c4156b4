"""What the master can learn of its minions. They are asked, so one that is down is left out."""

from __future__ import annotations

from typing import Any

from salt.client import LocalClient


class MasterPillarUtil:
    def __init__(self, tgt: Any = "", tgt_type: str = "glob", *args: Any, **kwargs: Any) -> None:
        self.tgt, self.tgt_type = tgt, tgt_type

    def _ask(self, function: str) -> dict[str, Any]:
        answers = LocalClient().cmd(self.tgt or "*", function, tgt_type=self.tgt_type)
        return {minion: answer for minion, answer in answers.items() if isinstance(answer, dict)}

    def get_minion_grains(self) -> dict[str, Any]:
        return self._ask("grains.items")

    def get_minion_pillar(self) -> dict[str, Any]:
        return self._ask("pillar.raw")
