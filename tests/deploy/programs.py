import pytest

from deploy.rehearsal.compose import compose_command

needs_compose = pytest.mark.skipif(
    compose_command() is None, reason="needs `docker compose` or `docker-compose`, though no Docker engine"
)
