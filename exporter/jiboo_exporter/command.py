"""`jiboo export`."""

import argparse
from pathlib import Path

from jiboo.terminal import say

HELP = "make a model pack from a finished training run"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_folder", type=Path, metavar="RUN", help="the folder that `jiboo train` filled")
    parser.add_argument(
        "pack", type=Path, metavar="PACK", help="the pack's folder, which must be new or empty"
    )
    parser.add_argument("--stage", metavar="NAME", help="the stage to export (default: the last)")
    parser.add_argument(
        "--precision", choices=["int8", "fp16"], default="int8", help="fp16 is for GPUs (default: int8)"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="the data folder, if it has moved since training"
    )


def run(args: argparse.Namespace) -> int:
    from jiboo_exporter.packing import export_pack
    from jiboo_trainer.evaluation.table import table

    comparison = export_pack(args.run_folder, args.pack, args.data, args.stage, args.precision)
    for line in *table(comparison.header, comparison.rows), "", *comparison.remarks(), f"Wrote {args.pack}":
        say(line)
    return 0
