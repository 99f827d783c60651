import pytest
from sklearn.datasets import load_sample_image


@pytest.fixture(scope="session")
def photo():
    """No weights were trained on it. Its sides are not whole blocks."""
    return load_sample_image("china.jpg")[90:281, 130:333]
