"""A smaller training of `stack`, for tests that do not measure its accuracy."""

from tplink.learned.uses import USUAL_TRAINING


def train_less(monkeypatch, trees=None, **settings):
    monkeypatch.setattr("tplink.learned.uses.USUAL_TRAINING", USUAL_TRAINING._replace(**settings))
    if trees:
        monkeypatch.setattr("tplink.learned.stack.TREES", trees)
