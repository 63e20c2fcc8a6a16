# Sourced by the other scripts here.

step() { printf '\n== %s (at %s s)\n' "$1" "$SECONDS"; }

uv() { python3 -m uv "$@"; }

debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local root=; [ "$(id -u)" = 0 ] || root=sudo
  $root apt-get update -qq
  $root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
