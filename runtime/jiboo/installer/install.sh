#!/bin/sh
# Run as: sh install.sh [FOLDER]
for python in python@PYTHON@ python3; do
  if command -v "$python" >/dev/null; then
    exec "$python" -I "$(dirname -- "$0")/install.py" "$@"
  fi
done
echo "Python @PYTHON@ is not installed. See README.txt." >&2
exit 1
