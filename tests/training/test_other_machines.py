"""The rules of devices and launchers that a CPU does not enforce."""

from contextlib import nullcontext
from datetime import timedelta

import numpy as np
import pytest
import torch
import transformers
from lightning.pytorch.strategies import DDPStrategy
from support import BUILT_IN, SMALL_ARGUMENTS, TEXTS, fit_up_to_first_step, small_fit
from torch.distributed.utils import _to_kwargs
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ctl_lightning import Classifier
from ctl_lightning.core.registry import METHODS
from ctl_lightning.datamodules import GrammarShift
from ctl_lightning.encoders.encoder import evaluating
from ctl_lightning.encoders.pretrained import load_encoder
from ctl_lightning.runs.checkpoint_io import AtomicCheckpointIO
from ctl_lightning.runs.load import load_model
from ctl_lightning.runs.trainer import make_trainer


class NoFloat64OnTheDevice(TorchFunctionMode):
    """As on Apple's GPUs. A tensor is on the device if a weight or a move led to it, until `.cpu()`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function is torch.Tensor.cpu:
            return result.clone()
        given = tree_leaves((args, kwargs))
        is_move = function is torch.Tensor.to and any(isinstance(value, torch.device) for value in given)
        if is_move and not isinstance(result, torch.nn.Parameter) and not hasattr(result, "is_on_device"):
            result = result.clone()
        if is_move or any(isinstance(v, torch.nn.Parameter) or hasattr(v, "is_on_device") for v in given):
            for tensor in tree_leaves(result):
                if isinstance(tensor, torch.Tensor):
                    assert tensor.dtype != torch.float64, f"{function.__name__} puts float64 on the device"
                    tensor.is_on_device = True
        return result


class MetaAsAGpu(TorchFunctionMode):
    """Meta tensors have no values, so a copy to the CPU gives zeros. Any other mixing of devices fails."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.cpu and args[0].is_meta:
            return torch.zeros_like(args[0], device="cpu")
        return function(*args, **(kwargs or {}))


def at_first_step(method, backbone):
    model = METHODS.find(method)(backbone=backbone, **SMALL_ARGUMENTS.get(method, {}))
    return fit_up_to_first_step(model, GrammarShift(train_per_class=50, test_per_class=10))


def test_the_stand_in_for_apples_gpu_refuses_float64():
    with NoFloat64OnTheDevice():
        moved = torch.ones(2).to(torch.device("cpu"))
        assert moved.cpu().double().sum() == 2
        for breach in (lambda: (moved + 1).double(), lambda: torch.ones(2).double().to(moved.device)):
            with pytest.raises(AssertionError, match="float64"):
                breach()


@pytest.mark.parametrize("method", BUILT_IN)
@pytest.mark.slow
def test_no_method_puts_float64_on_the_device(command, backbone, method, tmp_path):
    with NoFloat64OnTheDevice():
        command(*small_fit(method, backbone), "--data.batch_size", 80, "--output", tmp_path)
        assert load_model(tmp_path).predict_proba(TEXTS).sum() == pytest.approx(len(TEXTS))


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_steps_scores_and_predicts_on_another_device(backbone, method, monkeypatch):
    model, meta = at_first_step(method, backbone), torch.device("meta")
    model.to(meta)
    model.class_weights = model.class_weights.to(meta)
    model.training_state = {name: tensor.to(meta) for name, tensor in model.training_state.items()}
    batch = model.train_set.batch(np.arange(9)).to(meta)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which knows no meta device
    with MetaAsAGpu():
        model.training_step(batch, 0).backward()
        assert model.head.weight.grad.is_meta
        assert all(weight.is_meta for weight in model.prediction_weights().values())
        assert model.validation_step(batch, 0).shape == model.test_step(batch, 0).shape == (9, 2)
        assert len(model.map_split(lambda batch: model(batch.inputs), model.val_set)) == len(model.val_set)
        assert model.predict_proba(TEXTS).shape == (len(TEXTS), 2)


def test_a_batch_keeps_its_lengths_through_ddps_own_mover(backbone):
    batch = at_first_step("SFT", backbone).train_set.batch(np.arange(9)).to(torch.device("cpu"))
    ((moved,),), _ = _to_kwargs((batch,), {}, torch.device("cpu"), False)
    assert moved.inputs is not batch.inputs
    assert moved.inputs.lengths == batch.inputs["attention_mask"].sum(1).tolist()


def test_a_users_own_ddp_strategy_gets_what_ours_has():
    strategy = DDPStrategy(timeout=timedelta(seconds=77))
    made = make_trainer({"strategy": strategy, "accelerator": "cpu", "devices": 2}).strategy
    assert made._timeout.seconds == 77
    assert made._ddp_kwargs == {"find_unused_parameters": True, "broadcast_buffers": False}
    assert isinstance(made.checkpoint_io, AtomicCheckpointIO)


def test_loading_runs_no_code_from_the_hub(backbone, monkeypatch):
    load, asked = transformers.AutoModel.from_pretrained, {}

    def spy(*args, **kwargs):
        asked.update(kwargs)
        return load(*args, **kwargs)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", spy)
    load_encoder(backbone)
    assert (asked["use_kernels"], asked["trust_remote_code"]) == (False, False)


def test_a_module_that_swaps_kernels_in_train_is_switched_back():
    class Kernelised(torch.nn.Sequential):
        def train(self, mode=True):
            self.kernel = "training" if mode else "inference"
            return super().train(mode)

    inner = Kernelised(torch.nn.Dropout(), torch.nn.Dropout())
    outer = torch.nn.Sequential(inner).train()
    inner[1].eval()
    with evaluating(outer):
        assert inner.kernel == "inference"
    assert (inner.kernel, inner[0].training, inner[1].training) == ("training", True, False)


def test_a_classifier_told_to_use_the_cpu_stays_there(backbone, tmp_path, monkeypatch):
    classifier = Classifier("SFT", backbone=backbone, max_epochs=1, trainer_args={"accelerator": "cpu"})
    monkeypatch.setattr("ctl_lightning.runs.load.torch", _WithAGpu())
    classifier.fit([f"{word} " * n for n in range(1, 11) for word in ("dry", "great")], [0, 1] * 10).save(
        tmp_path
    )
    assert classifier.model_.device.type == Classifier.load(tmp_path).model_.device.type == "cpu"


class _WithAGpu:
    """torch, as one module would see it on a machine with a GPU."""

    cuda = type("Cuda", (), {"is_available": staticmethod(lambda: True)})

    def __getattr__(self, name):
        return getattr(torch, name)


def test_a_device_that_is_not_there_is_named(refusal, trained, reviews, tmp_path):
    run = ["--ckpt_path", trained("SFT"), "--device", "cuda:7"]
    assert "'cuda:7'" in refusal("predict", *run, "--input", reviews["yelp"], "--output", tmp_path / "o.csv")
    assert "'cuda:7'" in refusal("audit", reviews["yelp"], *run, "--output", tmp_path / "audit")
