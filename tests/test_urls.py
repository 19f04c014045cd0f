import pytest

from farout.urls import Url, without_secrets


@pytest.mark.parametrize(
    ("given", "password", "public"),
    [
        ("postgresql://me:a%40b@host:1/shop", "a@b", "postgresql://me@host:1/shop"),
        ("postgresql://me:a@b/c?d#@host/shop", "a@b/c?d#", "postgresql://me@host/shop"),
        ("postgresql://me:a?b=c@host/shop", "a?b=c", "postgresql://me@host/shop"),
        ("mysql://me:two words@host/shop?x=a@b", "two words", "mysql://me@host/shop?x=a@b"),
        ("postgresql://host:1/shop?user=a@b&password=c", "", "postgresql://host:1/shop?user=a@b"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Da", "", "mssql+pyodbc:///"),
        ("sqlite:////data/a:b@c.db", "", "sqlite:////data/a:b@c.db"),
    ],
)
def test_a_url_is_shown_without_its_secrets(given, password, public):
    url = Url.of(given)
    assert (url.password, str(url.public())) == (password, public)
    assert without_secrets(f'No file "{given}".') == f'No file "{public}".'


def test_a_url_that_was_taken_for_a_path_loses_its_password_too():
    assert without_secrets("no folder mysql:/me:pw@host.") == "no folder mysql://me@host."
