"""Lessons on how a network makes a prediction."""

from nudgenet.examples.lessons.records import Figures, Lesson, Part, Working, plain
from nudgenet.network import Network


def one_weight(input: float = 90, weight: float = 0.01) -> Lesson:
    """The smallest network there is"""
    prediction = Network.from_weights([[[weight]]]).predict([input]).item()
    turned = [
        (input, each, Network.from_weights([[[each]]]).predict([input]).item())
        for each in (weight * factor for factor in (0, 0.5, 1, 2, -1))
    ]
    parts: list[Part] = [
        f"The critics give a film {plain(input)}. Will you like it? The smallest network that can "
        "answer has one weight. It multiplies, and that is all it does.",
        Working(
            [
                "input x weight = prediction",
                f"{plain(input)} x {plain(weight)} = {plain(prediction)}",
            ]
        ),
        "Read the prediction as 1 for yes and 0 for no. The weight is a volume knob: it sets how "
        "loudly the input is heard. Turn it, and the same film gets another answer.",
        Figures(["input", "weight", "prediction"], turned),
        "At zero the critics are ignored. Below zero, their praise counts against the film.",
        "The input belongs to the film, and you cannot change it. The weight belongs to the "
        "network, and is all that it knows. To learn is to find a better weight.",
    ]
    python = f"""
        from nudgenet import Network

        net = Network.from_weights([[[{weight}]]])  # One layer, one neuron, one weight.
        print(*net.predict([{input}]))
    """
    return Lesson("One weight", parts, python, {"input": 35})


def many_weights(input: float = 90, weight: float = 0.005) -> Lesson:
    """Many inputs, many outputs, and a weight for each pair"""
    film, questions = [input, 48, 1], ["recommended", "box office", "Oscar odds"]
    weights: list[list[float]] = [
        [weight, 0.0025, 0.2],
        [600_000, 500_000, 10_000_000],
        [0.008, -0.005, 0.01],
    ]
    answers = Network.from_weights([weights]).predict(film).tolist()
    terms = " + ".join(f"{plain(x)} x {plain(w)}" for x, w in zip(film, weights[0], strict=True))
    neurons = list(zip(questions, weights, answers, strict=True))
    parts: list[Part] = [
        f"You know more about this film than one number. The critics give it {plain(input)}, the "
        "audience gives it 48, and you like its director, which we write as 1.",
        "A neuron gives each input a weight of its own, and adds up the results. Should it "
        "recommend the film?",
        Working([f"{terms} = {plain(answers[0])}"]),
        "To ask more questions, add more neurons. All of them see the same three inputs, and each "
        "weighs them in its own way. Side by side, they make a layer.",
        Figures(
            ["neuron", "critics", "audience", "director", "prediction"],
            [(question, *own, answer) for question, own, answer in neurons],
        ),
        "Each row of weights is an opinion. The Oscar neuron holds a film's popularity against it. "
        "The box office neuron has huge weights only because it answers in dollars: a weight's "
        "size means little until you know the units on both sides of it.",
    ]
    python = f"""
        from nudgenet import Network

        recommended = {weights[0]}
        box_office = {weights[1]}
        oscar_odds = {weights[2]}
        net = Network.from_weights([[recommended, box_office, oscar_odds]])
        print(*net.predict({film}), sep="\\n")
    """
    return Lesson("Many inputs and outputs", parts, python, {"input": 40})


def activations(input: float = 90, weight: float = 0.05) -> Lesson:
    """Why hidden layers need an activation"""
    deep = Network.from_weights([[[weight]], [[0.25]], [[120]]], "identity")
    together = deep.predict([1]).item()
    shallow = Network.from_weights([[[together]]])

    weights: list[list[list[float]]] = [[[-1], [1]], [[0.025, 0.025]]]
    biases = [[40, -60], [0]]
    straight, bent = (
        Network.from_weights(weights, name, biases=biases) for name in ("identity", "relu")
    )
    tastes = [
        (score, *(round(net.predict([score]).item(), 9) for net in (straight, bent)))
        for score in range(0, 101, 10)
    ]
    parts: list[Part] = [
        "Feed one layer's outputs to another, and you have a deep network. Is it any cleverer?",
        Working(
            [
                f"three layers:  {plain(input)} x {plain(weight)} x 0.25 x 120"
                f" = {plain(deep.predict([input]).item())}",
                f"one weight:    {plain(input)} x {plain(together)}"
                f" = {plain(shallow.predict([input]).item())}",
            ]
        ),
        "Not at all. However many such layers you stack, they draw one straight line. And some "
        "tastes are not straight. Say that you love masterpieces and glorious flops, and nothing "
        "in between. Give each of those a hidden neuron, with a bias to say where it starts.",
        Working(
            [
                "flop        = relu(40 - score)",
                "masterpiece = relu(score - 60)",
                "prediction  = 0.025 x flop + 0.025 x masterpiece",
            ]
        ),
        "relu is an activation. It turns negative numbers into zero, and leaves the rest alone.",
        Figures(["score", "without relu", "with relu"], tastes, bars="with relu"),
        "Without it, the two neurons cancel out. With it, each can keep quiet about films that are "
        "none of its business, and the line bends. Enough bends can follow any curve.",
        "So a neuron is weights, sum, bias, activation, in that order. relu gives 0 to infinity. "
        "Its smooth cousins are sigmoid, from 0 to 1, and tanh, from -1 to 1.",
    ]
    python = f"""
        from nudgenet import Network

        weights, biases = {weights}, {biases}
        straight = Network.from_weights(weights, "identity", biases=biases)
        bent = Network.from_weights(weights, "relu", biases=biases)
        for score in range(0, 101, 10):
            print(score, *straight.predict([score]), *bent.predict([score]))
    """
    return Lesson("Why hidden layers need an activation", parts, python, {"weight": 2})
