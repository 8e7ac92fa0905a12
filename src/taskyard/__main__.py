"""The entry point of `kanban` and of `python -m taskyard`."""

import gc


def main() -> None:
    # Modules are never garbage. Keeping the collector off them, now and at exit, saves a tenth of a command's time.
    gc.disable()
    from taskyard import cli

    gc.freeze()
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
