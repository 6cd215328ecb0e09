"""The service's routes. Every answer comes from the `Model`, as `predict`'s do."""

from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, generate_latest
from pydantic import BaseModel, ValidationError

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.pages import page
from ctl_lightning.deploy.explain import MOST_REMOVALS, Explainer
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.answers import Decider
from ctl_lightning.model.engine import Engine
from ctl_lightning.serving.batching import Batcher, BusyError
from ctl_lightning.serving.guard import Guard
from ctl_lightning.serving.requests import Explain, Inference, Pair, Predict

Body = TypeVar("Body", bound=BaseModel)


def make_app(engine: Engine, decide: Decider | None = None, key: str | None = None) -> FastAPI:
    """An ASGI application. With a `key`, requests need it as a bearer token; without, they must be to localhost."""
    model, registry, batcher = engine.model, CollectorRegistry(), Batcher(engine.read)
    usual = decide or Decider(model)
    answered = Counter(
        "ctl_texts", "Texts, by their reason for having no answer.", ["reason"], registry=registry
    )
    Gauge("ctl_waiting_texts", "Texts that wait for an answer.", registry=registry).set_function(
        lambda: batcher.waiting
    )
    app = FastAPI(title="ctl-lightning", redoc_url=None)
    app.add_middleware(Guard, key=key, registry=registry)
    app.add_exception_handler(UserError, lambda _, error: JSONResponse({"error": str(error)}, 422))
    app.add_exception_handler(
        BusyError,
        lambda *_: JSONResponse({"error": "Too much is waiting. Try again."}, 429, {"Retry-After": "1"}),
    )

    def checked(texts: list[str], pairs: list[str] | None, groups: list[str | None] | None) -> Texts:
        require(
            pairs is not None or not model.record.uses_pairs,
            "This model reads pairs. Give each text its second.",
        )
        require(
            pairs is None or model.record.uses_pairs,
            "This model reads single texts. Leave the second ones out.",
        )
        require(
            not any(groups or ()) or model.takes_groups, "This model makes no use of groups. Leave them out."
        )
        for name, own in (("pairs", pairs), ("groups", groups)):
            require(own is None or len(own) == len(texts), f"Give as many {name} as texts.")
        return Texts(texts, pairs, groups)

    async def lines(texts: Texts, decider: Decider) -> list[dict[str, Any]]:
        answers = decider(await batcher.outputs(texts))
        for reason in answers.reasons:
            answered.labels(reason).inc()
        return answers.lines()

    @app.post("/predict", openapi_extra=_takes(Predict))
    async def predict(request: Request) -> Response:
        """For each text, a line of `predict`'s JSON Lines."""
        body = _parsed(request, Predict)
        options = body.model_dump(include={"top_k", "reject", "thresholds"}, exclude_none=True)
        decider = usual.with_options(**options) if options else usual
        return JSONResponse(
            {"predictions": await lines(checked(body.texts, body.pairs, body.groups), decider)}
        )

    @app.post("/", openapi_extra=_takes(Inference))
    async def classify(request: Request) -> Response:
        """Hugging Face's protocol: for each text, the labels with their scores, the answer first."""
        body = _parsed(request, Inference)
        inputs = [
            Pair(text=own) if isinstance(own, str) else own
            for own in (body.inputs if isinstance(body.inputs, list) else [body.inputs])
        ]
        pairs = [own.text_pair or "" for own in inputs] if any(own.text_pair for own in inputs) else None
        found = await lines(checked([own.text for own in inputs], pairs, None), usual)
        return JSONResponse(
            [_ranked(line)[: body.parameters.top_k if body.parameters else None] for line in found]
        )

    @app.post("/explain", openapi_extra=_takes(Explain))
    async def explain(request: Request) -> Response:
        """A line of `explain`'s JSON Lines."""
        body = _parsed(request, Explain)
        checked([body.text], None if body.pair is None else [body.pair], [body.group])
        job = partial(Explainer(model, label=body.label), body.text, body.pair, body.group)
        return JSONResponse((await batcher.alone(job, MOST_REMOVALS)).to_dict())

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ready"}

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def try_it() -> Response:
        return HTMLResponse(
            "".join(page("serving/try", uses_pairs=model.record.uses_pairs, needs_key=key is not None))
        )

    return app


def _parsed(request: Request, kind: type[Body]) -> Body:
    """By pydantic's own parser, which bounds the nesting. The message quotes no text."""
    try:
        return kind.model_validate_json(request.scope["body"])
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise UserError(f"{'.'.join(map(str, first['loc']))[:100] or 'The body'}: {first['msg']}.") from None


def _takes(kind: type[BaseModel]) -> dict[str, Any]:
    schema = kind.model_json_schema(
        ref_template="#/paths/~1/post/requestBody/content/application~1json/schema/$defs/{model}"
    )
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _ranked(line: dict[str, Any]) -> list[dict[str, Any]]:
    scores = [{"label": label, "score": score} for label, score in (line["probabilities"] or {}).items()]
    return sorted(scores, key=lambda own: (own["label"] != line["prediction"], -own["score"]))
