import torch

from jiboo_exporter.centring import centre
from jiboo_trainer.whisper.building import open_transcriber


@torch.no_grad()
def test_centring_takes_the_outlier_from_the_last_state_and_leaves_the_logits(tiny_whisper):
    torch.manual_seed(0)
    model, tokens = open_transcriber(tiny_whisper).eval(), torch.randint(200, (2, 5))
    model.whisper.model.decoder.layer_norm.bias[3] = -140
    memory = model.remember(model.encode(torch.randn(2, 40, 80)))
    before = model.step(tokens, memory)
    after = centre(model).step(tokens, memory)
    torch.testing.assert_close(after.logits, before.logits, atol=1e-4, rtol=1e-4)
    assert after.hidden[-1].abs().max() < 10 < before.hidden[-1].abs().max()
