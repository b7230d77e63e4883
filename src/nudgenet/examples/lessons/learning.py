"""Lessons on how a mistake changes the weights."""

from nudgenet.examples.lessons.records import Figures, Lesson, Part, Working, plain
from nudgenet.network import Network, Step


def _first_step(input: float, weight: float, target: float) -> tuple[float, float, float]:
    [layer] = Network.from_weights([[[weight]]]).step([input], [target]).layers
    return input, layer.delta.item(), layer.nudge.item()


def _verdict(steps: list[Step]) -> str:
    first, second = steps[0].delta.item(), steps[1].delta.item()
    if first == 0:
        return "The prediction was right from the start, so there is nothing to nudge."
    if second == first:
        return "The error never moves: with this input and rate, the nudges change nothing."
    if abs(second) >= abs(first):
        return (
            "The error never shrinks! Each step jumps over the target, and lands at least as far "
            "off on the other side. Lower the rate, or the input, and it will settle."
        )
    if second * first < 0:
        return "Each step overshoots, but by less than the last, so the weight still settles."
    return "Nobody told it the right weight. As the miss shrinks so does the nudge, and it settles."


def descent(input: float = 0.8, weight: float = 0.5, target: float = 1, rate: float = 1) -> Lesson:
    """Gradient descent, and why the nudge multiplies by the input"""
    net = Network.from_weights([[[weight]]])
    steps = [net.step([input], [target], rate) for _ in range(6)]
    rows = [
        (count, step.prediction.item(), step.error, layer.nudge.item(), layer.new_weights.item())
        for count, step in enumerate(steps, 1)
        for layer in step.layers
    ]
    x, w, r, delta = map(plain, (input, weight, rate, steps[0].delta.item()))
    prediction, error, nudge, new_weight = map(plain, rows[0][1:])
    effects = {"zero: no nudge": 0, "negative: reversed": -0.8, "large: magnified": 90}
    parts: list[Part] = [
        f"The input is {x}, the weight is {w}, and the right answer is {plain(target)}. Here is "
        "the whole of learning, in five lines.",
        Working(
            [
                f"prediction = input x weight         = {x} x {w} = {prediction}",
                f"delta      = prediction - target    = {prediction} - {plain(target)} = {delta}",
                f"error      = delta²                 = {error}",
                f"nudge      = delta x input          = {delta} x {x} = {nudge}",
                f"new weight = weight - rate x nudge  = {w} - {r} x {nudge} = {new_weight}",
            ]
        ),
        "Then do it again.",
        Figures(["step", "prediction", "error", "nudge", "new weight"], rows),
        _verdict(steps),
        "The nudge is the slope, or gradient, of half the error. Stepping against it goes "
        "downhill: gradient descent. But why multiply by the input? Because a weight can only "
        "move the prediction through its input, so that is the measure of its blame.",
        Figures(
            ["effect", "input", "delta", "nudge"],
            [(effect, *_first_step(each, weight, target)) for effect, each in effects.items()],
        ),
        "A huge nudge can throw the weight further off than it began. That is why there is a "
        "learning rate, and why nudgenet scales your columns before it trains.",
    ]
    python = f"""
        from nudgenet import Network

        net = Network.from_weights([[[{weight}]]])
        for _ in range(6):
            step = net.step([{input}], [{target}], learning_rate={rate})
            print(*step.prediction, step.error, *step.layers[0].nudge[0], *net.weights[0][0])
    """
    return Lesson("Gradient descent", parts, python, {"input": 90})


def backpropagation(
    input: float = 1, weight: float = 0.5, target: float = 0.75, rate: float = 1
) -> Lesson:
    """Passing the blame back through the layers"""
    weights: list[list[list[float]]] = [[[1], [3]], [[0.5, 0.2]], [[weight]]]
    net = Network.from_weights(weights, "identity")
    step = net.step([input], [target], rate)
    sources, neurons = (["input"], "AB", "C"), ("AB", "C", "D")
    a, b, c, d = (plain(value) for layer in step.layers for value in layer.output)
    to_a, to_b, to_c, to_d = (plain(value) for layer in step.layers for value in layer.delta)
    rows = [
        (
            f"{source} to {neuron}",
            *(layer.inputs[column], layer.delta[row], layer.nudge[row, column]),
            *(layer.weights[row, column], layer.new_weights[row, column]),
        )
        for layer, own_sources, own_neurons in zip(step.layers, sources, neurons, strict=True)
        for row, neuron in enumerate(own_neurons)
        for column, source in enumerate(own_sources)
    ]
    after = net.predict([input]).item()
    is_nearer = abs(after - target) <= abs(step.delta.item())
    parts: list[Part] = [
        "The last neuron can compare its answer with the target. A hidden neuron has no target. "
        "How does it learn what it did wrong? Take four neurons, with no activation.",
        Working(
            [
                "        +--(1)--> A --(0.5)--+",
                f"input --+                    +--> C --({plain(weight)})--> D",
                "        +--(3)--> B --(0.2)--+",
            ]
        ),
        f"Going forward, the input is {plain(input)}, so A = {a} and B = {b}. Then C = {c}, and D "
        f"predicts {d}. The target was {plain(target)}. Now send the blame back along the same "
        "wires, multiplying by the same weights.",
        Working(
            [
                f"D's delta = prediction - target  = {d} - {plain(target)} = {to_d}",
                f"C's delta = D's delta x weight   = {to_d} x {plain(weight)} = {to_c}",
                f"A's delta = C's delta x weight   = {to_c} x 0.5 = {to_a}",
                f"B's delta = C's delta x weight   = {to_c} x 0.2 = {to_b}",
            ]
        ),
        "A neuron that had more say gets more blame. Now every neuron has a delta, and every "
        "weight can learn as if it were alone: its nudge is its input times its neuron's delta.",
        Figures(["wire", "input", "delta", "nudge", "weight", "new weight"], rows),
        f"At a rate of {plain(rate)}, the prediction moves from {d} to {plain(after)}. "
        + (
            "It is no further from the target, and more steps would carry on from there."
            if is_nearer
            else "That overshoots! Each of the five weights tried to mend the whole mistake by "
            "itself. A lower rate lets them share the work."
        ),
        "Larger networks add two rules. A neuron that feeds several others gets the sum of what "
        "they pass back. And a neuron with an activation multiplies its delta by that "
        "activation's slope, so a relu that kept quiet takes no blame.",
    ]
    python = f"""
        from nudgenet import Network

        net = Network.from_weights({weights}, "identity")
        step = net.step([{input}], [{target}], learning_rate={rate})
        for layer in step.layers:
            for wire in zip(layer.nudge.flat, layer.weights.flat, layer.new_weights.flat):
                print(*wire)
    """
    return Lesson("Backpropagation", parts, python, {"rate": 0.2})
