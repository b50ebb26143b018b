"""Opening the page."""

import os
import sys
import webbrowser
from urllib.parse import urlencode


def open_signed_in(url: str, token: str, place: str, browser: bool) -> None:
    link = f"{url}/#{urlencode({'token': token, 'to': place})}"
    print(f"Open {link}", flush=True)
    # Without a screen, a text browser would take over the terminal.
    if browser and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        webbrowser.open(link)
