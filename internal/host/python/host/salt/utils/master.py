"""What the master knows of its minions, or can ask them."""

from __future__ import annotations

from typing import Any

from natron_host.link import link

from ..client import Client, LocalClient


class MasterPillarUtil(Client):
    def __init__(
        self,
        tgt: Any = "",
        tgt_type: str = "glob",
        saltenv: str | None = None,
        use_cached_grains: bool = True,
        use_cached_pillar: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.tgt, self.tgt_type = tgt or link.literal("*"), link.literal("glob") if tgt_type == "glob" else tgt_type
        self.use_cached_grains, self.use_cached_pillar = use_cached_grains, use_cached_pillar

    def _ask(self, function: str) -> dict[str, Any]:
        answers = LocalClient().cmd(self.tgt, function, tgt_type=self.tgt_type)
        return {minion: answer for minion, answer in answers.items() if isinstance(answer, dict)}

    def _cached(self, name: str) -> dict[str, Any]:
        return dict(link.invoke("runners", "cache." + name, self.tgt, self.tgt_type))

    def get_minion_grains(self) -> dict[str, Any]:
        return self._cached("grains") if self.use_cached_grains else self._ask("grains.items")

    def get_minion_pillar(self) -> dict[str, Any]:
        return self._cached("pillar") if self.use_cached_pillar else self._ask("pillar.raw")

    def get_cached_mine_data(self) -> dict[str, Any]:
        return self._cached("mine")
