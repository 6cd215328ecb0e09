"""The two logistic models behind an estimate. Each has a normal prior, and is fitted to its mode."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def with_constant(columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns)), columns])


def label_model(
    evidence: np.ndarray, design: np.ndarray, centre: np.ndarray, spreads: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The weights of P(label | design) that make the texts likeliest (Saerens et al. 2002, with covariates).

    `evidence` is log P(text | label), up to a constant for each text. `spreads` has one for each row of `centre`.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        prior = log_softmax(design @ weights)
        posterior = log_softmax(joint := prior + evidence)
        likelihood = joint.max(axis=1) - posterior.max(axis=1)
        return -counts @ likelihood, design.T @ (counts[:, None] * (np.exp(prior) - np.exp(posterior)))

    return _mode(loss, centre, spreads[:, None])


def recalibration(
    logits: np.ndarray,
    offsets: np.ndarray,
    design: np.ndarray,
    targets: np.ndarray,
    centre: np.ndarray,
    spreads: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The scale and the weights under which `scale * logits + design @ weights + offsets` fits the labels."""
    has = np.eye(logits.shape[1])[targets]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(values[0].clip(-20, 20)) * logits
        answers = log_softmax(scaled + design @ values[1:].reshape(centre.shape) + offsets)
        errors = counts[:, None] * (np.exp(answers) - has)
        return -counts @ (answers * has).sum(axis=1), np.append((errors * scaled).sum(), design.T @ errors)

    values = _mode(loss, np.append(0.0, centre), np.append(1.0, spreads.repeat(centre.shape[1])))
    return float(np.exp(values[0])), values[1:].reshape(centre.shape)


def _mode(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], centre: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    def penalised(flat: np.ndarray) -> tuple[float, np.ndarray]:
        away = flat.reshape(centre.shape)
        value, gradient = loss(centre + away)
        return value + ((away / spreads) ** 2).sum() / 2, (gradient + away / spreads**2).ravel()

    found = minimize(penalised, np.zeros(centre.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    return centre + found.x.reshape(centre.shape)
