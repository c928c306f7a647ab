"""`rxn demo`: the whole path on the Suzuki couplings of US patents. Run again, it reuses what it has made."""

import logging
import os

import httpx

import rxnpkg
from rxnpkg import storage
from rxnpkg.cli import answers, results
from rxnpkg.cluster.prepare import release
from rxnpkg.serving import access
from rxnpkg.serving.launch import check_free, serving, until_interrupted
from rxnpkg.settings.answering import Serve
from rxnpkg.settings.training import Demo

log = logging.getLogger(__name__)

QUESTION = "COc1ccc(B(O)O)cc1.N#Cc1ccc(Br)cn1>>COc1ccc(-c2ccc(C#N)nc2)cc1"

_CONDITIONS, _YIELDS = "demo-suzuki", "demo-suzuki-yield"
_ROWS = 300_000  # of USPTO's million


def run(settings: Demo) -> None:
    port = check_free("127.0.0.1", settings.port if settings.serve else 0)

    log.info("1/5  Fetching reactions from US patents")
    rxnpkg.fetch("uspto")

    log.info("\n2/5  Finding the Suzuki couplings in the first %s of them, on Ray Data", f"{_ROWS:,}")
    folder = storage.home() / "demo" / storage.digest(release())
    dataset = rxnpkg.prepare("uspto", str(folder / "suzuki"), family="suzuki", limit=_ROWS)

    log.info("\n3/5  Sweeping three conditions models on Ray Tune, then training the winner")
    models = ["ensemble", "rgcn", "mlp"]
    results.show_sweep(rxnpkg.tune(dataset, "conditions", _CONDITIONS, model=models, trials=len(models), epochs=5))

    log.info("\n4/5  Training a yield model on Ray Train")
    workers = min(2, os.cpu_count() or 1)
    yields = rxnpkg.train(dataset, "yield", str(folder / _YIELDS), model="xgboost", workers=workers)
    results.show_bundle(yields)

    log.info("\n5/5  Asking Ray Serve")
    with serving(Serve.of(models=[_CONDITIONS, yields], port=port)) as url:
        key = os.environ.get(access.KEY_VARIABLE, "").strip()
        reply = httpx.post(
            f"{url}/v1/predict",
            json={"reactions": [QUESTION]},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=120,
            trust_env=False,  # a proxy must not see a loopback request
        )
        print(answers.describe(reply.raise_for_status().json()["results"][0]), flush=True)
        if settings.serve:
            log.info("\nThe page is at %s, and the API's docs at %s/docs. Ctrl-C stops it.", url, url)
            until_interrupted()
