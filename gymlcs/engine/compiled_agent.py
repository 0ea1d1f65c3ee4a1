"""The Python half of a built-in agent: the contract, kept once for all of them."""

import copy
import functools
import sys
import threading
from abc import abstractmethod
from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space

from gymlcs.compiled.migration import ChangeSettings, Migrations
from gymlcs.encoding import minigrid
from gymlcs.encoding.layout import Layout
from gymlcs.encoding.masks import from_flags
from gymlcs.engine.agent import Info
from gymlcs.engine.constraints import Guard, GuardedInterface, GuardedPredictor
from gymlcs.engine.episode import NO_ACTION, Episode, Task
from gymlcs.engine.interface import OUTCOME_ERRORS, Interface, bad_outcome
from gymlcs.engine.learner import Learner
from gymlcs.engine.persistent_agent import PersistentAgent
from gymlcs.engine.predictor import LEFT_OUT, Predictor
from gymlcs.engine.rule import Explanation, Rules
from gymlcs.engine.settings import SpaceSettings
from gymlcs.engine.trial_log import TrialLog
from gymlcs.engine.unread import Unread
from gymlcs.engine.vector import VectorView
from gymlcs.model.constraints import constraints_of, roughly, warn_of_numbers_out_of_range
from gymlcs.model.language import SETTINGS, Language, chosen_among
from gymlcs.model.policy import Policy

_SETTLING = threading.Lock()


def _is_free_threaded() -> bool:
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


