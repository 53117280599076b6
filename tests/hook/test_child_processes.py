import pytest

from tests.support.commands import python, write

NET = """
model Net():
    layer fc = Linear(2, 3)

    fn forward(x: [b 2]) -> [b 3]:
        return fc(x)
"""
LOADS = """
import multiprocessing, sys, torch
from torch.utils.data import DataLoader
from nets import Net

def work(net):
    return tuple(net(torch.ones(5, 2)).shape)

if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        settings = dict(num_workers=1, multiprocessing_context=method, timeout=100)
        print(method, *DataLoader([Net()], batch_size=None, collate_fn=work, **settings))
"""
# Python 3.14 has the fork server import the script itself. A preload does the like on any version.
PRELOADS = """
import multiprocessing, os

def work():
    import early
    print(early.N, early.IMPORTER == os.getppid())

if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["early"])
    worker = context.Process(target=work)
    worker.start()
    worker.join()
"""
NESTS = """
import multiprocessing, sys
from sizes import N

def work(methods):
    if not methods:
        return print(N)
    worker = multiprocessing.get_context(methods[0]).Process(target=work, args=[methods[1:]])
    worker.start()
    worker.join()

if __name__ == "__main__":
    work(sys.argv[1:])
"""


def run(script, *arguments):
    write("script.py", script)
    return python("-m", "shapescript", "run", "script.py", *arguments)


def test_a_model_reaches_a_data_loaders_workers_however_they_start():
    write("nets.ss", NET)
    done = run(LOADS)
    assert done.out == "fork (5, 3)\nspawn (5, 3)\nforkserver (5, 3)\n", done.err


def test_the_fork_server_itself_can_import():
    write("sizes.ss", "dim N = 3")
    write("early.py", "import os\nfrom sizes import N\nIMPORTER = os.getpid()")
    assert run(PRELOADS) == (0, "3 True\n", "")


@pytest.mark.parametrize("methods", [("spawn", "forkserver"), ("forkserver", "spawn")])
def test_a_workers_workers_can_import(methods):
    write("sizes.ss", "dim N = 3")
    assert run(NESTS, *methods) == (0, "3\n", "")
