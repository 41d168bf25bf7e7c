"""The process in which our own Prefect server runs: `server_process.py PORT brief|full`."""

import os
import sys
import threading


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=sys.argv[2] == "brief", final=True)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error", timeout_graceful_shutdown=2)


def _end_with_parent() -> None:
    """Our input closes however the parent ends, so not even `kill -9` leaves a server behind."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
