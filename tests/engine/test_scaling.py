import numpy as np

from nudgenet.engine import Scale, Scaler, soft_clip


def test_the_soft_clip_is_the_same_compiled_and_on_arrays():
    values = np.array([0, 4, -4, 1e300, -1e300])
    np.testing.assert_allclose(soft_clip(values), [0, 2.4, -2.4, 3, -3])
    numbers, _ = Scaler([Scale(0, 1)]).apply(values[None])
    assert np.array_equal(numbers[:, 0], soft_clip(values).astype(np.float32))
    assert np.isnan(soft_clip(np.array([np.nan]))).all()
