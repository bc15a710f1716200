"""Losses over labels that are 1, 0, or -1 for unknown."""

import torch
from torch import Tensor
from torch.nn import functional as fn


def pair_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy, summed over each row's known labels; the mean of rows."""
    loss = fn.binary_cross_entropy_with_logits(
        logits.float(), (labels == 1).float(), reduction="none"
    )
    return (loss * (labels >= 0)).sum() / len(labels)


def ranking_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Softmax loss of each positive against its row's negatives; the mean of rows that have any.

    A row's positives do not compete with each other, and weigh 1 together.
    """
    logits, positive = logits.float(), labels == 1
    negatives = torch.logsumexp(logits.masked_fill(labels != 0, -1e4), dim=1, keepdim=True)
    count = positive.sum(dim=1)
    loss = (fn.softplus(negatives - logits) * positive).sum(dim=1) / count.clamp(min=1)
    return loss.sum() / (count > 0).sum().clamp(min=1)


def rivalry_loss(logits: Tensor, labels: Tensor, group: Tensor) -> Tensor:
    """Softmax loss of each positive against the negatives for its target in the rows of its group.

    It teaches which one of a table's columns is the person, the start or the code.
    """
    logits, positive = logits.float(), labels == 1
    odds = logits.clamp(max=30).exp() * (labels == 0)
    rivals = torch.zeros_like(odds).index_add(0, group, odds)[group]
    loss = fn.softplus((rivals + 1e-12).log() - logits) * positive
    return loss.sum() / positive.sum().clamp(min=1)
