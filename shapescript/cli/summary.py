"""`shapescript summary`."""

from argparse import ArgumentParser, Namespace

from shapescript.cli.sources import Sources
from shapescript.cli.terminal import FAILED, complain
from shapescript_core.summary import FORMATS, SummaryError, summarise


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .ss file")
    parser.add_argument("call", metavar="CALL", help="what builds the model, such as 'GPT2(L=6)'")
    parser.add_argument(
        "--format", choices=list(FORMATS), default="text", help="a table, or a diagram"
    )


def execute(arguments: Namespace) -> int:
    sources = Sources()
    file = sources.open(arguments.file)
    report = sources.report([file])
    if report.has_errors:
        return sources.show(report)
    try:
        print(summarise(sources.workspace, file, arguments.call, arguments.format), end="")
    except SummaryError as error:
        complain(str(error))
        return FAILED
    return 0
