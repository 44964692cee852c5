"""Showing that the daemon has had its chance to take a checkpoint, without sleeping.

Another save, the witness, is changed. The daemon takes checkpoints in the order that they are due,
so once the witness has one, the quiet time has passed and whatever was due before it is done.
"""

from players import home
from support import checkpoints, tractfs, wait_until
from trees import write_tree


def await_quiet_times(save, count, tracked=False):
    """Waits for that many checkpoints in a row of a witness beside the save.

    Tracked saves are looked after by another thread, so theirs is tracked too.
    """
    witness = save.parent / "witness"
    directory = home() / "witness" if tracked else witness
    if not witness.exists():
        write_tree(directory, {"first": "made"})
        if tracked:
            tractfs("track", directory, "--as", witness.name)

    def is_kept(name):
        return any((witness / ".checkpoints" / each / name).exists()
                   for each in checkpoints(witness))

    for _ in range(count):
        name = f"change-{len(list(directory.iterdir()))}"
        write_tree(directory, {name: "made"})
        wait_until(lambda: is_kept(name), "a checkpoint of the witness")
