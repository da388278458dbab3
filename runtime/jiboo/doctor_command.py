"""`jiboo doctor`: its arguments, and what it says."""

import argparse
import json

from jiboo.terminal import say

HELP = "say what is installed, and what to do about the rest"

REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if something is broken. What is optional and absent does not count."
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(args: argparse.Namespace) -> int:
    from dataclasses import asdict

    from jiboo.diagnosis import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not args.json:
            say(f"{finding.state:<7}{finding.subject:<11} {finding.detail}")
            if finding.advice:
                say(f"{'':<19}-> {finding.advice}")
    broken = sum(finding.state == "broken" for finding in findings)
    if args.json:
        say(
            json.dumps({"version": REPORT_VERSION, "ok": not broken, "findings": list(map(asdict, findings))})
        )
    else:
        say(f"{broken} to put right." if broken else "Jiboo is ready to subtitle.")
    return int(bool(broken))
