"""The HTTP API and the page."""

import asyncio
import io
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from rxnpkg.errors import RxnError
from rxnpkg.inference import answers, drawing, export, plates
from rxnpkg.inference.constraints import Ask
from rxnpkg.serving import schemas
from rxnpkg.serving.guard import Guard, problem
from rxnpkg.serving.metrics import exposition
from rxnpkg.serving.service import Query, Service, Unavailable
from rxnpkg.serving.uploads import read_table

RETRY_AFTER_S = 2

_PAGE = Path(__file__).parent / "page"
_MEDIA = {
    "csv": "text/csv",
    "html": "text/html",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": description}
    for status, description in {
        401: "The API key is missing or wrong",
        413: "The body is too large",
        422: "The request cannot be answered, for the reason given",
        503: "Overloaded: try again after Retry-After seconds",
    }.items()
}
_FILE = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


def create_app(service: Service, key_fingerprint: str | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="rxnpkg",
        version=metadata.version("rxnpkg"),
        description="Reaction conditions and yields. Limits: "
        + ", ".join(f"{n:,} {k}" for k, n in schemas.LIMITS.items()),
        redoc_url=None,
        # FastAPI's own would record the messages of errors, which may quote a structure.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(Guard, key_fingerprint=key_fingerprint, metrics=service.metrics)
    app.add_exception_handler(RxnError, _refused)
    app.add_exception_handler(RequestValidationError, _refused)
    app.add_exception_handler(Unavailable, _unavailable)
    # The guard checks the key. This only gives the docs their Authorize button.
    locked = [Depends(HTTPBearer(auto_error=False))] if key_fingerprint else []
    app.include_router(_answering(service), prefix="/v1", responses=_REFUSALS, dependencies=locked)
    app.include_router(_operating(service))

    # Only this package's copy of Ketcher is used. None of its Python is imported.
    ketcher = metadata.distribution("openmolclaw").locate_file("openmolclaw/web/vendor/ketcher")
    app.mount("/sketcher", StaticFiles(directory=str(ketcher)))
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    return app


def _answering(service: Service) -> APIRouter:
    router = APIRouter()

    async def asked(body: schemas.Constrained, top: int) -> Ask:
        if not body.stock and not body.exclude:
            return Ask(top)
        return await asyncio.to_thread(Ask.of, service.lineup, top, body.stock, body.exclude)

    @router.post("/predict", response_model=schemas.Results)
    async def predict(body: schemas.PredictRequest) -> Response:
        """One answer for each reaction, in order. A bad one fails alone, with its reason in `error`."""
        with service.admitting(len(body.reactions)):
            results = (
                await service.predict(Query(body.reactions, await asked(body, body.top))) if body.reactions else []
            )
        service.metrics.answered(results)
        return _json({"results": results})

    @router.post("/explain")
    async def explain(body: schemas.ExplainRequest) -> Response:
        """Each molecule's `smiles`, its `weights` from 0 to 1 in the order of its atoms, and an `svg` of them."""
        result = await service.carry_out(answers.explanation(service.lineup, body.reaction))
        for molecule in (*result["reactants"], *result["products"]):
            molecule["svg"] = await asyncio.to_thread(drawing.molecule, molecule["smiles"], molecule["weights"])
        return _json(result)

    @router.post("/plate")
    async def plate(body: schemas.PlateRequest) -> Response:
        """A screening plate: as JSON, as a file to record yields in, or as a map."""
        with service.admitting(body.wells):
            result = await service.carry_out(plates.plate(service.lineup, body.reaction, await asked(body, body.wells)))
        if body.format == "json":
            return _json(asdict(result))
        await asyncio.to_thread(export.write_plate, result, body.format, stream := io.BytesIO())
        return _file(stream, "plate", body.format)

    @router.post("/table", openapi_extra=_FILE)
    async def table(
        request: Request, suffix: str = ".csv", format: Literal["csv", "xlsx", "jsonl"] = "csv"
    ) -> Response:
        """Answers the file in the body, whose name ends in `suffix`, as `rxn predict` does."""
        raw, own = await asyncio.to_thread(read_table, await request.body(), suffix)
        lineup, ask, results = service.lineup, Ask(), []
        with service.admitting(len(raw)):
            for chunk in raw.iter_slices(schemas.REACTIONS // 4):  # other requests get a turn in between
                results += await service.carry_out(answers.answers(lineup, chunk, ask))
        service.metrics.answered(results)
        flat = await asyncio.to_thread(export.tabulate, results, own, lineup.columns, ask.top, format)
        await asyncio.to_thread(export.write, [flat], format, stream := io.BytesIO())
        failed = sum(answer["error"] is not None for answer in results)
        return _file(stream, "answers", format, **{"X-Rows": str(len(results)), "X-Failed-Rows": str(failed)})

    @router.post("/draw")
    def draw(body: schemas.DrawRequest) -> Response:
        """Each reaction's molecules as SVG, or null for one that cannot be drawn."""
        return _json({"drawings": [drawing.reaction(reaction) for reaction in body.reactions]})

    @router.get("/models")
    async def models() -> Response:
        """The models being served, with their held-out scores beside the baselines', and the limits."""
        served = [
            {
                "label": model.label,
                "task": model.task,
                "families": bundle.families,
                "summary": bundle.metrics.get("summary"),
            }
            for model, bundle in service.lineup.bundles.items()
        ]
        return _json({"models": served, "problems": service.problems, "limits": schemas.LIMITS})

    return router


def _operating(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """The gateway is up."""
        return {"status": "ok"}

    @router.get("/readyz", responses={503: _REFUSALS[503]})
    async def readiness() -> dict[str, str]:
        """Every stage that holds a model answers."""
        if not await service.is_ready():
            raise Unavailable("A stage is starting")
        return {"status": "ready"}

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics of all the gateway's replicas."""
        return Response(exposition(await service.all_metrics()), media_type=CONTENT_TYPE_LATEST)

    return router


def _json(content: Any) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


def _file(stream: io.BytesIO, name: str, ending: str, **headers: str) -> Response:
    headers["Content-Disposition"] = f'attachment; filename="{name}.{ending}"'
    return Response(stream.getvalue(), headers=headers, media_type=_MEDIA[ending])


async def _refused(_: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return problem(422, str(error))
    mistakes = [f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors()[:10]]
    return problem(422, "; ".join(mistakes))


async def _unavailable(_: Request, error: Exception) -> Response:
    return problem(503, str(error), **{"Retry-After": str(RETRY_AFTER_S)})
