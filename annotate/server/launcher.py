"""Runs Label Studio, in its own environment, with five changes that it has no setting for.

- Its pages ask the server for "tips", which it fetches from GitHub. That view answers 404 instead.
- SQLite takes its write lock at once and waits for it, so that a push and a review can overlap.
- Its log of requests leaves out queries, since an invitation's holds the token that lets one in.
- It keeps to its port. One line on standard output says `ready`, or why it could not start.
- The server ends when its standard input closes, so it never outlives the program that started it.

This file is run as a script, and can import nothing from Equipoise.
"""

import logging
import os
import re
import sys
import threading
from typing import Any, TextIO


def _end_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)


def _drop_query(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"\?\S*", "", record.getMessage()), ()
    return True


def _serve(report: TextIO) -> None:
    import django
    from django.conf import settings
    from django.core.servers.basehttp import WSGIServer
    from django.http import HttpResponseNotFound
    from label_studio import server

    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.DATABASES["default"]["OPTIONS"].update(timeout=60, transaction_mode="IMMEDIATE")
    django.setup()
    logging.getLogger("django.server").addFilter(_drop_query)

    from core import views

    open_port = WSGIServer.__init__

    def listen(*args: Any, **kwargs: Any) -> None:
        try:
            open_port(*args, **kwargs)
        except OSError as error:  # Django would log it, and end the process on the spot.
            print(error.strerror, file=report, flush=True)
            raise
        print("ready", file=report, flush=True)

    WSGIServer.__init__ = listen
    views.heidi_tips = lambda request: HttpResponseNotFound()
    server._get_free_port = lambda port, debug: port
    server.main()


def main() -> None:
    """Hand the command line to Label Studio. All that it prints goes to the log."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    report = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        _serve(report)
    except Exception as error:  # On a full disk, the log cannot say it.
        print(error, file=report, flush=True)
        raise


if __name__ == "__main__":
    main()
