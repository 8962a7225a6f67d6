"""The hand-written passes against plain autograd, sample by sample, and torch's own Adam."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from models import dib
from models.ewc import add_penalty_gradient
from models.layer import with_ones
from models.network import Network
from models.products import product
from models.routing import Dense, Sorted

CPU = torch.device("cpu")


def leaves(network):
    return [layer.weight.clone().requires_grad_() for layer in network.layers]


def plain(weights, x, choice=None, final_relu=False):
    """Each row through its own module, one at a time."""
    outputs = []
    for i, row in enumerate(x):
        module = 0 if choice is None else choice[i]
        for depth, weight in enumerate(weights):
            row = row @ weight[module, :-1] + weight[module, -1]
            if final_relu or depth < len(weights) - 1:
                row = row.relu()
        outputs.append(row)
    return torch.stack(outputs)


def plain_fisher(learner, data):
    body, head = leaves(learner.body), leaves(learner.heads[-1])
    x = data.x[:, :-1]
    paths = [None, None]
    if learner.settings.model == "modular":
        paths = [plain(leaves(memnet), x).argmax(1) for memnet in learner.memnets[-1]]
    logits = plain(head, plain(body, x, paths[0], final_relu=True), paths[1])
    shared = body if learner.settings.multi_head else body + head
    losses = F.cross_entropy(logits, data.labels, reduction="none")
    per_sample = [torch.autograd.grad(loss, shared, retain_graph=True) for loss in losses]
    return [torch.stack(grads).square().mean(0) for grads in zip(*per_sample, strict=True)]


@pytest.mark.parametrize("form", [Sorted, Dense])
@pytest.mark.parametrize("seed", range(8))
def test_routed_layers_give_autograds_outputs_and_gradients(form, seed):
    generator = torch.Generator().manual_seed(seed)
    rows, modules, *sizes = torch.randint(1, 12, (5,), generator=generator).tolist()
    network = Network(sizes, CPU, modules, final_relu=bool(seed % 2)).initialise(generator)
    x = torch.randn(rows, sizes[0], generator=generator, requires_grad=True)
    choice = torch.randint(modules, (rows,), generator=generator)
    delta = torch.randn(rows, sizes[-1], generator=generator)
    weights = leaves(network)
    expected = plain(weights, x, choice, network.final_relu)
    expected.backward(delta)

    forward = network.forward(with_ones(x.detach()), form(choice, modules))
    backward = forward.backward(delta)

    assert_close(forward.output, expected)
    assert_close(backward.input_delta(), x.grad)
    assert_close(
        torch.cat([gradient.flatten() for _, gradient in backward.gradients()]),
        torch.cat([weight.grad.flatten() for weight in weights]),
    )


@pytest.mark.parametrize("shape", [(128, 785, 445), (785, 13, 445), (3, 785, 1000), (5, 0, 4)])
def test_large_products_are_float32_exact_in_every_layout(shape):
    generator = torch.Generator().manual_seed(0)
    a = torch.randn(shape[:2], generator=generator)
    b = torch.randn(shape[1:], generator=generator)
    expected = (a.double() @ b.double()).float()
    for left in (a, a.t().contiguous().t(), with_ones(a)[:, :-1]):
        for right in (b, b.t().contiguous().t(), with_ones(b)[:, :-1]):
            assert_close(product(left, right), expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    "parameters", [{}, {"dense": True}, {"multi_head": True}, {"model": "mlp"}], ids=str
)
def test_fisher_is_the_mean_of_squared_per_sample_gradients(small, batch, parameters, monkeypatch):
    monkeypatch.setattr("models.learner.ROWS_AT_ONCE", 16)
    learner, data = small(**parameters), batch(40)
    fishers = list(learner.fisher(data.x, data.labels).values())
    assert_close(fishers, plain_fisher(learner, data), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("strength", [100.0, 1e10])
def test_ewc_gradient_is_that_of_three_tasks_penalties(small, batch, strength):
    learner = small(ewc=True, ewc_strength=strength)
    layers = learner.body.layers + learner.heads[0].layers
    generator = torch.Generator().manual_seed(1)
    past = []
    for task in range(3):
        data = batch(30, seed=task)
        past.append((plain_fisher(learner, data), [layer.weight.clone() for layer in layers]))
        learner.consolidate(data.x, data.labels)
        learner.begin_task(generator)
        for layer in layers:
            layer.weight += 0.01 * torch.randn(layer.weight.shape, generator=generator)

    for i, layer in enumerate(layers):
        weight = layer.weight.double().requires_grad_()
        sum(strength / 2 * (f[i] * (weight - w[i]) ** 2).sum() for f, w in past).backward()
        gradient = torch.zeros_like(layer.weight)
        add_penalty_gradient(layer.whole, gradient)
        assert weight.grad.abs().max() > 0
        assert_close(gradient.double(), weight.grad, rtol=1e-4, atol=1e-5 * weight.grad.abs().max())


def plain_losses(weights, data, settings, clock):
    """Algorithm 1 as the paper writes it: the three losses, and the joint Fisher."""
    x, size = data.x[:, :-1], len(data.x)
    epsilon = 0.1 + (settings.epsilon_start - 0.1) * math.exp(-0.001 * clock)
    h, memory_loss, decisions, active = x, 0, [], []
    for cell, name in enumerate(("body", "head")):
        action = target = (10 * data.chance[:, cell]).long()
        if settings.router == "dib":
            values = plain(weights[f"router{cell}"], h.detach())
            values = values.softmax(1) if settings.router_output == "softmax" else values
            action = torch.where(data.chance[:, 2 + cell] < epsilon, action, values.argmax(1))
            target = values.argmax(1) if settings.memnet_target == "greedy" else action
            decisions.append(values[range(size), action])
        h = plain(weights[name], h, action, final_relu=name == "body")
        memory_loss += F.cross_entropy(plain(weights[f"memnet{cell}"], x), target)
        active += [(weight, action.unique()) for weight in weights[name]]
    likelihood = h.log_softmax(1)[range(size), data.labels].sum()
    grads = torch.autograd.grad(likelihood, [weight for weight, _ in active], retain_graph=True)
    squares = [g[used].flatten() ** 2 for g, (_, used) in zip(grads, active, strict=True)]
    fisher = torch.cat(squares).mean()
    router_loss = sum(((-settings.reward_strength * fisher - v) ** 2).sum() for v in decisions)
    return -likelihood / size, memory_loss, router_loss, fisher


def named_networks(learner):
    networks = {"body": learner.body, "head": learner.heads[-1]}
    networks |= {f"router{cell}": router for cell, router in enumerate(learner.routers)}
    return networks | {f"memnet{cell}": net for cell, net in enumerate(learner.memnets[-1])}


@pytest.mark.parametrize("dense", [False, True])
def test_joint_fisher_averages_over_the_activated_modules(small, batch, dense, monkeypatch):
    learner, data = small(dense, ewc=True), batch(6)  # six samples leave modules idle
    learner.consolidate(data.x, data.labels)
    learner.body.layers[0].weight += 0.1  # EWC's pull must stay out of the reward
    weights = {name: leaves(network) for name, network in named_networks(learner).items()}
    seen, joint_fisher = [], dib.joint_fisher
    monkeypatch.setattr(dib, "joint_fisher", lambda *a: seen.append(joint_fisher(*a)) or seen[0])
    learner.step(data)
    assert_close(seen[0], plain_losses(weights, data, learner.settings, 0)[3], rtol=1e-5, atol=0)


@pytest.mark.parametrize("dense", [False, True])
def test_each_loss_moves_only_its_own_weights(small, batch, dense):
    learner, data = small(dense, reward_strength=3), batch()
    networks = named_networks(learner)
    weights = {name: leaves(network) for name, network in networks.items()}
    classification, memory, routing, _ = plain_losses(weights, data, learner.settings, 0)
    own = {"body": classification, "head": classification, "memnet": memory, "router": routing}

    learner.step(data)

    for name, network in networks.items():
        expected = torch.autograd.grad(own[name.rstrip("01")], weights[name], retain_graph=True)
        for layer, gradient in zip(network.layers, expected, strict=True):
            assert gradient.abs().max() > 0
            # After one step, Adam's first moment is a tenth of all the gradient that it was given.
            assert_close(10 * layer.mean, gradient, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"dense": True, "epsilon_start": 0.6},
        {"router": "rir"},
        {"router_output": "softmax", "epsilon_start": 0.4, "router_state": "kept"},
        {"multi_head": True, "epsilon_start": 0.6},
        {
            "epsilon_start": 1.0,
            "epsilon_clock": "run",
            "adam_state": "new",
            "memnet_target": "greedy",
            "router_state": "kept",
        },
    ],
    ids=str,
)
def test_three_tasks_of_training_match_autograd_and_torch_adam(small, batch, parameters):
    learner = small(ewc=True, ewc_strength=50, reward_strength=2, **parameters)
    settings, generator = learner.settings, torch.Generator().manual_seed(1)
    copies, optimizers, penalties, clock = {}, {}, [], 600
    learner.clock += clock  # where greedy and random actions are both common
    for task in range(3):
        networks = named_networks(learner)
        for network in networks.values():
            copies.setdefault(network, leaves(network))
            if network not in optimizers or settings.adam_state == "new":
                optimizers[network] = torch.optim.Adam(copies[network])
        weights = {name: copies[network] for name, network in networks.items()}
        for step in range(4):
            data = batch(seed=10 * task + step)
            loss = sum(plain_losses(weights, data, settings, clock)[:3])
            loss += sum(25 * (f * (w - optimum) ** 2).sum() for w, f, optimum in penalties)
            loss.backward()
            for network in networks.values():
                optimizers[network].step()
                optimizers[network].zero_grad()
            clock += 1
            learner.step(data)
        for network in networks.values():
            got = [layer.weight for layer in network.layers]
            assert_close(got, copies[network], atol=2e-5, rtol=0)
        shared = weights["body"] + ([] if settings.multi_head else weights["head"])
        fishers = plain_fisher(learner, data)
        penalties += [(w, f, w.detach().clone()) for w, f in zip(shared, fishers, strict=True)]
        learner.consolidate(data.x, data.labels)
        learner.begin_task(generator)
        clock *= settings.epsilon_clock == "run"
        if settings.router_state == "new":
            for router in learner.routers:
                del copies[router], optimizers[router]


def test_mlp_training_matches_autograd_and_torch_adam(small, batch):
    learner = small(model="mlp")
    weights = leaves(learner.body) + leaves(learner.heads[0])
    optimizer = torch.optim.Adam(weights)
    for seed in range(5):
        data = batch(seed=seed)
        optimizer.zero_grad()
        F.cross_entropy(plain(weights, data.x[:, :-1]), data.labels).backward()
        optimizer.step()
        learner.step(data)
    layers = learner.body.layers + learner.heads[0].layers
    assert_close([layer.weight for layer in layers], weights)
