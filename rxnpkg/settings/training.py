"""Settings of the verbs that learn from a dataset, or score on one."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from rxnpkg.settings.base import Location, Many, Positional, Seconds, Settings

TaskName = Literal["conditions", "yield"]
Basis = Literal["isolated", "area percent", "patent", "unknown", "pooled"]


class Learning(Settings):
    dataset: Annotated[Location, Positional]
    """A folder or s3:// URL that `rxn prepare` wrote."""
    family: Annotated[list[str], Many] = Field(default_factory=list)
    """Learn from these families only."""
    workers: PositiveInt | None = None
    """Data-parallel workers. By default one for each GPU, or else one."""
    gpus: Annotated[float, Field(ge=0, le=1)] | None = None
    """A worker's share of a GPU. By default a whole one, if the cluster has any."""
    epochs: PositiveInt | None = None
    """The most passes that a network makes over the rows."""
    seed: NonNegativeInt = 0
    """Seeds the split and the model."""


class Supervised(Learning):
    task: TaskName
    """What to predict."""
    split: str | None = None
    """random, product, pair, partial, full, time, time:COLUMN, or a column: one that says train and test, or
    one to group by. By default product for conditions, and pair for yields."""
    basis: Basis | None = None
    """Which yields to learn from, where the dataset has several kinds."""


class Output(Settings):
    out: Location
    """Where to write the bundle."""
    option: dict[str, Any] = Field(default_factory=dict)
    """One of the model's own settings, such as width=256."""
    overwrite: bool = False
    """Replace another model at --out."""


class Train(Output, Supervised):
    """Train a model, score it on held-out rows, and write one that learnt from all rows."""

    model: str | None = None
    """By default, the best for the task and the data's size."""
    folds: PositiveInt = 1
    """Score on this many folds instead of on one split."""
    pretrained: Location | None = None
    """A model to start from: a bundle, a registered name, or for transformers a folder or hub name."""


class Pretrain(Output, Learning):
    """Train an encoder for `rxn train --pretrained` to start from."""

    model: Literal["mlp", "nfp", "ggnn", "mpnn", "weave", "rgat", "rgcn", "rsgcn", "bert", "t5"]
    """bert and t5 learn masked tokens, and the others conditions."""
    exclude: Annotated[list[Location], Many] = Field(default_factory=list)
    """A dataset whose products to leave out, so that all of it can serve as test rows later."""
    limit: PositiveInt | None = None
    """Learn from a sample of this many rows."""


class Tune(Supervised):
    """Sweep architectures and their settings, and register the winner."""

    name: str
    """The winner's name in the registry."""
    budget: Annotated[Seconds, Field(gt=0)] = 600
    """Time for the trials, such as 90s, 10m or 2h. Training the winner comes on top."""
    trials: PositiveInt | None = None
    """Stop after this many trials."""
    model: Annotated[list[str], Many] = Field(default_factory=list)
    """Try only these models."""
    concurrent: PositiveInt | None = None
    """The most trials at a time. By default as many as the cluster holds."""
    promote: bool = True
    """Promote the winner if it is at least as good as the current model."""


class Evaluate(Settings):
    """Score a model on other data, beside the baselines."""

    model: Annotated[Location, Positional]
    """A bundle's path, NAME or NAME@VERSION."""
    dataset: Annotated[Location, Positional]
    """A folder or s3:// URL that `rxn prepare` wrote."""
    basis: Basis | None = None
    """Which yields to score on, where the dataset has several kinds."""
    out: Location | None = None
    """A folder for metrics.json and report.html."""
    overwrite: bool = False
    """Replace another evaluation at --out."""


class Demo(Settings):
    """Run the whole path on Suzuki couplings from US patents, and serve the result."""

    serve: bool = True
    """End by serving the page. With --no-serve, print one answer and exit."""
    port: Annotated[int, Field(ge=1, le=65535)] = 8000
    """The page's port."""
