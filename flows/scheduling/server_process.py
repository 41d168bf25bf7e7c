"""The process in which our own Prefect server runs. Its arguments are `PORT brief|full`."""

import sys

from judgehouse.flows.workers import listen_to_parent


def main() -> None:
    # So not even `kill -9` leaves a server behind.
    listen_to_parent()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=sys.argv[2] == "brief", final=True)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    main()
