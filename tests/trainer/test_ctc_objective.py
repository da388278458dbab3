import torch
from torch.nn import functional

from jiboo.hokkien import TONES, UNITS
from jiboo_trainer.ctc_model import Outputs
from jiboo_trainer.ctc_objective import ctc_loss


def test_the_loss_and_its_gradient_are_those_of_ctc_over_every_unit_and_tone():
    torch.manual_seed(0)
    raw = torch.randn(2, 12, UNITS + TONES, requires_grad=True)
    units, tones = raw[..., :UNITS].log_softmax(2), raw[..., UNITS:].log_softmax(2)
    labels, toned = torch.tensor([[3, 40, 3, 40], [5, 61, 0, 0]]), torch.tensor([[2, 2, 2, 7], [1, 5, 0, 0]])
    lengths = torch.tensor([4, 2])
    ours = ctc_loss(
        Outputs(units, tones, None, None), labels, functional.one_hot(toned, TONES).float(), lengths
    )

    joint = torch.cat([units[..., :1], (units[..., 1:, None] + tones[:, :, None]).flatten(2)], dim=2)
    targets = 1 + (labels - 1).clamp(min=0) * TONES + toned
    plain = functional.ctc_loss(
        joint.transpose(0, 1), targets, torch.tensor([12, 12]), lengths, reduction="none"
    )

    assert torch.allclose(ours, plain, atol=1e-3)
    gradients = [torch.autograd.grad(loss.sum(), raw, retain_graph=True)[0] for loss in (ours, plain)]
    assert torch.allclose(*gradients, atol=1e-4)
