"""A browser gives its cookie to every port of localhost, and so to other servers there."""

import pytest
from starlette.testclient import TestClient

from mdmem.web.server import make_app


@pytest.mark.parametrize(
    ("address", "host", "status"),
    [
        ("172.18.0.1", "localhost", 200),
        ("172.18.0.7", "localhost", 401),
        ("172.18.0.7", "mdmem", 401),
    ],
)
def test_a_cookie_from_localhost_holds_only_for_the_browsers_address(solo, address, host, status):
    with solo.active():
        app = make_app(solo.vault.runner.location, "token", "mdmem")
        browser = TestClient(app, "http://localhost", client=("172.18.0.1", 1))
        cookie = browser.get("/?token=token", follow_redirects=False).headers["Set-Cookie"]
        with TestClient(app, f"http://{host}", client=(address, 1)) as other:
            assert other.get("/", headers={"Cookie": cookie.split(";")[0]}).status_code == status
