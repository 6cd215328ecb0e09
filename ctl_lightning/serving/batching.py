"""Answering concurrent requests together, on one thread, with a bound on what may wait."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.model import Outputs

#: Waiting for an answer at one time. Past either, a request is turned away.
MOST_WAITING_TEXTS, MOST_WAITING_CHARACTERS = 4096, 4_000_000
_TEXTS_A_BATCH = 256

Result = TypeVar("Result")


class BusyError(Exception):
    """Too much is waiting."""


class _Job(NamedTuple):
    texts: Texts
    reply: "asyncio.Future[Outputs]"


class Batcher:
    """It never waits for company: a batch is whatever came in while the last one ran."""

    def __init__(self, read: Callable[[Texts], Outputs]) -> None:
        self._read, self._thread = read, ThreadPoolExecutor(1)
        self._jobs: list[_Job] = []
        self._worker: asyncio.Task[None] | None = None
        self.waiting = self._characters = 0

    async def outputs(self, texts: Texts) -> Outputs:
        async def queued() -> Outputs:
            self._jobs.append(_Job(texts, asyncio.get_running_loop().create_future()))
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work())
            return await self._jobs[-1].reply

        return await self._admitted(len(texts), sum(map(len, texts.whole)), queued)

    async def alone(self, job: Callable[[], Result], weight: int) -> Result:
        """Other work for the model's thread, which counts as so many texts."""
        return await self._admitted(weight, 0, lambda: self._run(job))

    async def _admitted(self, texts: int, characters: int, start: Callable[[], Any]) -> Any:
        if (
            self.waiting + texts > MOST_WAITING_TEXTS
            or self._characters + characters > MOST_WAITING_CHARACTERS
        ):
            raise BusyError
        self.waiting, self._characters = self.waiting + texts, self._characters + characters
        try:
            return await start()
        finally:
            self.waiting, self._characters = self.waiting - texts, self._characters - characters

    async def _work(self) -> None:
        while self._jobs:
            batch = [self._jobs.pop(0)]
            while self._jobs and sum(len(job.texts) for job in batch) < _TEXTS_A_BATCH:
                batch.append(self._jobs.pop(0))
            await self._settle(batch)

    async def _settle(self, batch: list[_Job]) -> None:
        """If a batch fails, each of its requests is tried alone, so that only the bad one does."""
        try:
            whole = await self._run(lambda: self._read(_joined([job.texts for job in batch])))
        except Exception as error:
            if len(batch) == 1 and not batch[0].reply.done():
                batch[0].reply.set_exception(error)
            for job in batch if len(batch) > 1 else ():
                await self._settle([job])
            return
        end = 0
        for job in batch:
            start, end = end, end + len(job.texts)
            if not job.reply.done():
                job.reply.set_result(Outputs(job.texts, whole.by_member[start:end], whole.vectors[start:end]))

    def _run(self, job: Callable[[], Result]) -> "asyncio.Future[Result]":
        return asyncio.get_running_loop().run_in_executor(self._thread, job)


def _joined(parts: list[Texts]) -> Texts:
    pairs = None if parts[0].pairs is None else list(chain.from_iterable(own.pairs or () for own in parts))
    return Texts(list(chain.from_iterable(own.texts for own in parts)), pairs)
