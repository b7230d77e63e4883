"""Synthetic text in other scripts, and text that the model does not know."""

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning

# What joins words; then a good word, a bad one and others. In Hindi, those two differ by a vowel.
LANGUAGES = {
    "Hindi": (" ", "दिल दाल फिल्म कहानी गाना बहुत थी और"),
    "Japanese": ("", "最高 退屈 映画 音楽 とても でした 物語 俳優"),
    "Thai": ("", "ดีมาก แย่ หนัง เพลง เรื่อง นี้ และ ยาว"),
}


def reviews(language, n_rows, seed):
    joint, words = LANGUAGES[language]
    good, bad, *others = words.split()
    rng = np.random.default_rng(seed)
    liked = rng.random(n_rows) < 0.5
    texts = [rng.permutation([*rng.choice(others, 7), good if own else bad]) for own in liked]
    return pl.DataFrame({"review": list(map(joint.join, texts)), "liked": liked})


@pytest.mark.parametrize("language", LANGUAGES)
def test_text_in_other_scripts_is_learned(language, tmp_path):
    model = nudgenet.train(reviews(language, 400, 0), target="liked", effort="fast")
    assert model.evaluate(reviews(language, 100, 1))["liked"]["accuracy"] > 0.95
    with pytest.warns(NudgeWarning, match="1 row with only new or very rare words in 'review'"):
        model.predict({"review": "unheard of"})
    with pytest.warns(NudgeWarning, match="'review' holds text that"):
        assert "combining marks" in nudgenet.export(model, tmp_path / "model.onnx")["review"]
