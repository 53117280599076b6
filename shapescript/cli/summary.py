"""`shapescript summary`."""

from argparse import ArgumentParser, Namespace
from os.path import expanduser

from shapescript.cli.sources import Sources
from shapescript.cli.terminal import FAILED, complain, write_data
from shapescript_core.summary import FORMATS, SummaryError, summarise


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=expanduser, metavar="FILE", help="a .ss file")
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
        summary = summarise(sources.workspace, file, arguments.call, arguments.format)
    except SummaryError as error:
        complain(str(error))
        return FAILED
    if arguments.format == "text":
        print(summary, end="")
    else:
        write_data(summary)
    return 0
