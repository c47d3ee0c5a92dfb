"""Self-play simulations a second on one core, beside mctx on this game's Pgx environment.

Both sides use a Gumbel root and play whole games. The peer's network has the
same width and depth, on the 128 inputs of an observation. Needs the `bench` extra.
"""

from typing import Any

import numpy as np

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.config import NetworkConfig
from agents.network.evaluators import make_evaluator
from agents.runtime.commands import run
from agents.runtime.game_config import GameConfig
from agents.search.evaluator import Evaluator
from benchmarks.timing import Job, compare, use_one_core
from training.config.files import make_config
from training.play.worker import Worker

GAMES, CONSIDERED = 256, 8


def our_job(simulations: int, evaluator: Evaluator, knowledge: bool, game: GameConfig) -> Job:
    keys = {"search.simulations": simulations, "search.considered": CONSIDERED}
    keys |= {"selfplay.parallel_games": GAMES} | {f"game.{key}": value for key, value in game}
    config = make_config(keys | {"knowledge": knowledge})
    worker = Worker(config, np.random.default_rng(0))

    def job() -> int:
        return worker.play_move([evaluator]).simulations

    for _ in range(config.game.load().most_moves):  # until games are at every stage
        job()
    return job


def constant(discs: Any) -> tuple[Any, Any]:
    return np.zeros((len(discs), 16), np.float32), np.zeros(len(discs), np.float32)


def peers_job(simulations: int, like: NetworkConfig | None, env: Any) -> Job:
    """Its network has the width and depth of `like`. `env` is any Pgx game for two."""
    import jax
    import jax.numpy as jnp
    import mctx
    from pgx.experimental import auto_reset

    rng, inputs, actions = np.random.default_rng(0), np.prod(env.observation_shape), env.num_actions
    sizes = [inputs, *[like.width] * (2 * like.depth + 1), actions + 1] if like else []
    layers = [jnp.asarray(rng.normal(0, 0.1, sizes[i : i + 2])) for i in range(len(sizes) - 1)]

    def network(state: Any) -> tuple[Any, Any]:
        outputs = jnp.zeros((GAMES, actions + 1))
        if layers:
            stream = state.observation.reshape(GAMES, -1).astype(jnp.float32) @ layers[0]
            for inner, outer in zip(layers[1:-1:2], layers[2:-1:2], strict=True):
                stream += jax.nn.relu(jax.nn.relu(stream) @ inner) @ outer
            outputs = jax.nn.relu(stream) @ layers[-1]
        return jnp.where(state.legal_action_mask, outputs[:, :-1], -1e9), jnp.tanh(outputs[:, -1])

    def expand(_: Any, __: Any, moves: Any, state: Any) -> Any:
        after = jax.vmap(env.step)(state, moves)
        logits, values = network(after)
        return mctx.RecurrentFnOutput(
            reward=after.rewards[jnp.arange(GAMES), state.current_player],
            discount=jnp.where(after.terminated, 0.0, -1.0),
            prior_logits=logits,
            value=jnp.where(after.terminated, 0.0, values),
        ), after

    @jax.jit
    def play_move(state: Any, key: Any) -> Any:
        key, search_key, step_key = jax.random.split(key, 3)
        logits, values = network(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
        policy = mctx.gumbel_muzero_policy(
            None,
            search_key,
            root,
            expand,
            simulations,
            ~state.legal_action_mask,
            max_num_considered_actions=CONSIDERED,
        )
        step = jax.vmap(auto_reset(env.step, env.init))
        return step(state, policy.action, jax.random.split(step_key, GAMES)), key

    key = jax.random.PRNGKey(0)
    carried = [jax.vmap(env.init)(jax.random.split(key, GAMES)), key]

    def job() -> int:
        carried[:] = jax.block_until_ready(play_move(*carried))
        return GAMES * simulations

    return job


def main(network: str = "runs/quick", budgets: str = "32,200", rounds: int = 12) -> None:
    """NETWORK is a checkpoint or run folder. A trained one searches as it does in self-play."""
    use_one_core()
    from stackers_env.pgx import Stackers

    checkpoint = load_checkpoint(find_checkpoint(network))
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
    for simulations in map(int, budgets.split(",")):
        for title, ours, like in (
            ("Self-play", evaluator, checkpoint.config),
            ("Search alone (constant evaluator, no game knowledge)", constant, None),
        ):
            jobs = {
                "Stackers": our_job(simulations, ours, like is not None, GameConfig()),
                "mctx + Pgx": peers_job(simulations, like, Stackers(layout="flat")),
            }
            compare(f"{title}, {simulations} simulations a move", jobs, rounds)


if __name__ == "__main__":
    run(main)
