"""Turns a recipe into runs. Every agent and environment is built once here, so that a mistake
shows before anything trains."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import gymnasium as gym

from gymlcs.envs.starts import exhaustive_starts
from gymlcs.experiments.baselines import agent_factory
from gymlcs.experiments.files_used import FilesUsed, watching
from gymlcs.experiments.fingerprint import creators, is_stock, own_methods
from gymlcs.experiments.identity import Describer, Place, describe_agent, describe_env
from gymlcs.experiments.measures import (
    AGENT_PREFIX,
    Measure,
    find_measure,
    known_optimum,
    natural_measure,
)
from gymlcs.experiments.provenance import Origin
from gymlcs.experiments.recipe import (
    EnvEntry,
    Procedure,
    Recipe,
    RecipeError,
    blamed_on,
    read_recipe,
)
from gymlcs.model.language import Language
from gymlcs.training.constrained import constrained_language
from gymlcs.training.evaluation import default_max_steps
from gymlcs.training.factories import (
    WithRegistry,
    env_factory,
    find_agent,
    find_spec,
    find_wrappers,
    wrapped,
)
from gymlcs.training.known_tasks import layers_of, stated_target
from gymlcs.training.normalise import normalised
from gymlcs.training.rollout import time_limit

DEFAULT_WITHIN, DEFAULT_EVALUATIONS = 0.05, 10
_EARLY_THOUSANDTHS = 1, 2, 5, 10, 20, 50
"""Of the budget. A quick learner is done long before its first tenth."""

Key = tuple[str, str, int]
Pair = tuple[str, str]
"""The labels of an environment and of an agent."""


@dataclass(frozen=True)
class PlannedTask:
    """An environment, and how agents are trained and scored on it."""

    label: str
    make_env: Callable[[], gym.Env]
    make_evaluation_env: Callable[[], gym.Env]
    procedure: Procedure
    exhaustive: bool
    measure: Measure
    also: tuple[Measure, ...]
    optimum: float | None
    target: float | None
    step_limit: int
    """Where an evaluation episode is cut, by the environment or by us."""
    constrained: Language | None = None
    """The first agent's language, if it has constraints. Random play keeps to them too."""

    @property
    def unit(self) -> str:
        """What the budget counts."""
        return "steps" if self.procedure.steps else "episodes"

    @property
    def budget(self) -> int:
        """The steps or episodes that each agent trains for."""
        return getattr(self.procedure, self.unit)

    @property
    def even_points(self) -> list[int]:
        """The steps or episodes at which every run is evaluated in full."""
        count = self.procedure.evaluations or DEFAULT_EVALUATIONS
        return sorted({math.ceil(self.budget * part / count) for part in range(1, count + 1)})

    @property
    def early_points(self) -> list[int]:
        """Further ones, unless the user has said how many evaluations there are to be."""
        shares = () if self.procedure.evaluations else _EARLY_THOUSANDTHS
        return sorted({self.budget * share // 1000 for share in shares} - {0})

    @property
    def points(self) -> list[int]:
        start = [] if self.procedure.evaluations == 1 else [0]
        return [*start, *self.early_points, *self.even_points]

    def reached(self, score: float | None) -> bool:
        """Whether `score` is as good as the target, rounding error aside."""
        if score is None or self.target is None:
            return False
        return self.measure.sign * (score - self.target) >= -1e-9 * abs(self.target)


@dataclass(frozen=True)
class Run:
    """One agent on one task with one seed: all that a worker needs."""

    task: PlannedTask
    agent: str
    make_agent: Callable[..., Any]
    seed: int

    @property
    def key(self) -> Key:
        """The environment's label, the agent's label and the seed."""
        return self.task.label, self.agent, self.seed


@dataclass(frozen=True)
class Plan:
    """An experiment ready to run. `identity` holds everything that decides its numbers.

    `describers` build and describe afresh the agents and environments at places in `identity`.
    """

    title: str
    agents: list[str]
    baseline: str | None
    tasks: list[PlannedTask]
    runs: list[Run]
    identity: dict[str, Any]
    describers: dict[Place, Describer]
    origins: dict[Pair, Origin]

    def select(self, agents: Collection[str], envs: Collection[str]) -> list[Run]:
        """The runs with the given labels; none given means all."""
        tasks = [task.label for task in self.tasks]
        for kind, wanted, known in ("agent", agents, self.agents), ("environment", envs, tasks):
            if unknown := set(wanted) - set(known):
                raise RecipeError(f"no {kind} is labelled {unknown.pop()!r}: {', '.join(known)}")
        return [
            run
            for run in self.runs
            if run.agent in (agents or self.agents) and run.task.label in (envs or tasks)
        ]


def read_plan(path: Path) -> Plan:
    """Plan the recipe in a file; an error names the file and the key."""
    with blamed_on(str(path)):
        return make_plan(read_recipe(path), path.parent)


def make_plan(recipe: Recipe, folder: Path = Path()) -> Plan:
    """Plan `recipe`, whose file names are relative to `folder`."""
    sources, factories = {}, {}
    for label, entry in recipe.agents.items():
        source = entry.agent or label
        with blamed_on(f"agents.{label}"):
            sources[label] = find_agent(source) if isinstance(source, str) else source
            factories[label] = agent_factory(sources[label])

    tasks: list[PlannedTask] = []
    runs: list[Run] = []
    identity: dict[str, Any] = {"seeds": sorted(recipe.seeds), "envs": {}}
    describers: dict[Place, Describer] = {}
    origins = dict(_origins(recipe, sources))
    for label, env_entry in recipe.envs.items():
        makers = {
            agent: partial(factories[agent], **_settings(recipe, label, agent))
            for agent in env_entry.agents or recipe.agents
        }
        first, env_files = next(iter(makers)), FilesUsed()
        make_first = watching(origins[label, first].files)(makers[first])
        with blamed_on(f"envs.{label}"), watching(env_files):
            task = _task(label, env_entry, recipe, folder, make_first)
            identity["envs"][label] = _describe_task(task)
        tasks.append(task)
        describers["envs", label, "training"] = partial(_describe_new, task.make_env)
        describers["envs", label, "evaluation"] = partial(_describe_new, task.make_evaluation_env)
        with closing(task.make_env()) as env:
            for agent, make_agent in makers.items():
                own = agent in env_entry.settings
                with blamed_on(
                    f"envs.{label}.settings.{agent}" if own else f"agents.{agent} on {label}"
                ):
                    if "seed" in make_agent.keywords:
                        raise ValueError("seed is no setting: give the experiment's seeds")
                    describe = partial(_try_agent, make_agent, env, min(recipe.seeds))
                    (origin := origins[label, agent]).files.include(env_files)
                    origin.add(*_code_of(env))
                    with watching(origin.files):
                        identity["envs"][label]["agents"][agent] = describe(origin)
                describers["envs", label, "agents", agent] = describe
                runs += [Run(task, agent, make_agent, seed) for seed in recipe.seeds]
        with blamed_on(f"envs.{label}"):
            _check_agent_measures(task, [factories[a] for a in env_entry.agents or factories])

    agents = list(recipe.agents)
    title = recipe.title or f"{', '.join(agents)} on {', '.join(recipe.envs)}"
    baseline = recipe.baseline or _q_learner(identity)
    return Plan(title, agents, baseline, tasks, runs, identity, describers, origins)


def _settings(recipe: Recipe, env: str, agent: str) -> dict[str, Any]:
    return recipe.agents[agent].settings | recipe.envs[env].settings.get(agent, {})


def _origins(recipe: Recipe, agents: dict[str, Any]) -> Iterator[tuple[Pair, Origin]]:
    for label, entry in recipe.envs.items():
        with blamed_on(f"envs.{label}"):
            source = entry.id or label
            env = creators(find_spec(source)) if isinstance(source, str) else source
            wrappers = list(find_wrappers(entry.wrappers))
        for agent in entry.agents or agents:
            values = entry.arguments, entry.evaluation_arguments, _settings(recipe, label, agent)
            in_order = (sorted(it.items()) for it in values)
            yield (label, agent), Origin(env, wrappers, agents[agent], *in_order)


def _code_of(env: gym.Env) -> list[Any]:
    """A factory may find its environment by a name that it works out."""
    spec = env.unwrapped.spec
    kinds = [type(layer) for layer in layers_of(env)]
    patches = [method for kind in kinds for base in kind.__mro__ for method in own_methods(base)]
    return [*filterfalse(is_stock, kinds), *patches, *(creators(spec) if spec else ())]


def _task(
    label: str, entry: EnvEntry, recipe: Recipe, folder: Path, make_agent: Callable[..., Any]
) -> PlannedTask:
    procedure = entry.over(recipe)
    if not (procedure.steps or procedure.episodes):
        raise ValueError("no budget: give steps or episodes")
    source = entry.id or label
    make_training_env, make_evaluation_env = (
        WithRegistry(wrapped(_env_factory(source, arguments, folder), entry.wrappers))
        for arguments in (entry.arguments, entry.arguments | entry.evaluation_arguments)
    )

    with closing(make_evaluation_env()) as env:
        constrained, named = _constraints_on(make_agent, env, min(recipe.seeds)), procedure.measure
        measure = find_measure(named) if named else natural_measure(env, constrained)
        optimum = known_optimum(measure, env) if procedure.optimum is None else procedure.optimum
        is_return = measure.name == "return"
        cap = procedure.evaluation_max_steps or default_max_steps(normalised(env))
        procedure = procedure.model_copy(update={"evaluation_max_steps": cap})
        step_limit = min(cap, time_limit(normalised(env)) or cap)
        threshold = stated_target(env, cap) if is_return else None
        exhaustive = procedure.exhaustive is not False and bool(exhaustive_starts(env))
    if procedure.exhaustive and not exhaustive:
        raise ValueError("exhaustive: this environment does not list its starts")

    target = procedure.target
    if procedure.within is not None and optimum is None:
        raise ValueError("within: the optimum is not known here, so give optimum too")
    if target is None and optimum is not None:
        within = DEFAULT_WITHIN if procedure.within is None else procedure.within
        target = optimum - measure.sign * within * abs(optimum)
    return PlannedTask(
        label,
        make_training_env,
        make_evaluation_env,
        procedure,
        exhaustive,
        measure,
        tuple(map(find_measure, procedure.also)),
        optimum,
        threshold if target is None else target,
        step_limit,
        constrained,
    )


def real_spaces(env: gym.Env) -> tuple[gym.Space, gym.Space]:
    """Those that an agent meets, which a wrapper that normalises does not change."""
    world = normalised(env)
    return world.observation_space, world.action_space


def _constraints_on(make_agent: Callable[..., Any], env: gym.Env, seed: int) -> Language | None:
    with suppress(Exception):  # `_try_agent` reports it
        return constrained_language(make_agent(*real_spaces(env), seed=seed))
    return None


def _env_factory(source: Any, arguments: dict[str, Any], folder: Path) -> Callable[[], gym.Env]:
    if isinstance(source, str):
        return env_factory(source, arguments, folder)
    factory = partial(source, **arguments)
    first, second = factory(), factory()
    with closing(normalised(first)), closing(normalised(second)):
        if first.unwrapped is second.unwrapped:
            raise ValueError(
                "the factory returns the same environment twice, so evaluation would disturb "
                "training: make a new one in each call"
            )
    return factory if isinstance(first, gym.Env) else partial(_first_member, factory)


def _first_member(make_vec_env: Callable[[], Any]) -> gym.Env:
    return normalised(make_vec_env())


def _try_agent(
    make_agent: partial[Any], env: gym.Env, seed: int, origin: Origin | None = None
) -> dict[str, Any] | None:
    is_class = isinstance(make_agent.func, type)
    build = partial(make_agent, *real_spaces(env), seed=seed)
    try:
        agent = build()
        shared = not is_class and build() is agent
    except Exception as error:
        # Bad settings stop the experiment; a fault in the user's own code fails only its runs.
        if is_class and isinstance(error, TypeError | ValueError):
            raise
        return None
    if shared:
        raise ValueError("the factory returns the same agent twice: make a new one in each call")
    if origin:
        origin.add(type(agent), *getattr(agent, "_operators", {}).values())
    return describe_agent(agent, make_agent.keywords if is_class else None)


def _check_agent_measures(task: PlannedTask, factories: list[Any]) -> None:
    for measure in (task.measure, *task.also):
        method = measure.name.removeprefix(AGENT_PREFIX)
        if method != measure.name and all(
            isinstance(factory, type) and not hasattr(factory, method) for factory in factories
        ):
            raise ValueError(f"measure {measure.name}: no agent here has that method")


def _describe_task(task: PlannedTask) -> dict[str, Any]:
    return {
        # Targets are left out: they change how results are read, not the results.
        **task.procedure.model_dump(exclude={"optimum", "target", "within"}),
        "evaluations": task.procedure.evaluations or DEFAULT_EVALUATIONS,
        "exhaustive": task.exhaustive,
        "measure": task.measure.name,
        "training": _describe_new(task.make_env),
        "evaluation": _describe_new(task.make_evaluation_env),
        "agents": {},
    }


def _describe_new(make_env: Callable[[], gym.Env]) -> dict[str, Any]:
    with closing(make_env()) as env:
        return describe_env(env)


def _q_learner(identity: dict[str, Any]) -> str | None:
    for env in identity["envs"].values():
        for label, agent in env["agents"].items():
            if agent and agent["class"] == "QLearning":
                return label
    return None
