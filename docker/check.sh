#!/usr/bin/env bash
# Builds the CPU image, deploys a model with it, serves that as the image's user, and checks its
# answer to a real clip. Needs curl. The service listens on loopback only.
#
#   ENGINE     docker, podman or buildah. Default: the first of these that works.
#   BASE       Another base image. `debootstrap` makes Debian testing with no registry (as root).
#   MIRROR     The Debian mirror for debootstrap. Default: debootstrap's own.
#   CA_BUNDLE  Certificates for pip to trust during the build. They do not enter the image.
set -euo pipefail
cd "$(dirname "$0")/.."

clip=signgloss/samples/wave-clap-rise-drop.mp4
glosses="WAVE CLAP RISE DROP"
name=signgloss-check-$$
key=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')

passed() { echo "ok: $*"; }
fail() {
  [ ! -s "${work:-}/log" ] || cat "$work/log" >&2
  echo "failed: $*" >&2
  exit 1
}

# Docker and Podman. The container is locked down as in compose.yaml.

locked=(--read-only --tmpfs "/tmp:mode=1777" --cap-drop ALL --security-opt no-new-privileges)

engine_import() { tar -C "$1" -c . | "$ENGINE" import - "$2" >&2; }
engine_build() { DOCKER_BUILDKIT=1 BUILDAH_FORMAT=docker "$ENGINE" build "$@"; }
engine_config() { "$ENGINE" image inspect --format "$1" "$name"; }
engine_deploy() {
  "$ENGINE" run --rm "${locked[@]}" --network none -v "$name:/store" "$name" "$@"
}
engine_start() {
  "$ENGINE" run --detach --name "$name" "${locked[@]}" -v "$name:/store:ro" -p 127.0.0.1::8000 \
    -e SIGNGLOSS_MODEL=/store -e "SIGNGLOSS_API_KEY=$key" "$name" >/dev/null
  "$ENGINE" logs --follow "$name" >"$work/log" 2>&1 &
  server=$!
  address=$("$ENGINE" port "$name" 8000)
}
engine_exec() { "$ENGINE" exec "$name" "$@"; }
engine_stop() {
  "$ENGINE" stop -t 35 "$name" >/dev/null
  return "$("$ENGINE" wait "$name")"
}
engine_clean() {
  "$ENGINE" rm --force "$name"
  "$ENGINE" volume rm "$name"
  "$ENGINE" rmi "$name" "$name-base"
}

# Buildah, in a chroot with storage of its own. It shares the host's network, ignores the image's
# entry point and cannot make the root read-only.

buildah() {
  BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker \
    command buildah --storage-driver vfs --root "$work/images" --runroot "$work/state" "$@"
}
buildah_import() {
  local empty
  empty=$(buildah from scratch)
  buildah add --quiet "$empty" "$1" /
  buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$empty"
  buildah commit --quiet --rm "$empty" "$2" >&2
}
buildah_build() {
  buildah build "$@"
  buildah from --name "$name" "$name" >/dev/null
  port=$(buildah run "$name" -- python -c \
    'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
}
buildah_config() { buildah inspect --type image --format "{{with .Docker}}$1{{end}}" "$name"; }
buildah_exec() {
  buildah run --env SIGNGLOSS_HOST=127.0.0.1 --env "SIGNGLOSS_PORT=$port" \
    --env SIGNGLOSS_MODEL=/store --env "SIGNGLOSS_API_KEY=$key" "$name" -- "$@"
}
buildah_deploy() { buildah_exec "${entrypoint[@]}" "$@"; }
buildah_start() {
  # shellcheck disable=SC2016  # The inner shell notes its own id, then becomes the service.
  buildah_exec sh -c 'echo $$ >/tmp/pid; exec "$@"' sh "${entrypoint[@]}" "${command[@]}" \
    >"$work/log" 2>&1 &
  server=$!
  address=127.0.0.1:$port
}
buildah_stop() {
  # shellcheck disable=SC2016
  buildah_exec sh -c 'kill "$(cat /tmp/pid)"' && wait "$server"
}
buildah_clean() {
  if running; then buildah_stop; fi
  buildah rm --all
  buildah rmi --all --force
}

# The check.

running() { [ -n "${server:-}" ] && kill -0 "$server" 2>/dev/null; }
words() { "${driver}_config" "{{range .Config.$1}}{{.}} {{end}}"; }
ask() { curl --silent --noproxy '*' --max-time 60 "${@:2}" "http://$address$1"; }
status() { ask "$@" --output /dev/null --write-out '%{http_code}' || true; }

if [ -z "${ENGINE:-}" ]; then
  if docker info >/dev/null 2>&1; then ENGINE=docker
  elif podman info >/dev/null 2>&1; then ENGINE=podman
  else ENGINE=buildah
  fi
fi
case $ENGINE in
  docker | podman) driver=engine ;;
  buildah) driver=buildah ;;
  *) fail "ENGINE is docker, podman or buildah, not $ENGINE" ;;
