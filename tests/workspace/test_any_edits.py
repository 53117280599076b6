"""After any series of edits, a workspace says what a fresh one says, and holds no more."""

import gc
from random import Random

import pytest

from tests.workspace.projects import Project
from tests.workspace.random_edits import FILES, change, edited


def assert_as_fresh(project, random):
    """Looks at some files, in any order, so that others stay stale through the next edit."""
    fresh = project.reopened()
    expected = {name: fresh.report(name) for name in project.names}
    for name in random.sample(project.names, random.randint(0, len(project.names))):
        assert project.report(name) == expected[name]


def test_the_project_starts_without_errors():
    project = Project(FILES)
    assert not any(map(project.codes, project.names))


@pytest.mark.parametrize("seed", range(6))
def test_edits_give_what_a_fresh_check_gives(seed):
    random, project = Random(seed), Project(FILES)
    for _ in range(40):
        change(random, project)
        name = random.choice(project.names or [None])
        if name and not project.file(name).problem and random.random() < 0.15:
            with project.speculate(name, edited(random, project.text(name))):
                project.report(random.choice(project.names))
        assert_as_fresh(project, random)


def objects_held():
    """Containers count by their length, so that a growing table shows."""
    gc.collect()
    objects = gc.get_objects()
    return len(objects) + sum(len(one) for one in objects if type(one) in (dict, set, list))


def test_memory_stays_flat_while_names_are_typed():
    project = Project(FILES)

    def type_names(numbers):
        for n in numbers:
            body = f"fn new{n}(x: [b{n} D]):\n    y{n} = missing{n}(x) + sizes.absent{n}\n"
            project.write("nets/blocks.ss", f"import gone{n}\n{FILES['nets/blocks.ss']}{body}")
            project.write("sizes.ss", FILES["sizes.ss"].replace("1e-5", f"{n}.0"))
            for name in project.names:
                project.report(name)
        return objects_held()

    before = type_names(range(20))
    assert type_names(range(20, 220)) - before < 200