class CompiledAgent(PersistentAgent):
    """A system gives its `Settings`, its `_auto_settings` and its `_learner_class`.

    Settings named `history`, `register_bits` and `always_write` add that memory to the input.
    """

    Settings: ClassVar[type[SpaceSettings]] = SpaceSettings
    real_actions: ClassVar[bool] = False
    """Whether its learner fills `episode.outputs`, so that a Box of actions needs no bins."""
    mission_words: ClassVar[bool] = False
    """Whether it reads a MiniGrid mission word by word."""
    _looks_ahead: ClassVar[bool] = False
    """Whether it decides by what its model predicts, which no `Policy` can state."""
    migrations = Migrations("spaces", ChangeSettings(lambda old: {"legacy_reading": True} | old))

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Whatever a system's `set_rules` does, explanations keep the rules of their moment."""
        super().__init_subclass__(**keywords)
        if set_rules := vars(cls).get("set_rules"):

            @functools.wraps(set_rules)
            def listing_first(self: CompiledAgent, *arguments: Any, **keywords: Any) -> None:
                self._unread.list_now()
                set_rules(self, *arguments, **keywords)

            cls.set_rules = listing_first  # type: ignore[assignment,method-assign]

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self._build(observation_space, action_space, seed, settings)

    def _build(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int | None,
        settings: dict[str, Any],
    ) -> None:
        """Also the first step of loading, which must not run a subclass's constructor."""
        super().__init__(observation_space, action_space, seed=seed, **settings)
        self._take_language()
        if self.config.preset == "auto":
            self.config = self.Settings.checked(self._auto_settings() | settings)
            self._take_language()
        config, language = self.config, self._language
        layout = Layout(language.attributes, allows_missing=language.has_gaps)
        observed = len(self._observations.attributes)
        memory = language.history, language.register_bits, language.always_write
        stream = np.random.SeedSequence(None if seed is None else int(seed))
        task = Task(layout, self._actions.count, observed, *memory, stream, language)
        constraints = constraints_of(language)
        warn_of_numbers_out_of_range(language)
        self._guard = Guard(task, constraints) if constraints else None
        self._learner: Any = self._new_learner(task)
        self._unread = Unread()
        self._lock = threading.RLock() if _is_free_threaded() else None
        """Kernels share scratch arrays, so they must not overlap. Mostly the GIL sees to that."""
        self._interface = self._new_interface()
        self._forget_predictors()
        guessed = not (config.minigrid_image or config.legacy_reading)
        unsettled = guessed and minigrid.is_minigrid(observation_space)
        self._unsettled: Any = (stream.entropy, settings) if unsettled else None

    def _settle(self, observation: Any) -> None:
        """Start afresh if the first observation shows that MiniGrid's image was misjudged.

        Its space cannot tell a view from a map or from small pixels. Rules that the agent has
        learned or been given rest on the guess, which then stays.
        """
        with _SETTLING:
            if not (self._unsettled and isinstance(observation, dict) and "image" in observation):
                return
            space: Any = self.observation_space
            shape, image = space["image"].shape, np.asarray(observation["image"])
            if image.shape[-3:] != shape or image.dtype.kind not in "iuf":
                return
            found = minigrid.image_by_content(image)
            if found not in (None, minigrid.image_by_shape(shape)) and not self._learner.steps:
                (seed, settings), spaces = (
                    self._unsettled,
                    (self.observation_space, self.action_space),
                )
                fresh = type(self).__new__(type(self))
                fresh._build(*spaces, seed, settings)
                if fresh.rules() == self.rules():
                    settings = settings | {"minigrid_image": found}
                    fresh._build(*spaces, seed, settings)  # if this fails, nothing is lost
                    self._build(*spaces, seed, settings)
            self._unsettled = None

    def _take_language(self) -> None:
        given = self.config.model_dump(include=set(SETTINGS))
        settings = {"mission_words": self.mission_words} | given
        if "_language" not in vars(self) or chosen_among(settings) != self._language.settings:
            spaces = self.observation_space, self.action_space
            self._language: Language = Language(*spaces, settings, real_actions=self.real_actions)
            self._observations, self._actions = self._language.observations, self._language.actions

    def _auto_settings(self) -> dict[str, Any]:
        """Where `auto` differs from `classic`. `self.config` holds only the user's settings yet."""
        return {}

    @abstractmethod
    def _learner_class(self) -> type[Learner]: ...

    def _new_learner(self, task: Task) -> Learner:
        return self._learner_class()(task, self.config)

    @abstractmethod
    def _matching_rules(self, episode: Episode) -> Rules:
        """The rules behind the values that `decide` has just given this episode."""

    @abstractmethod
    def _policy(self) -> Policy:
        """What `decide` does, as data."""

    def _new_interface(self, *, batches: bool = False) -> Interface:
        if self._guard:
            return GuardedInterface(self._learner, self._unread, self._guard, batches)
        return Interface(self._learner, self._unread, batches=batches)

    def act(
        self, observation: Any, info: Info = None, *, explore: bool = True, action: Any = None
    ) -> Any:
        call, learner, episode, reader, unread, action_of = self._interface.quick_act
        if call is not None and action is None and not unread:
            masked = self._interface.offer_mask(info) if info else False
            index = call(learner, episode, reader, observation, masked, explore, NO_ACTION)
            if index >= 0:  # a refusal has changed nothing, and is looked into below
                return action_of(index)
        if self._unsettled:
            self._settle(observation)
        interface = self._interface
        if interface.offer_plain(observation):
            masked = interface.offer_mask(info) if info else False
        else:
            masked = interface.offer_masks(interface.offer(observation), info)
        if action is None:
            return interface.action_of(interface.act_on_offer(masked, explore, NO_ACTION))
        return interface.act_as_given(masked, explore, action, self._actions.index(action))

    def observe(
        self, observation: Any, reward: Any, terminated: bool, truncated: bool, info: Info = None
    ) -> None:
        call, learner, episode, reader, unread = self._interface.quick_observe
        if call is not None and type(truncated) is not dict and not unread:
            masked = self._interface.offer_mask(info) if info and not terminated else False
            try:
                code = call(
                    learner, episode, reader, observation, masked, reward, terminated, truncated
                )
            except OUTCOME_ERRORS as error:
                raise bad_outcome(reward, terminated, truncated, error) from None
            if not code:
                return
        interface = self._interface
        if interface.offer_plain(observation):
            masked = interface.offer_mask(info) if info and not terminated else False
        else:
            observed = interface.offer(observation)
            masked = not terminated and interface.offer_masks(observed, info)
        if interface.supervised:
            interface.offer_label(info)
        interface.observe_offer(masked, reward, terminated, truncated)
        if interface.is_new:
            interface.find_quick_way()

    def reset(self) -> None:
        self._interface.reset()
        if predictor := getattr(self._predictors, "own", None):
            predictor.dropped = None

    def vectorized(self, num_envs: int, autoreset_mode: Any = "NextStep") -> VectorView:
        return VectorView(self._new_member, self._settle, num_envs, autoreset_mode)

    def _new_member(self, number: int) -> Interface:
        """The interface to one environment of a vector."""
        return self._new_interface()

    @property
    def _predictor(self) -> Predictor:
        """Each thread has its own."""
        try:
            return self._predictors.own
        except AttributeError:
            kind = GuardedPredictor if self._guard else Predictor
            self._predictors.own = kind(self._new_interface(batches=True))
            return self._predictors.own

    def _forget_predictors(self) -> None:
        self._predictors = threading.local()

    @property
    def _trial_log(self) -> TrialLog:
        return self._learner.trials

    @property
    def _scratch(self) -> Episode:
        """The episode of `predict`."""
        return self._predictor.episode

    def predict(
        self,
        observation: Any,
        state: Any = LEFT_OUT,
        episode_start: Any = None,
        deterministic: bool = True,
        *,
        info: Info = None,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """See `Agent.predict`. `action_masks` takes masks as sb3-contrib's MaskablePPO does."""
        if self._unsettled:
            self._settle(observation)
        if action_masks is not None:
            info = {**(info or {}), "action_mask": from_flags(action_masks, self._actions.sizes)}
        predictor = self._predictor
        call = predictor.minding_memory if predictor.remembers else predictor.__call__
        if self._lock is None:
            return call(observation, state, episode_start, deterministic, info)
        with self._lock:
            return call(observation, state, episode_start, deterministic, info)

    def explain(self, observation: Any, state: Any = None, *, info: Info = None) -> Explanation:
        if self._unsettled:
            self._settle(observation)
        if self._lock is None:
            return self._explanation(observation, state, info)
        with self._lock:
            return self._explanation(observation, state, info)

    def _explanation(self, observation: Any, state: Any, info: Info) -> Explanation:
        predictor = self._predictor
        interface, episode = predictor.interface, predictor.episode
        if not interface.write(observation) and self._observations.batch_shape(observation) > (1,):
            raise ValueError("explain takes one observation, not a batch")
        action, _ = predictor.for_one(observation, state, info)
        asked = episode.offered.copy(), episode.legal.copy(), copy.copy(state)
        listing = functools.partial(self._rules_behind, *asked)
        explanation = Explanation._listing_later(action, episode.predictions.copy(), listing)
        if self._guard:
            vars(explanation)["_constraints"] = [*map(roughly, self._guard.applying(asked[0]))]
        self._unread.add(explanation)
        return explanation

    def _rules_behind(self, row: Any, legal: Any, state: Any) -> Rules:
        """The agent has not changed since it was asked, so it decides as it did then."""
        with self._lock or nullcontext():
            predictor = self._predictor
            predictor.episode.offered[:], predictor.episode.offered_mask[:] = row, legal
            predictor.on_offer(True, state, None, True)
            return self._matching_rules(predictor.episode)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} after {self._learner.steps:,} steps>"
