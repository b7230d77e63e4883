"""The best few of many scores. Among equal scores, the lowest index is best."""

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.vectors import Row, broadcast, lanes, load, total, where_positive

RUN = 64  # Scores are passed over this many at a time, so their rows are padded to it.
EXCLUDED = -1e30


@inlined
def _is_worse(score: float, index: int, other_score: float, other_index: int) -> bool:
    return (score < other_score) | ((score == other_score) & (index > other_index))


@helper
def replace_worst(score: float, index: int, size: int, scores_out: Row, indices_out: Row) -> None:
    """The outputs are a heap, with the worst first. Take that one out, and put this one in."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            left = scores_out[child], indices_out[child]
            child += _is_worse(scores_out[child + 1], indices_out[child + 1], *left)
        if _is_worse(score, index, scores_out[child], indices_out[child]):
            break
        scores_out[place], indices_out[place] = scores_out[child], indices_out[child]
        place = child
    scores_out[place], indices_out[place] = score, index


@helper
def select_best(
    scores: Row, n_scores: int, floor: float, size: int, scores_out: Row, indices_out: Row
) -> None:
    """The best `size` scores above `floor`, best first. Places left over get the index -1."""
    for place in range(size):
        scores_out[place], indices_out[place] = floor, -1
    for start in range(0, n_scores, RUN):
        worst, are_better = scores_out[0], broadcast(0, scores)
        for index in range(start, start + RUN, lanes(scores)):
            are_better = are_better + where_positive(load(scores, index) - worst, 1)
        if total(are_better):
            for index in range(start, min(start + RUN, n_scores)):
                if scores[index] > scores_out[0]:
                    replace_worst(scores[index], index, size, scores_out, indices_out)
    for last in range(size - 1, 0, -1):
        score, index = scores_out[last], indices_out[last]
        scores_out[last], indices_out[last] = scores_out[0], indices_out[0]
        replace_worst(score, index, last, scores_out, indices_out)
