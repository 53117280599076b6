"""The options that every `main` takes, before or after the file's name."""

import argparse
import os

SESSION_OPTIONS = {
    "device": ("DEVICE", "where `main` runs, such as cpu or cuda:1"),
    "logdir": ("DIR", "where `log_metric` writes TensorBoard events"),
}


def add_session_option(parser: argparse.ArgumentParser, name: str, default: str | None) -> None:
    metavar, purpose = SESSION_OPTIONS[name]
    convert = os.path.expanduser if metavar == "DIR" else str
    parser.add_argument(f"--{name}", type=convert, metavar=metavar, help=purpose, default=default)
