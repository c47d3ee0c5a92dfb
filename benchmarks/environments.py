"""Steps a second on one core, beside other projects' Connect Four. Needs the `bench` extra.

Every step makes a fresh observation and mask. Both sides replay random legal games that were drawn
beforehand, so that choosing moves is timed for nobody.
"""

import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from agents.runtime.commands import run
from benchmarks.timing import Job, compare, use_one_core
from stackers_env import stackers_v0

GAMES, STEPS = 4096, 50


def aec_job(env: Any) -> Job:
    rng, games = random.Random(0), []
    for _ in range(50):
        env.reset()
        games.append([])
        while not env.last()[2]:
            games[-1].append(rng.choice(np.flatnonzero(env.last()[0]["action_mask"]).tolist()))
            env.step(games[-1][-1])

    def job() -> int:
        for game in games:
            env.reset()
            for action in game:
                env.last()
                env.step(action)
        return sum(map(len, games))

    return job


def open_spiel_job() -> Job:
    import pyspiel

    rules, rng, games = pyspiel.load_game("connect_four"), random.Random(0), []
    for _ in range(50):
        state = rules.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        games.append(state.history())

    def job() -> int:
        for game in games:
            state = rules.new_initial_state()
            for action in game:
                state.observation_tensor(), state.legal_actions_mask()
                state.apply_action(action)
        return sum(map(len, games))

    return job


def random_actions(masks: Any, rng: np.random.Generator) -> Any:
    return (np.asarray(masks) * rng.random(masks.shape)).argmax(1)


def vector_job(**options: Any) -> Job:
    env = gymnasium.make_vec("Stackers-v0", GAMES, opponent=None, **options)
    rng, script, info = np.random.default_rng(0), [], env.reset(seed=0)[1]
    for _ in range(STEPS):
        script.append(random_actions(info["action_mask"], rng))
        info = env.step(script[-1])[4]

    def job() -> int:
        env.reset()
        for actions in script:
            env.step(actions)
        return GAMES * STEPS

    return job


def pgx_job(env: Any) -> Job:
    import jax
    from pgx.experimental import auto_reset

    keys = jax.random.split(jax.random.PRNGKey(0), GAMES)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    start = state = jax.jit(jax.vmap(env.init))(keys)
    rng, script = np.random.default_rng(0), []
    for _ in range(STEPS):
        script.append(jax.numpy.asarray(random_actions(state.legal_action_mask, rng)))
        state = step(state, script[-1], keys)

    def job() -> int:
        state = start
        for actions in script:
            state = step(state, actions, keys)
        jax.block_until_ready(state)
        return GAMES * STEPS

    return job


def main(rounds: int = 12) -> None:
    use_one_core()
    import pgx
    from pettingzoo.classic.connect_four import connect_four

    from stackers_env.pgx import Stackers

    single = {
        "Stackers env()": aec_job(stackers_v0.env()),
        "OpenSpiel connect_four": open_spiel_job(),
        "PettingZoo connect_four env()": aec_job(connect_four.env()),
    }
    compare("One game", single, rounds)
    vector = {
        "Stackers make_vec": vector_job(),
        "Stackers make_vec, SAME_STEP": vector_job(autoreset_mode=AutoresetMode.SAME_STEP),
        "Stackers in Pgx": pgx_job(Stackers()),
        "Pgx connect_four": pgx_job(pgx.make("connect_four")),
    }
    compare(f"{GAMES:,} games", vector, rounds)
    othello = {
        "examples.othello in make_vec": vector_job(game="python:examples.othello:Othello"),
        "Pgx othello": pgx_job(pgx.make("othello")),
    }
    compare(f"{GAMES:,} games of Othello", othello, rounds)


if __name__ == "__main__":
    run(main)
