import pytest

from jiboo.editing import Session


@pytest.fixture
def json(write_result, tmp_path):
    return write_result(tmp_path)


@pytest.fixture(scope="session")
def open_session(assistant):
    def open_(*arguments, **options):
        session = Session.open(*arguments, **options)
        session.assistant = assistant
        return session

    return open_


@pytest.fixture
def session(open_session, json):
    return open_session(json)
