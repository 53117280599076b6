"""A folder in memory whose changes are told to a workspace, as an editor would tell them."""

from textwrap import dedent

from shapescript_core.workspace import Workspace
from tests.support.programs import rendered, reported


class Project:
    """Files are named by their paths under /project."""

    def __init__(self, files):
        self.files = {_path(name): _data(text) for name, text in files.items()}
        self.workspace = Workspace(self)

    def read(self, path):
        return self.files.get(path)

    def exists(self, path):
        return path in self.files

    @property
    def names(self):
        return [path.removeprefix("/project/") for path in self.files if path.endswith(".ss")]

    def text(self, name):
        return self.files[_path(name)].decode(errors="ignore")

    def write(self, name, text):
        self.files[_path(name)] = data = text if isinstance(text, bytes) else text.encode()
        if name.endswith(".ss"):
            self.workspace.set_bytes(_path(name), data)
        else:
            self.workspace.remove(_path(name))

    def replace(self, name, old, new):
        assert self.text(name).count(old) == 1
        self.write(name, self.text(name).replace(old, new))

    def delete(self, name):
        self.files.pop(_path(name), None)
        self.workspace.remove(_path(name))

    def speculate(self, name, text):
        return self.workspace.speculate({self.file(name).path: text})

    def file(self, name):
        return self.workspace.file(_path(name))

    def codes(self, name):
        return [one.code for one in reported(self.workspace, self.file(name))]

    def report(self, name):
        """Hints and fixes too."""
        diagnostics = self.workspace.diagnostics(self.file(name))
        edits = [
            (edit.span.path, edit.span.start, edit.span.end, edit.text)
            for one in diagnostics
            for fix in one.fixes
            for edit in fix.edits
        ]
        return "\n".join([rendered(self.workspace, diagnostics), *map(str, edits)])

    def reopened(self):
        project = Project({})
        project.files |= self.files
        return project


def _path(name):
    return f"/project/{name}"


def _data(text):
    return text if isinstance(text, bytes) else dedent(text).encode()
