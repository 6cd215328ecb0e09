import pytest


@pytest.fixture(autouse=True, scope="module")
def validating_on_training_texts():
    """These tests work a loss out by hand on texts that both splits hold."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ctl_lightning.training.method.without_copies", lambda val, train: val)
        yield
