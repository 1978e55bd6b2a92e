import os


def pytest_configure(config):
    """Processes that tests start also fail where a block would be stored for failing its check."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))
