import numpy as np
import pytest
import python_speech_features

from lookwho.core.sight.lips.mfcc import mfcc


@pytest.mark.parametrize("level", [0, 1, 3000])
def test_it_equals_the_library(level):
    samples = level * np.random.default_rng(0).standard_normal(3440)
    np.testing.assert_allclose(mfcc(samples), python_speech_features.mfcc(samples, 16_000), atol=1e-6)
