import numpy as np
import torch
import torch.nn.functional as F
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from synthetic import blobs

from handful.models.junk import JunkGate
from handful.models.self_training import discriminant, even_out


def test_the_discriminant_is_scikit_learns_shrunk_half_way():
    points, labels = map(torch.tensor, blobs(300, spread=4))
    found = discriminant(points, F.one_hot(labels).float()).logits(points)

    class Shrunk:
        def fit(self, x):
            covariance = np.cov(x.T, bias=True)
            self.covariance_ = covariance + covariance.diagonal().mean() * np.eye(32)

    reference = LinearDiscriminantAnalysis("lsqr", covariance_estimator=Shrunk())
    expected = reference.fit(points.numpy(), labels.numpy()).predict_proba(points.numpy())
    np.testing.assert_allclose(found.softmax(dim=1), expected, atol=1e-4)


def test_evening_out_mends_a_lean_but_leaves_clearly_unequal_shares():
    generator, weights = torch.Generator().manual_seed(0), torch.ones(1000)
    leaning = 0.3 * torch.randn(1000, 2, generator=generator) + torch.tensor([0.2, 0])
    assert leaning.argmax(dim=1).float().mean() < 0.35
    assert (leaning + even_out(leaning, weights)).argmax(dim=1).float().mean() > 0.4

    skewed = leaning + torch.tensor([0.5, 0])
    assert even_out(skewed, weights).abs().max() < 1e-3

    rare = (torch.arange(1000) < 20).long()
    clear = 4 * F.one_hot(rare) + 0.2 * torch.randn(1000, 2, generator=generator)
    assert torch.equal((clear + even_out(clear, weights)).argmax(dim=1), rare)


def test_the_junk_gate_is_kernel_ridge_regression():
    points, labels = map(torch.tensor, blobs(90))
    points, is_junk = F.normalize(points), labels[:30] == 0
    gate = JunkGate(points[:30], is_junk, torch.Generator())
    reference = KernelRidge(0.1, kernel="rbf", gamma=1).fit(points[:30], np.where(is_junk, -1, 1))
    np.testing.assert_allclose(gate.logits(points), 4 * reference.predict(points), atol=1e-3)
