import pytest

pytest.register_assert_rewrite("models")


@pytest.fixture(scope="session", params=["stan", "pymc"])
def target(request):
    return request.param
