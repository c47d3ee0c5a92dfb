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
from agents.search.evaluator import Evaluator
from benchmarks.timing import Job, compare, use_one_core
from training.config.files import make_config
from training.play.worker import Worker

GAMES = 256


def our_job(simulations: int, evaluator: Evaluator, knowledge: bool) -> Job:
    keys = {"search.simulations": simulations, "selfplay.parallel_games": GAMES}
    worker = Worker(make_config(keys | {"knowledge": knowledge}), np.random.default_rng(0))

    def job() -> int:
        return worker.play_move(evaluator, lambda: False).simulations

    for _ in range(50):  # until games are at every stage
        job()
    return job


def constant(discs: Any) -> tuple[Any, Any]:
    return np.zeros((len(discs), 16), np.float32), np.zeros(len(discs), np.float32)


def peers_job(simulations: int, design: NetworkConfig | None) -> Job:
    import jax
    import jax.numpy as jnp
    import mctx
    from pgx.experimental import auto_reset

    from stackers_env.pgx import Stackers

    env, rng = Stackers(layout="flat"), np.random.default_rng(0)
    sizes = [128, *[design.width] * (2 * design.depth + 1), 17] if design else []
    layers = [jnp.asarray(rng.normal(0, 0.1, sizes[i : i + 2])) for i in range(len(sizes) - 1)]

    def network(state: Any) -> tuple[Any, Any]:
        outputs = jnp.zeros((GAMES, 17))
        if layers:
            stream = state.observation.astype(jnp.float32) @ layers[0]
            for inner, outer in zip(layers[1:-1:2], layers[2:-1:2], strict=True):
                stream += jax.nn.relu(jax.nn.relu(stream) @ inner) @ outer
            outputs = jax.nn.relu(stream) @ layers[-1]
        return jnp.where(state.legal_action_mask, outputs[:, :16], -1e9), jnp.tanh(outputs[:, 16])

    def expand(_: Any, __: Any, actions: Any, state: Any) -> Any:
        after = jax.vmap(env.step)(state, actions)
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
            None, search_key, root, expand, simulations, ~state.legal_action_mask
        )
        step = jax.vmap(auto_reset(env.step, env.init))
        return step(state, policy.action, jax.random.split(step_key, GAMES)), key

    key = jax.random.PRNGKey(0)
    carried = [jax.vmap(env.init)(jax.random.split(key, GAMES)), key]

    def job() -> int:
        carried[:] = jax.block_until_ready(play_move(*carried))
        return GAMES * simulations

    return job


def main(network: str = "runs/quick") -> None:
    """NETWORK is a checkpoint or run folder. A trained one searches as it does in self-play."""
    use_one_core()
    checkpoint = load_checkpoint(find_checkpoint(network))
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
    for simulations in (32, 200):
        for title, ours, design in (
            ("Self-play", evaluator, checkpoint.config),
            ("Search alone (constant evaluator, no game knowledge)", constant, None),
        ):
            jobs = {
                "Stackers": our_job(simulations, ours, knowledge=design is not None),
                "mctx + Pgx": peers_job(simulations, design),
            }
            compare(f"{title}, {simulations} simulations a move", jobs)


if __name__ == "__main__":
    run(main)
