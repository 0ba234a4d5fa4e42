"""The keys of `gtd`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.by_agent import agent_order
from dtsa_mpi.inputs.text import suggestion
from dtsa_mpi.limits import require_memory
from dtsa_mpi.problems.base import Context, Draft, ProblemSettings
from dtsa_mpi.problems.gtd import examples, sources
from dtsa_mpi.problems.gtd.chain import Chain, require_shape
from dtsa_mpi.problems.gtd.evaluation import PolicyEvaluation
from dtsa_mpi.section import Count, Data, File, Number, read, to_data, to_path

GYMNASIUM = "gymnasium:"


def _mdp(value: Any) -> str | Path:
    if isinstance(value, str) and (value in examples.EXAMPLES or value.startswith(GYMNASIUM)):
        return value
    if isinstance(value, str) and not Path(value).suffix:
        raise ValueError(
            f"is unknown; {suggestion(value, examples.EXAMPLES)}choose from "
            f"{', '.join(examples.EXAMPLES)}, {GYMNASIUM}NAME or an .npz file"
        )
    return to_path(value)


def _features(value: Any) -> Any:
    return value if isinstance(value, str) and value in examples.FEATURES else to_data(value)


class GtdSettings(ProblemSettings):
    mdp: Annotated[Any, PlainValidator(_mdp)] = None
    transitions: File | None = None
    algorithm: Literal["gtd2", "tdc"] = "gtd2"
    sampling: Literal["shared", "independent", "iid"] = "shared"
    features: Annotated[Any, PlainValidator(_features)] = None
    gamma: Annotated[Number, Field(ge=0, le=1)] | None = None
    policy: Data = None
    behaviour: Data = None
    heterogeneity: Annotated[Number, Field(ge=0)] | None = None
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.transitions and (self.mdp or self.gamma is None):
            raise ValueError("with transitions needs gamma, and no mdp")
        if not str(self.mdp).startswith(GYMNASIUM) and not (
            self.policy is None and self.behaviour is None
        ):
            raise ValueError(
                "takes policy and behaviour only for Gymnasium; put an MDP's in its .npz"
            )
        return self

    def _chain(self) -> Chain:
        own = (
            None
            if isinstance(self.features, str | None)
            else require_shape("problem.features", read(self.features), None, None)
        )
        if self.transitions:
            if isinstance(self.features, str) and self.features != "tabular":
                raise InputError("for a log, give problem.features as a matrix with a row a state")
            return sources.read_log(
                self.transitions, self.gamma or 0.0, own, self.features is not None
            )
        if isinstance(self.mdp, Path):
            chain = sources.read_mdp(self.mdp, self.gamma)
        elif str(self.mdp).startswith(GYMNASIUM):
            policy, behaviour = (
                None if p is None else read(p) for p in (self.policy, self.behaviour)
            )
            chain = examples.gymnasium_chain(self.mdp.removeprefix(GYMNASIUM), policy, behaviour)
        else:
            chain = examples.EXAMPLES[self.mdp or "random-walk"]()
        if self.features is not None:
            features = examples.FEATURES[self.features](len(chain.start)) if own is None else own
            require_shape("problem.features", features, len(chain.start), None)
            chain = replace(
                chain,
                features=features,
                theta0=chain.theta0 if features.shape == chain.features.shape else None,
            )
        return chain if self.gamma is None else replace(chain, gamma=self.gamma)

    def load(self) -> Draft:
        chain = self._chain()
        agents = 1 if chain.rewards is None else len(chain.rewards)
        return Draft(agents if agents > 1 else None, partial(self._build, chain))

    def _build(self, chain: Chain, context: Context) -> PolicyEvaluation:
        states, d = chain.features.shape
        # Built-in tasks have one reward, so by default the agents' are set apart, keeping the mean.
        spread = float(chain.rewards is None) if self.heterogeneity is None else self.heterogeneity
        rewards = np.zeros((1, len(chain.start))) if chain.rewards is None else chain.rewards
        rewards = rewards[agent_order(chain.labels, context.names, self.transitions)]
        rows = context.agents if spread else len(rewards)
        size = 8.0 * (40 * d * d + 4 * rows * len(chain.start) + 4 * states * d)
        require_memory(
            size, f"policy evaluation with {d:,} features", "use fewer features or agents"
        )
        if spread:
            apart = np.random.default_rng(self.seed).standard_normal((rows, len(chain.start)))
            rewards = spread * (apart - apart.mean(0)) + rewards
        tdc, has_start = self.algorithm == "tdc", self.transitions is None
        return PolicyEvaluation(chain, context.agents, rewards, tdc, self.sampling, has_start)
