"""The ranking loss: softmax cross-entropy over a sample of the catalogue (Bengio and Senecal 2008).

It has a row of logits and several right answers, where those of `LOSSES` have a head and one.
"""

import math

from nudgenet.engine.cpu.compiling import helper
from nudgenet.engine.cpu.vectors import Row, broadcast, exp, lanes, load, store, total


@helper
def sampled_softmax(
    logits: Row, multiplicities: Row, n_logits: int, first: int, targets: Row, n_targets: int
) -> float:
    """Returns the loss, and leaves its gradient in place of the logits.

    The right answers' logits begin at `first`, and `targets` says how much each counts. Logit i
    stands for `multiplicities[i]` items in the softmax's sum, which is then the whole catalogue's.
    """
    largest, weight, loss = logits[first], 0.0, 0.0
    for column in range(first, first + n_targets):  # `exp` bounds any rival that is far ahead.
        largest = logits[column] if logits[column] > largest else largest
    for index in range(n_targets):
        weight += targets[index]
        loss += targets[index] * (largest - logits[first + index])
    sums = broadcast(0, logits)
    for columns in range(0, n_logits, lanes(logits)):
        odds = exp(load(logits, columns) - largest) * load(multiplicities, columns)
        store(logits, columns, odds)
        sums = sums + odds
    whole = total(sums)
    for columns in range(0, n_logits, lanes(logits)):
        store(logits, columns, load(logits, columns) * (1 / whole))
    for index in range(n_targets):
        logits[first + index] -= targets[index] / weight
    return loss / weight + math.log(whole)
