import pytest


@pytest.fixture(autouse=True)
def validating_on_training_texts(monkeypatch):
    """These tests work a loss out by hand on texts that both splits hold."""
    monkeypatch.setattr("ctl_lightning.training.method.without_copies", lambda val, train: val)
