"""From the clusterer's posterior to what is published: the joint posterior, a model, a quality."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from samekind.learning.fit import Fit
from samekind.learning.inference import detrended_ridge
from samekind.learning.inference.distill import Distiller
from samekind.learning.inference.forecasts import Forecasts
from samekind.learning.inference.posterior import Posterior
from samekind.learning.inference.quality import Quality, estimate_quality
from samekind.learning.methods import Methods
from samekind.learning.pool import Pool
from samekind.learning.strategies.base import BoundStrategy, StrategyContext
from samekind.learning.strategies.seek import seeking
from samekind.learning.supervised import stages
from samekind.learning.supervised.trainer import Trainer
from samekind.model.cascade import Cascade
from samekind.model.model import Model
from samekind.options import Options
from samekind.questions import Answer, name_node


class Modeler:
    def __init__(
        self,
        pool: Pool,
        forecasts: Forecasts,
        methods: Methods,
        seed: int,
        background: Executor | None,
    ) -> None:
        self.trainer = Trainer(pool.answered, forecasts, seed, background)
        self.memory: dict[str, Any] = {}
        """The strategy's."""
        self._pool, self._strategy = pool, methods.strategy
        self._distiller: Distiller | None = None

    def note(self, answer: Answer) -> None:
        """A move changes as many labels as it has items, and a merge those of two groups."""
        self.trainer.note_changes(len(answer.question.subjects) + len(answer.question.united))

    def forget(self) -> None:
        self.trainer.forget()
        self._distiller = None

    def fit(self, revision: int, clustered: Posterior, options: Options, can_wait: bool) -> Fit:
        neighborhoods, training = self._pool.neighborhoods, clustered.training
        group = options.seek and neighborhoods.by_node.get(name_node(options.seek))
        sought = training.index_of.get(group) if group else None
        # Whoever names another clusterer wants that method's own results.
        if options.clusterer == "ensemble":
            self.trainer.advance(clustered, len(self._pool.answered), can_wait, sought is not None)
        context = StrategyContext(self.trainer.joined(clustered), options.seed, self.memory)
        return Fit(
            revision=revision,
            clustered=clustered,
            strategy=BoundStrategy(self._strategy if sought is None else seeking(sought), context),
            names=list(map(neighborhoods.group_id, training.groups)),
            taken=self._pool.taken_rows(clustered.space),
            sought=sought,
        )

    def model(self, fit: Fit, options: Options) -> Model:
        """It follows the level of the stream, so arrivals outdate it as answers do."""
        if fit.model is None or fit.model[0] != self._pool.seen:
            model = Model(
                groups=fit.names,
                encoder=options.encoder,
                cascade=self._cascade(fit.clustered),
                p_known_group=float(fit.posterior.p_known_group.mean()),
                rarity=fit.posterior.rarity,
                hierarchy=options.parents,
                acquisition=fit.strategy.acquisition,
            )
            fit.model = self._pool.seen, model
        return fit.model[1]

    def _cascade(self, posterior: Posterior) -> Cascade:
        if self._distiller is None or self._distiller.space is not posterior.space:
            self._distiller = Distiller(posterior.space)
        latest = self._pool.working.latest(detrended_ridge.WINDOW, self._pool.schema)
        cascade, trained = Cascade(self._distiller.distill(posterior, latest)), self.trainer.trained
        if trained is None or trained.classifier is None:
            return cascade
        group_of = trained.group_of(posterior)
        whole = replace(
            cascade, classifier=trained.classifier, group_of=group_of, weight=trained.weight
        )
        return stages.quickest(whole, posterior)

    def _prototypes_loss(self, posterior: Posterior) -> float:
        """It changes slowly, so that of any model of this working set will do."""
        if self._distiller is None or self._distiller.space is not posterior.space:
            self._cascade(posterior)
        return self._distiller.loss if self._distiller else 0.0

    def quality(self, fit: Fit) -> Quality:
        posterior, neighborhoods = fit.posterior, self._pool.neighborhoods
        members = sum(len(group.members) for group in posterior.training.groups)
        placed, weights = min(members, len(self._pool.answered)), posterior.unplaced_weights
        total = max(placed + weights.sum(), 1)
        # Only the prototypes give up accuracy, and only on the items outside the working set.
        loss = max(1 - len(posterior.space) / total, 0) * bool(fit.names)
        loss *= 1 - (self.trainer.trained.weight if self.trainer.trained else 0)
        loss = loss and loss * self._prototypes_loss(fit.clustered)
        return estimate_quality(
            posterior.confidence[weights > 0],
            weights[weights > 0],
            placed / total,
            neighborhoods.tally,
            len(neighborhoods.answers),
            posterior.training.error_rate,
            loss,
        )
