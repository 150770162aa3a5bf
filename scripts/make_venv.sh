#!/usr/bin/env bash
# Sees that .venv has the Python of .python-version. PYTHON names an interpreter; else one is found.
set -euo pipefail
cd "$(dirname "$0")/.."
read -r version <.python-version

# Runs it, since a name proves nothing: a pyenv shim exists for versions that are not selected.
fits() {
  [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$version" ]
}

candidates() {
  type -aP "python$version" python3
  PYENV_VERSION=$version pyenv which python3
  uv python find --system --no-project "$version"
}

find_python() {
  local candidate
  while read -r candidate; do
    # Debian packs ensurepip apart, and venv fails without it.
    if fits "$candidate" && "$candidate" -c 'import ensurepip' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done < <(if [ -n "${PYTHON:-}" ]; then echo "$PYTHON"; else candidates 2>/dev/null || true; fi)
  return 1
}

if fits .venv/bin/python; then
  # uv leaves pip out of its environments.
  [ -x .venv/bin/pip ] || .venv/bin/python -m ensurepip --default-pip >/dev/null
  exit
fi

if ! python=$(find_python); then
  missing="none was found"
  [ -z "${PYTHON:-}" ] || missing="PYTHON=$PYTHON is not one"
  cat >&2 <<END
signgloss needs Python $version with its venv module, and $missing.
Later versions will not do, as ONNX Runtime has no build for them. Get it with one of
  uv python install $version
  pyenv install $version
  brew install python@$version
  apt install python$version-venv
and run make again. If it is not on the PATH, add PYTHON=/path/to/python$version.
END
  exit 1
fi

# Kept, because it may hold packages that were installed by hand.
if [ -e .venv ] || [ -L .venv ]; then
  aside=$(mktemp -d .venv.old-XXXX)
  mv .venv "$aside/venv"
  echo ".venv is not a working Python $version, so it was moved into $aside, which you can delete." >&2
fi
"$python" -m venv .venv
