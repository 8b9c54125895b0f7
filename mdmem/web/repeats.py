"""Taking a double click as one."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from starlette.responses import RedirectResponse, Response

DOUBLE_CLICK_SECONDS = 2.0


class Repeats:
    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._form: object = None
        self._outcome: Future[tuple[float, Response | None]] = Future()

    def once(self, form: object, act: Callable[[], Response]) -> Response:
        """Act on a form, unless it is the very one that is being acted on, or just was."""
        with self._mutex:
            earlier = self._outcome if form == self._form else None
            outcome: Future[tuple[float, Response | None]] = Future()
            self._form, self._outcome = form, outcome
        response = None
        ended = time.monotonic()
        try:
            if earlier:
                ended, response = earlier.result()
            is_fresh = time.monotonic() - ended < DOUBLE_CLICK_SECONDS
            if isinstance(response, RedirectResponse) and is_fresh:
                return RedirectResponse(response.headers["location"], response.status_code)
            response = None
            response = act()
            ended = time.monotonic()
            return response
        finally:
            outcome.set_result((ended, response))
