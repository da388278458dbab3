import json
import sys

from jiboo.probes import trials

try:
    reply = {"answer": getattr(trials, sys.argv[1])(*sys.argv[2:])}
except Exception as error:
    reply = {"fault": str(error) or type(error).__name__}
print(f"\n\n{json.dumps(reply)}", flush=True)  # after whatever the libraries printed
