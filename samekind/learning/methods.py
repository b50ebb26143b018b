"""The strategy, batch rule, clusterer and estimator that a project learns with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from samekind import registry
from samekind.errors import InputError, quoted
from samekind.learning.batches.base import BatchRule
from samekind.learning.clusterers.base import Clusterer, ClustererSetup
from samekind.learning.strategies.base import Strategy
from samekind.options import Options


@dataclass(frozen=True)
class Methods:
    strategy: Strategy
    batch_rule: BatchRule
    clusterer: Callable[[ClustererSetup], Clusterer]
    estimator: Any
    """A scikit-learn classifier, or None."""

    @classmethod
    def of(cls, options: Options, own: Mapping[str, Any] | None = None) -> Self:
        """`own` has, by option, the objects that a `Learner` was given in place of names."""

        def method(option: str) -> Any:
            name = getattr(options, option)
            if own and option in own:
                return own[option]
            return None if name is None else registry.load(option, name)

        strategy, estimator = method("strategy"), method("estimator")
        if not isinstance(strategy, Strategy):
            strategy = Strategy.from_function(options.strategy, _callable("strategy", strategy))
        return cls(
            strategy,
            _callable("batch", method("batch")),
            _callable("clusterer", method("clusterer")),
            None if estimator is None else _classifier(estimator),
        )


def _callable(option: str, method: Any) -> Any:
    if not callable(method):
        raise InputError(f"option {option}={quoted(method)}: give a name or a function")
    return method


def _classifier(given: Any) -> Any:
    """A classifier, or a class or function that makes one."""
    estimator = given() if callable(given) else given
    if not all(hasattr(estimator, name) for name in ("get_params", "fit", "predict_proba")):
        raise InputError(
            f"option estimator={quoted(given)}: give a scikit-learn classifier with predict_proba"
        )
    return estimator
