"""`jiboo export`."""

import argparse
from pathlib import Path

HELP = "make a model pack from a finished training run"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_folder", type=Path, metavar="RUN", help="the folder that `jiboo train` filled")
    parser.add_argument(
        "pack", type=Path, metavar="PACK", help="the pack's folder, which must be new or empty"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="the data folder, if it has moved since training"
    )


def run(args: argparse.Namespace) -> int:
    from jiboo_exporter.packing import export_pack

    report = export_pack(args.run_folder, args.pack, args.data)
    print(
        f"Wrote {args.pack} ({report.megabytes:.1f} MB). CER on the dev set: "
        f"{report.checkpoint_cer:.2f}% from the checkpoint, {report.int8_cer:.2f}% from int8."
    )
    return 0
