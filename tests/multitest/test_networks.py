import json
import multiprocessing
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import rnaseqmht as mht
from rnaseqmht.multitest.networks.base import pretrained, seeded
from rnaseqmht.multitest.networks.descent import Examples, descend
from rnaseqmht.multitest.networks.paper import PaperNetwork
from rnaseqmht.multitest.ordered import Tests
from rnaseqmht.studies.paper_weights import NETWORKS, accuracy

TESTS = Tests(np.sort(np.random.default_rng(0).exponential(size=3000)), np.linspace(1, 0, 3000))


@pytest.mark.parametrize("name", NETWORKS)
def test_the_shipped_networks_are_the_papers(name):
    assert pretrained(name).n_weights == 10_921
    assert accuracy(pretrained(name), seed=0) >= 0.96


def test_blocks_give_the_same_answer_as_one_pass():
    network = pretrained("paper")
    whole = network(torch.tensor(network.windows(TESTS), dtype=torch.float32)).sigmoid().detach()
    np.testing.assert_allclose(network.probabilities(TESTS), whole, atol=1e-6)


def test_a_saved_network_loads_unchanged_and_leaves_the_random_state(tmp_path):
    network = PaperNetwork("pvalues")
    network.save(tmp_path / "mine")
    state = torch.get_rng_state()
    loaded = mht.load_network(tmp_path / "mine")
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(loaded.probabilities(TESTS), network.probabilities(TESTS))


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (None, "not a network"),
        ({"format": 2}, "has format 2"),
        ({"format": 1, "kind": "other", "configuration": {}}, "not a network"),
        ({"format": 1, "kind": "paper", "configuration": {}}, "damaged"),
    ],
)
def test_other_safetensors_files_are_refused(description, message, tmp_path):
    metadata = description and {"rnaseqmht": json.dumps(description)}
    safetensors.torch.save_file({"weight": torch.zeros(3)}, tmp_path / "other", metadata)
    with pytest.raises(mht.InputError, match=message):
        mht.load_network(tmp_path / "other")


def test_pickles_missing_files_and_failed_training_are_refused(tmp_path):
    network = PaperNetwork()
    torch.save(network.state_dict(), tmp_path / "pickle")
    torch.nn.init.constant_(network.first[0].bias, np.nan)
    network.save(tmp_path / "failed")
    for name, message in {"pickle": "not a network", "absent": "no file", "failed": "training failed"}.items():
        with pytest.raises(mht.InputError, match=message):
            mht.load_network(tmp_path / name)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_inference_restores_the_thread_count_and_works_after_a_fork():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        torch.ones(1_000_000).exp()  # starts torch's pool of threads, which a child does not inherit
        expected = mht.classify(TESTS.log_bf, method="paper")
        assert torch.get_num_threads() == 2
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(mht.classify, [TESTS.log_bf], {"method": "paper"}).get(120).equals(expected)
    finally:
        torch.set_num_threads(before)


def test_training_is_repeatable_and_stops_at_its_best():
    inputs = np.random.default_rng(0).normal(size=(200, 10))
    training, contrary = Examples(inputs, inputs[:, 5] > 0), Examples(inputs, inputs[:, 5] < 0)
    histories = []
    for _ in range(2):
        with seeded(1):
            network = PaperNetwork()
        histories.append(descend(network, training, contrary, epochs=30, seed=1, patience=2))
    assert histories[0].equals(histories[1])
    assert len(histories[0]) == 3 and histories[0]["loss"].is_monotonic_decreasing
    logits = network(torch.tensor(inputs, dtype=torch.float32))
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(contrary.labels).float())
    assert loss.item() == pytest.approx(histories[0]["validation_loss"].min(), rel=1e-5)


def test_a_network_that_the_first_release_stored_gives_the_same_probabilities():
    network = mht.load_network(Path(__file__).with_name("format_1.safetensors"))
    probability = mht.classify(log_bf=np.linspace(0, 1.3, 200) ** 8, network=network)["probability"]
    assert probability[[100, 170, 199]].tolist() == pytest.approx([0.13207, 0.80916, 0.99834], abs=1e-4)
    ranking = mht.rank_genes(
        mht.datasets.example(), "~ condition", ("condition", "treated", "control"), network=network
    )
    assert (ranking.table.query("significant")["true_log2_fc"] != 0).mean() > 0.85