esac
type -P "$ENGINE" >/dev/null || fail "$ENGINE is not installed; use Docker, Podman or Buildah"
type -P curl >/dev/null || fail "curl is not installed"
[ -z "${CA_BUNDLE:-}" ] || [ -f "$CA_BUNDLE" ] || fail "CA_BUNDLE is not a file: $CA_BUNDLE"

work=$(mktemp -d)
clean() {
  "${driver}_clean" >/dev/null 2>&1 || true
  # An interrupted debootstrap can leave /proc mounted inside.
  find "$work" -xdev -delete
}
trap clean EXIT
trap 'exit 130' INT TERM

if [ "${BASE:-}" = debootstrap ]; then
  # No stable Debian has Python 3.14.
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
    testing "$work/debian" ${MIRROR:+"$MIRROR"} >&2
  rm -f "$work"/debian/var/cache/apt/archives/*.deb
  BASE=$name-base
  "${driver}_import" "$work/debian" "$BASE"
fi
"${driver}_build" -f docker/Dockerfile -t "$name" ${BASE:+--build-arg "BASE=$BASE"} \
  ${CA_BUNDLE:+--secret "id=ca,src=$CA_BUNDLE"} . >&2
passed "built with $ENGINE"

read -ra entrypoint <<<"$(words Entrypoint)"
read -ra command <<<"$(words Cmd)"
"${driver}_deploy" deploy demo --store /store >&2 || fail "the image could not deploy a model"
passed "deployed demo"

"${driver}_start"
deadline=$((SECONDS + 120))
until [ "$(status /readyz)" = 200 ]; do
  running || fail "the service stopped"
  [ $SECONDS -lt $deadline ] || fail "the service was not ready in two minutes"
  sleep 0.5
done

user=$("${driver}_exec" id -u)
[ "$user" != 0 ] || fail "the image runs as root"
passed "ready, as user $user"

[ "$(status /v1/recognize -F "video=@$clip")" = 401 ] || fail "a request with no key was let in"
answer=$(ask "/v1/recognize?top_k=1" -H "Authorization: Bearer $key" -F "video=@$clip") \
  || fail "the clip got no answer"
[[ $answer == *"\"text\":\"$glosses\""* ]] || fail "expected $glosses, got $answer"
passed "$glosses with the key, 401 without"

# The first word says how to run the rest.
read -ra health <<<"$("${driver}_config" '{{range .Config.Healthcheck.Test}}{{.}} {{end}}')"
"${driver}_exec" "${health[@]:1}" || fail "the image's health check fails"
passed "health check"

python=$("${driver}_exec" python --version)
[[ $python == "Python $(<.python-version)."* ]] || fail "the image has $python"
passed "$python"

unwanted=$("${driver}_exec" python -c '
import importlib.util, shutil
print(*filter(importlib.util.find_spec, ["torch"]), *filter(shutil.which, ["cc", "gcc", "clang"]))')
[ -z "$unwanted" ] || fail "the image holds $unwanted"
passed "no torch and no compiler"

written=$("${driver}_exec" find / -xdev \( -path /proc -o -path /dev -o -path /tmp -o -path /store \
  -o ! -readable \) -prune -o -user "$user" -print)
[ -z "$written" ] || fail "the service owns files outside /tmp and /store: $written"
passed "nothing written outside /tmp and /store"

"${driver}_stop" || fail "SIGTERM ended the service with status $?"
passed "stopped on SIGTERM"
