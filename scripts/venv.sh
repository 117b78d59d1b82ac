# Sourced by scripts/test and .ci/run: enters a virtual environment in the Cargo target folder.
mkdir -p "${CARGO_TARGET_DIR:=target}"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR PIP_DISABLE_PIP_VERSION_CHECK=1
"$CARGO_TARGET_DIR/venv/bin/python" -m pip --version >/dev/null 2>&1 ||
    "${PYTHON:-python3}" -m venv --clear "$CARGO_TARGET_DIR/venv"
source "$CARGO_TARGET_DIR/venv/bin/activate"
