"""The equations of docs/how-it-works.md, worked out apart from the kernels."""

import math

import numpy as np
import pytest
import truth
from truth import arbitrary

from agents.search import MCTS, SearchSettings, discs_of
from agents.search.compiled.tree import ROOT
from stackers_env import Board

PLAIN = {"knowledge": False, "chains": False, "proofs": False, "transpositions": False}


def root_of(settings, board, noise=None, evaluator=arbitrary):
    mcts = MCTS(settings)
    [result] = mcts.run(evaluator, discs_of([board]), noise)
    return mcts.forest.nodes[0, ROOT], result


class Node:
    """Textbook MCTS, in which every value found is added to each node above it."""

    def __init__(self, board):
        self.board, self.children, self.count = board, {}, 1
        if board.is_over:
            self.sum = -1.0
        else:
            [logits], [self.sum] = arbitrary(discs_of([board]))
            weights = {peg: math.exp(logits[peg]) for peg in board.legal_moves}
            self.prior = {peg: weight / sum(weights.values()) for peg, weight in weights.items()}

    def score(self, peg, c_puct):
        child = self.children.get(peg)
        q = -child.sum / child.count if child else self.sum / self.count - 0.2
        visits = child.count if child else 0
        return q + c_puct * self.prior[peg] * math.sqrt(self.count) / (1 + visits)

    def simulate(self, c_puct):
        value = -1.0
        if not self.board.is_over:
            peg = max(self.prior, key=lambda peg: self.score(peg, c_puct))
            if peg in self.children:
                value = -self.children[peg].simulate(c_puct)
            else:
                self.children[peg] = Node(self.board.play(peg))
                value = -self.children[peg].sum
        self.sum, self.count = self.sum + value, self.count + 1
        return value


@pytest.mark.parametrize("c_puct", [0.5, 3.0])
@pytest.mark.parametrize("moves", ["", "a1 a1 a1 a1 b2", "a1 b2 a1 b2 a1", "a1 b2 a1 b2 a1 b2"])
def test_puct_and_backup_equal_a_textbook_search(moves, c_puct):
    board, expected = Board.from_moves(moves), Node(Board.from_moves(moves))
    for _ in range(60):
        expected.simulate(c_puct)
    root, result = root_of(SearchSettings(60, exploration=c_puct, **PLAIN), board)
    children = expected.children
    assert root["visits"].tolist() == [children[p].count if p in children else 0 for p in range(16)]
    for peg, child in children.items():
        assert root["q"][peg] == pytest.approx(-child.sum / child.count, abs=1e-4)
    assert result["value"] == pytest.approx(expected.sum / expected.count, abs=1e-4)


def test_root_noise_is_a_dirichlet_mixed_into_the_legal_priors():
    board = Board.from_moves("a1 a1 a1 a1")
    noise = np.random.default_rng(0).gamma(0.6, size=(1, 16))
    root, _ = root_of(SearchSettings(1, noise_share=0.25, **PLAIN), board, noise)
    prior = np.array(list(Node(board).prior.values()))
    mixed = 0.75 * prior + 0.25 * noise[0, 1:] / noise[0, 1:].sum()
    assert root["prior"] == pytest.approx([0, *mixed], abs=3e-4)


def test_the_gumbel_target_is_the_prior_shifted_by_completed_values():
    noise = np.random.default_rng(0).gumbel(size=(1, 16))
    root, result = root_of(SearchSettings(16, gumbel=True, value_scale=0.05), Board(), noise)
    q = np.where(root["visits"] > 0, root["q"], root["value_sum"] / root["visit_count"])
    weights = np.exp(arbitrary(discs_of([Board()]))[0][0] + (50 + root["visits"].max()) * 0.05 * q)
    assert result["policy"] == pytest.approx(weights / weights.sum(), abs=2e-3)


@pytest.mark.parametrize("simulations", [1, 2, 4, 7])
def test_a_short_gumbel_search_visits_the_best_ranked_pegs(simulations):
    [logits], _ = arbitrary(discs_of([Board()]))
    for noise in np.random.default_rng(0).gumbel(size=(20, 1, 16)):
        root, _ = root_of(SearchSettings(simulations, True, considered=8), Board(), noise)
        best = np.argsort(-(logits + noise[0]))[:simulations]
        assert set(np.flatnonzero(root["visits"])) == set(best)


def test_changed_settings_apply_to_the_next_run():
    mcts, discs = MCTS(SearchSettings(2)), discs_of([Board()])
    mcts.run(arbitrary, discs)
    mcts.settings = mcts.settings._replace(simulations=300)
    assert mcts.run(arbitrary, discs)["simulations"].tolist() == [300]
    with pytest.raises(ValueError, match="simulations"):
        mcts.settings = mcts.settings._replace(simulations=-1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"discs": discs_of([truth.random_game(0)])}, "over"),
        ({"discs": discs_of([truth.full_board(None)])}, "over"),
        ({"discs": np.ones((1, 2), np.uint64)}, "not a board"),
        ({"discs": np.zeros(2, np.uint64)}, "uint64"),
        ({"noise": np.zeros((1, 4))}, "noise"),
        ({"evaluator": lambda _: (np.zeros((1, 7)), np.zeros(1))}, "shape"),
        ({"evaluator": lambda _: (np.zeros((1, 16)), np.zeros(0))}, "shape"),
        ({"evaluator": lambda _: (np.full((1, 16), np.nan), np.zeros(1))}, "not finite"),
        ({"evaluator": lambda _: (np.zeros((1, 16)), np.full(1, np.nan))}, "not finite"),
        ({"evaluator": lambda _: (np.zeros((1, 16)), np.full(1, 3))}, "from -1 to 1"),
    ],
)
def test_nonsense_is_refused(change, reason):
    with pytest.raises(ValueError, match=reason):
        MCTS(SearchSettings(8)).run(
            **{"evaluator": arbitrary, "discs": discs_of([Board()])} | change
        )
