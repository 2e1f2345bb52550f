import signal

import pytest

pytest.register_assert_rewrite("models")


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="also run the slow tests (minutes)")


def pytest_configure(config):
    config.addinivalue_line("markers", "sweep: runs only with --sweep")
    # A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--sweep"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sweep")])
        items[:] = [item for item in items if not item.get_closest_marker("sweep")]


@pytest.fixture(scope="session", params=["stan", "pymc"])
def target(request):
    return request.param
