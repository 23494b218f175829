import pytest
import yaml


@pytest.fixture
def suite(tmp_path):
    """Writes a suite for one of the worlds, and gives its path."""

    def suite(world, *cases, **settings):
        where = {"sandbox": f"tests.acceptance.worlds:{world}"} if world else {}
        path = tmp_path / "suite.yaml"
        path.write_text(yaml.safe_dump({**where, "repeats": 1, **settings, "cases": list(cases)}), "utf-8")
        return path

    return suite
