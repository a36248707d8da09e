"""A backend that picks one of the allowed replies at random: model=coin:fair"""

import random

import harness
from harness.backends import Chat, HostedBackend, HostedOptions, Reply, option


class CoinOptions(HostedOptions):
    seed: int = option(0, "another seed gives other answers")


class Coin(HostedBackend[CoinOptions]):
    Options = CoinOptions

    async def chat(self, request: Chat) -> Reply:
        coin = random.Random(f"{self.options.seed} {request.messages}")
        return Reply(coin.choice(request.choices))


@harness.hookimpl
def harness_backends() -> dict[str, object]:
    return {"coin": Coin}
