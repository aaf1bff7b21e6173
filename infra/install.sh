#!/bin/sh
# Installs redis, chromium or alertmanager if it is missing, or prints the one command that would.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

can_use_apt() {
    has apt-get || return 1
    as_root=""
    [ "$(id -u)" = 0 ] || { sudo -n true 2>/dev/null && as_root="sudo -n"; }
}

from_debian() {
    can_use_apt && $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@"
}

# Debian would start the package's service on every interface, now and at each boot.
from_debian_without_its_service() {
    can_use_apt || return 1
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap '$as_root rm -f $policy' EXIT
        trap 'exit 1' INT TERM
        printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy >/dev/null && $as_root chmod +x $policy || return 1
    fi
    from_debian --no-install-recommends "$1" && $as_root update-rc.d "$1" disable &&
        $as_root invoke-rc.d --quiet "$1" stop
}

redis_from_conda_forge() {
    for conda in micromamba mamba conda; do
        if has $conda && $conda create -q -y -p "$PWD/.redis" --override-channels -c conda-forge redis-server; then
            ln -sf "$PWD/.redis/bin/redis-server" "$PWD/.redis/bin/redis-cli" .venv/bin/
            return
        fi
    done
    return 1
}

give_up() {
    echo "$1 is missing. Run: $2" >&2
    exit 1
}

case $1 in
redis)
    has redis-server || from_debian redis-server || { has brew && brew install redis; } || redis_from_conda_forge ||
        if [ "$(uname)" = Darwin ]; then give_up redis-server "brew install redis"
        else give_up redis-server "sudo apt-get install redis-server"; fi
    ;;
chromium)
    has chromium || has chromium-browser || has google-chrome || from_debian chromium ||
        give_up Chromium "sudo apt-get install chromium"
    ;;
alertmanager)
    has prometheus-alertmanager || has alertmanager || from_debian_without_its_service prometheus-alertmanager ||
        give_up Alertmanager "sudo apt-get install prometheus-alertmanager && sudo systemctl disable --now prometheus-alertmanager"
    ;;
esac
