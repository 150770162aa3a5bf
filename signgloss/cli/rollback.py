"""signgloss rollback"""

from signgloss.cli.options import NameOption, StoreOption


def rollback(store_folder: StoreOption, name: NameOption = "default") -> None:
    """Make the version before the current one current again."""
    from signgloss.service.store import Store

    left, current = Store(store_folder).roll_back(name)
    print(f"{name} is now {current}, in place of {left}")
