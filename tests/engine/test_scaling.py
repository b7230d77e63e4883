import numpy as np

from nudgenet.engine import Scale, Scaler, soft_clip


def test_the_soft_clip_is_the_same_compiled_and_on_arrays():
    values = np.array([0, 4, -4, 1e300, -1e300])
    np.testing.assert_allclose(soft_clip(values), [0, 2.4, -2.4, 3, -3])
    numbers, _ = Scaler([Scale(0, 1)]).apply(values[None])
    assert np.array_equal(numbers[:, 0], soft_clip(values).astype(np.float32))
    assert np.isnan(soft_clip(np.array([np.nan]))).all()


def test_a_row_alone_is_encoded_exactly_as_among_others():
    rng = np.random.default_rng(0)
    scales = [
        Scale(0.1, 2.0, tuple(np.sort(rng.normal(size=n))), n % 3 == 0, (-2.0, 2.0) * (n % 2))
        for n in rng.integers(258, size=600).tolist()
    ]
    series = rng.normal(0, 1.5, (len(scales), 20))
    series[rng.random(series.shape) < 0.1] = np.nan
    series[:, 0] = [
        scale.knots[len(scale.knots) // 3] if scale.knots else np.inf for scale in scales
    ]
    scaler = Scaler(scales)
    alone = [scaler.apply(series[:, [row]].copy()) for row in range(20)]
    for together, own in zip(scaler.apply(series), zip(*alone, strict=True), strict=True):
        assert np.array_equal(together, np.vstack(own))
